// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A stress run for a terminal.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/stress/report.h"

namespace hawser::stress {
namespace {

std::string to_text(const Finding& finding) {
    std::string text = fmt::format("Finding in cycle {} ({}): {}\n", finding.cycle,
                                   name(finding.kind), printable(finding.message));
    for (const std::string& line : finding.details) {
        text += fmt::format("  {}\n", printable(line));
    }
    for (const Task& task : finding.holders) {
        text +=
            fmt::format("  Holding the uverbs file: {} (pid {})\n", printable(task.name), task.pid);
    }
    for (const Task& task : finding.blocked) {
        text +=
            fmt::format("  {} (pid {}), state {}\n", printable(task.name), task.pid, task.state);
        for (const std::string& frame : task.stack) {
            text += fmt::format("    {}\n", printable(frame));
        }
    }
    return text;
}

std::string connections(const Totals& totals) {
    return fmt::format("{} established, {} rejected, {} disconnected, {} destroyed",
                       totals[Tally::established], totals[Tally::rejected],
                       totals[Tally::disconnected], totals[Tally::destroyed]);
}

std::string removals(const Totals& totals) {
    std::string rows;
    uint64_t total = 0;
    for (size_t state = 0; state < state_count; state++) {
        if (const uint64_t count = totals.removed_in.at(state)) {
            rows += fmt::format("  {:<17}{:>8}\n", name(static_cast<State>(state)), count);
            total += count;
        }
    }
    return fmt::format("Ids removed    {}, and {} unaccepted that get no event\n{}", total,
                       totals[Tally::unaccepted], rows);
}

} // namespace

std::string to_text(const Report& report) {
    std::string text = fmt::format("Stack          {} on Linux {}\n"
                                   "API            {}\n"
                                   "Cycles         {} in {:.1f} s\n",
                                   to_string(report.stack), printable(report.kernel),
                                   report.options.api_name(), report.cycles, report.elapsed);
    if (const auto& device = report.options.device) {
        text += fmt::format("Device         {}, removal: {}\n", printable(device->device),
                            name(device->method));
    }
    if (report.ranks > 1) {
        text += fmt::format("Rank           {} of {}\n", report.rank, report.ranks);
    }
    if (const auto& least = report.least_load) {
        text += fmt::format("Each removal   began with at least {} connections, {} messages and {} "
                            "handshakes in flight\n",
                            least->established, least->exchanges, least->handshakes);
    }
    const Totals totals = report.totals();
    text += fmt::format("Connections    {}\n", connections(totals));
    if (report.options.apis.size() > 1) {
        for (const Api api : report.options.apis) {
            text += fmt::format("  {:<13}{}\n", name(api), connections(report.totals(api)));
        }
    }
    text +=
        fmt::format("Requests       {} to wildcard listeners, {} to bound ones\n"
                    "Checked        {} events, {} messages, the kernel log{}\n",
                    totals[Tally::wildcard_requests], totals[Tally::address_requests],
                    totals[Tally::events], totals[Tally::messages],
                    report.objects_checked ? ", object counts" : " (stock has no object counts)");
    text += removals(totals);
    for (const Finding& finding : report.findings) {
        text += "\n" + to_text(finding);
    }
    return text + fmt::format("{}Result         {} (seed {})\n",
                              report.findings.empty() ? "" : "\n", report.verdict(),
                              report.options.seed);
}

} // namespace hawser::stress
