// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a bench run leaves behind.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/bench/report.h"
#include "tools/results/evidence.h"

namespace hawser::bench {

results::Record to_record(const Report& report) {
    results::Record record{"bench", to_text(report), to_json(report), report.elapsed,
                           report.signal};
    for (const Result& result : report.results) {
        for (size_t setup = 0; setup < result.by_setup.size(); setup++) {
            const Summary summary = summarise(result.by_setup[setup]);
            if (!summary.seconds) {
                continue;
            }
            results::Case test{fmt::format("{}:{} {}, {} stack", result.choice.workload,
                                           result.choice.count, result.phase,
                                           report.options.setups[setup].name()),
                               summary.seconds->median};
            if (summary.failed > 0 || summary.unfinished > 0) {
                test.failure = fmt::format("{} failed, and {} rounds met the limit", summary.failed,
                                           summary.unfinished);
            }
            record.cases.push_back(test);
        }
    }
    if (!report.kernel_log.empty()) {
        record.cases.push_back(
            {"kernel log", 0, printable(report.kernel_log.front()), record.text});
    }
    if (report.has_finding()) {
        record.evidence["kernel-ids.txt"] = results::kernel_ids_text();
    }
    return record;
}

} // namespace hawser::bench
