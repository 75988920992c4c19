// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a stress run leaves behind.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/results/evidence.h"
#include "tools/stress/journal.h"
#include "tools/stress/report.h"

namespace hawser::stress {
namespace {

std::string failure_line(const Finding& finding) {
    return fmt::format("{}: {}", name(finding.kind), printable(finding.message));
}

// A finding that names no one workload counts against them all.
results::Case workload_case(const Report& report, size_t index) {
    const WorkloadResult& workload = report.workloads[index];
    results::Case test{fmt::format("workload {}: {}", index + 1, printable(workload.command)),
                       report.elapsed};
    test.output = join(printable_lines(workload.output), "\n");
    const auto finding = std::ranges::find_if(report.findings, [&](const Finding& one) {
        return one.kind == Finding::Kind::workload && one.workload.value_or(index) == index;
    });
    if (finding != report.findings.end()) {
        test.failure = failure_line(*finding);
        test.details = join(printable_lines(finding->details), "\n");
    }
    return test;
}

} // namespace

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
        test.failure = failure_line(report.findings.front());
        test.details = record.text;
    }
    record.cases = {test};
    for (size_t index = 0; index < report.workloads.size(); index++) {
        record.cases.push_back(workload_case(report, index));
    }
    record.evidence = std::move(report.histories);
    return record;
}

} // namespace hawser::stress
