// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Collecting the samples of a bench run, and judging it.
#include <algorithm>

#include "tools/bench/report.h"

namespace hawser::bench {

void Report::add(const Choice& choice, size_t setup, const Sample& sample) {
    auto result = std::find_if(results.begin(), results.end(), [&](const Result& known) {
        return known.choice == choice && known.phase == sample.phase;
    });
    if (result == results.end()) {
        result = results.insert(result, {choice, sample.phase, {}});
        result->by_setup.resize(options.setups.size());
    }
    result->by_setup.at(setup).push_back(sample);
}

bool Report::has_finding() const {
    for (const Result& result : results) {
        for (const auto& samples : result.by_setup) {
            const Summary summary = summarise(samples);
            if (summary.failed > 0 || summary.unfinished > 0) {
                return true;
            }
        }
    }
    return !kernel_log.empty();
}

std::string Report::verdict() const {
    if (has_finding()) {
        return "fail";
    }
    return signal != 0 ? "interrupted" : "pass";
}

} // namespace hawser::bench
