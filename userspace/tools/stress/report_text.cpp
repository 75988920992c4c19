// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A stress run for a terminal.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/stress/growth.h"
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

std::string workers_text(const Report& report) {
    std::string text;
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
    return text +
           fmt::format("Requests       {} to wildcard listeners, {} to bound ones\n",
                       totals[Tally::wildcard_requests], totals[Tally::address_requests]) +
           removals(totals);
}

std::string workloads_text(const Report& report) {
    std::string text;
    for (size_t number = 1; const WorkloadResult& workload : report.workloads) {
        text += fmt::format("Workload {:<6}{}\n  starts: {}", number++, printable(workload.command),
                            workload.starts);
        for (const auto& [code, count] : workload.exit_codes) {
            text += fmt::format("; exits with {}: {}", code, count);
        }
        text += "\n";
    }
    std::vector<unsigned> met;
    std::vector<double> recoveries;
    for (const Removal& removal : report.removals) {
        if (removal.workload_connections) {
            met.push_back(*removal.workload_connections);
        }
        if (removal.recovery) {
            recoveries.push_back(*removal.recovery);
        }
    }
    if (!met.empty()) {
        text += fmt::format("Each removal   met {} to {} of the workload's connections\n",
                            std::ranges::min(met), std::ranges::max(met));
    }
    if (!recoveries.empty()) {
        text += fmt::format("Recovery       took {:.2f} to {:.2f} s\n",
                            std::ranges::min(recoveries), std::ranges::max(recoveries));
    }
    return text;
}

std::string checks_text(const Report& report) {
    std::vector<std::string> checked;
    std::vector<std::string> unchecked;
    if (report.options.workers > 0) {
        const Totals totals = report.totals();
        checked.push_back(fmt::format("{} events, {} messages, {} transfers", totals[Tally::events],
                                      totals[Tally::messages], report.transfers));
    }
    checked.emplace_back("the kernel log");
    if (!report.objects_waived_for.empty()) {
        unchecked.push_back(fmt::format("object counts (the excess may belong to {})",
                                        printable(join(report.objects_waived_for, " or "))));
    } else if (report.objects_checked) {
        checked.emplace_back("object counts");
    } else if (report.stack == Stack::stock) {
        unchecked.emplace_back("object counts (stock has none)");
    } else {
        unchecked.emplace_back("object counts (no audit ran)");
    }
    if (!report.growth_checked) {
        unchecked.push_back(fmt::format("module references and kernel memory (they need {} cycles)",
                                        Growth::rises_of_a_leak + 1));
    } else {
        if (report.all_references_checked) {
            checked.emplace_back("module references");
        } else {
            checked.emplace_back("drivers' module references");
            unchecked.emplace_back("references on rdma_ucm, ib_ucm and ib_uverbs (new users came)");
        }
        if (report.memory_checked) {
            checked.emplace_back("kernel memory");
        } else {
            unchecked.emplace_back("kernel memory (KASAN holds it back)");
        }
    }
    return fmt::format("Checked        {}\n", join(checked, ", ")) +
           (unchecked.empty() ? "" : fmt::format("Not checked    {}\n", join(unchecked, ", ")));
}

} // namespace

std::string to_text(const Report& report) {
    std::string text = fmt::format("Stack          {} on Linux {}\n"
                                   "API            {}\n"
                                   "Cycles         {} in {:.1f} s\n",
                                   to_string(report.stack), printable(report.kernel),
                                   report.options.api_name(), report.cycles, report.elapsed);
    text +=
        fmt::format("Device         {} (driver {}{}), removal: {}\n", printable(layout().target),
                    printable(report.driver), report.options.device ? "" : ", the run's own",
                    name(report.options.removal()));
    if (report.ranks > 1) {
        text += fmt::format("Rank           {} of {}\n", report.rank, report.ranks);
    }
    if (report.options.workers > 0) {
        text += workers_text(report);
    }
    text += workloads_text(report) + checks_text(report);
    for (const Finding& finding : report.findings) {
        text += "\n" + to_text(finding);
    }
    return text + fmt::format("{}Result         {} (seed {})\n",
                              report.findings.empty() ? "" : "\n", report.verdict(),
                              report.options.seed);
}

} // namespace hawser::stress
