// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a stress run leaves behind.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/results/evidence.h"
#include "tools/stress/journal.h"
#include "tools/stress/report.h"

namespace hawser::stress {

void Report::keep_histories() {
    if (!findings.empty() && histories.empty()) {
        histories["ids.txt"] = journal::text();
        histories["kernel-ids.txt"] = results::kernel_ids_text();
    }
}

results::Record to_record(Report report) {
    report.keep_histories();
    results::Record record{"stress",       to_text(report), to_json(report),
                           report.elapsed, report.signal,   report.options.seed};
    results::Case test{fmt::format("removal under load, API {}, {} stack",
                                   report.options.api_name(), to_string(report.stack)),
                       report.elapsed};
    if (!report.findings.empty()) {
        const Finding& first = report.findings.front();
        test.failure = fmt::format("{}: {}", name(first.kind), printable(first.message));
        test.details = record.text;
    }
    record.cases = {test};
    record.evidence = std::move(report.histories);
    return record;
}

} // namespace hawser::stress
