// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A bench run for a terminal.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/bench/report.h"
#include "tools/report/measurement.h"

namespace hawser::bench {
namespace {

constexpr report::Notation in_terminal = {">", "<", true};

// From the JSON, so that a run and its stored result show the same figures.
std::string table_of(const std::string& json) {
    const auto all = report::measurements(report::Field::parse(json));
    return report::terminal_table(phase_table(all, in_terminal, false), report::phase_table_labels);
}

} // namespace

std::string to_text(const Report& report) {
    std::string notes;
    for (const Result& result : report.results) {
        for (size_t setup = 0; setup < result.by_setup.size(); setup++) {
            const size_t rounds = result.by_setup[setup].size();
            const Summary summary = summarise(result.by_setup[setup]);
            const auto note = [&](size_t count, std::string_view what) {
                if (count > 0) {
                    notes += fmt::format("{}:{} {} on {}: {} in {} of {} rounds\n",
                                         result.choice.workload, result.choice.count, result.phase,
                                         report.options.setups[setup].name(), what, count,
                                         report.options.rounds);
                }
            };
            note(summary.unfinished,
                 fmt::format("not finished within {:g} s", report.options.limit.count() / 1e3));
            note(summary.unquiet, "the machine did not go quiet");
            note(report.options.rounds - rounds, "not run");
        }
    }
    for (const std::string& line : report.kernel_log) {
        notes += "kernel log: " + printable(line) + "\n";
    }
    return fmt::format("{}{}{}: Linux {}, {} CPUs, {}, {} rounds, {:.0f} s\n",
                       table_of(to_json(report)), notes, report.verdict(), printable(report.kernel),
                       report.cpus, report.options.server ? "two hosts" : "one host",
                       report.options.rounds, report.elapsed);
}

} // namespace hawser::bench
