// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The part of the page for one result of hawser stress.
#include <fmt/core.h>

#include <algorithm>

#include "lib/text.h"
#include "tools/report/html.h"
#include "tools/report/page.h"

namespace hawser::report {
namespace {

std::string finding_box(const Field& finding) {
    const auto task_text = [](const Field& task) {
        return fmt::format("{} (pid {:.0f})", task["name"].text(), task["pid"].number());
    };
    Cells lines = finding["details"].lines();
    for (const Field& task : finding["holders"].items()) {
        lines.push_back("Holding the uverbs file: " + task_text(task));
    }
    for (const Field& task : finding["blocked"].items()) {
        lines.push_back(task_text(task) + ", state " + task["state"].text());
        for (const std::string& frame : task["stack"].lines()) {
            lines.push_back("  " + frame);
        }
    }
    return problem(fmt::format("Finding in cycle {}: {}", count_text(finding["cycle"].number()),
                               key_text(finding["kind"].text())),
                   finding["message"].text(), lines);
}

std::vector<Stem> stems_of(const Field& removals) {
    std::vector<Stem> stems;
    for (const Field& removal : removals ? removals.items() : std::vector<Field>()) {
        const std::optional<double> seconds = removal["seconds"].number_if_any();
        stems.push_back({removal["start_seconds"].number(), seconds,
                         fmt::format("Cycle {}, {}: {}", count_text(removal["cycle"].number()),
                                     plural(removal["connections"].number(), "connection"),
                                     seconds ? time_text(seconds) : "unfinished")});
    }
    return stems;
}

std::string removals_figure(const Field& result, const std::vector<Stem>& stems) {
    std::string caption;
    if (const Field least = result["least_at_removal"]) {
        caption = fmt::format(" Each began with at least {}, {} and {} in flight.",
                              plural(least["connections"].number(), "connection"),
                              plural(least["messages"].number(), "message"),
                              plural(least["handshakes"].number(), "handshake"));
    }
    if (stems.empty()) {
        return figure(
            "Removals",
            (result["removals"] ? "The run made none." : "This result has no time for each.") +
                caption,
            "");
    }
    caption.insert(0, "When each removal began, and how long it took.");
    if (stems.size() > most_stems) {
        caption += fmt::format(" Each mark is the slowest in 1/{} of the run.", most_stems);
    }
    if (!stems.back().seconds) {
        caption += " The run stopped during the dashed one.";
    }
    return figure("Timeline of removals", caption,
                  timeline(stems, result["seconds"]["total"].number(), result["stack"].text()));
}

std::string breakdowns(const Field& result) {
    const std::string stack = result["stack"].text();
    std::vector<Bar> states;
    for (const auto& [state, count] : result["removed_by_state"].members()) {
        states.push_back({"", state, stack, count.number(), count_text(count.number())});
    }
    std::ranges::stable_sort(states, std::greater(), &Bar::value);
    std::vector<Bar> steps;
    for (const char* step : {"add", "connect", "churn", "remove", "audit"}) {
        const double seconds = result["seconds"][step].number();
        steps.push_back({"", step, stack, seconds, time_text(seconds)});
    }
    return wrap("div class='pair'",
                figure("Ids at removal", "The state of each id when it heard of the removal.",
                       bar_chart(Scale::share, states)) +
                    figure("Where the time went", "The steps that finished, summed over the run.",
                           bar_chart(Scale::share, steps)));
}

std::string totals_table(const Field& result) {
    const auto apis = result["by_api"].members();
    std::vector<Cells> rows = {{"", "all"}};
    for (const auto& api : apis) {
        rows.front().push_back(api.first);
    }
    for (const std::string part : {"totals", "removed_by_state"}) {
        for (const auto& [key, count] : result[part].members()) {
            Cells row = {part == "totals" ? key_text(key) : "removed in " + key,
                         count_text(count.number())};
            for (const auto& api : apis) {
                row.push_back(count_text(api.second[part][key].number_if_any().value_or(0)));
            }
            rows.push_back(row);
        }
    }
    return folded("Totals by API", html_table(rows));
}

std::string workloads_figure(const Field& result) {
    const std::vector<Field> workloads =
        result["workloads"] ? result["workloads"].items() : std::vector<Field>();
    Table rows = {{"workload", "starts", "exit codes"}};
    std::string outputs;
    for (const Field& workload : workloads) {
        Cells codes;
        for (const auto& [code, count] : workload["exit_codes"].members()) {
            codes.push_back(fmt::format("{} ({})", code, plural(count.number(), "time")));
        }
        outputs += folded(fmt::format("The last output of workload {}", rows.size()),
                          element("pre tabindex='0'", join(workload["output"].lines(), "\n")));
        rows.push_back({workload["command"].text(), count_text(workload["starts"].number()),
                        join(codes, ", ")});
    }
    return workloads.empty() ? ""
                             : figure("Workloads", "The run ends each one by SIGTERM.",
                                      html_table(rows) + outputs);
}

// Also adds the worst of each column to the headline figures.
std::string recoveries_table(const Field& removals, Pairs& figures) {
    Table rows = {{"cycle", "workload's connections", "recovery"}};
    std::vector<double> counts;
    std::vector<double> times;
    for (const Field& removal : removals ? removals.items() : std::vector<Field>()) {
        const std::optional<double> met = removal["workload_connections"].number_if_any();
        const std::optional<double> recovery = removal["recovery_seconds"].number_if_any();
        if (met) {
            counts.push_back(*met);
        }
        if (recovery) {
            times.push_back(*recovery);
        }
        rows.push_back({count_text(removal["cycle"].number()), met ? count_text(*met) : "",
                        recovery ? time_text(recovery) : ""});
    }
    if (!counts.empty()) {
        figures.emplace_back("fewest workload connections", count_text(std::ranges::min(counts)));
    }
    if (!times.empty()) {
        figures.emplace_back("slowest recovery", time_text(std::ranges::max(times)));
    }
    return counts.empty() && times.empty() ? "" : folded("Recovery by cycle", html_table(rows));
}

// What the summary row says first: the kind of finding, and what was tested.
std::string subject(const Field& result) {
    const std::vector<Field> findings = result["findings"].items();
    std::string text = findings.empty() ? "" : key_text(findings[0]["kind"].text()) + " finding, ";
    if (result["driver"]) {
        text += fmt::format("{} (driver {}), ", result["device"].text(), result["driver"].text());
    }
    return text;
}

// What must be alike, besides the load, for two runs' removals to be compared.
std::string manner(const Field& result) {
    std::string text = "API " + result["api"].text();
    if (result["device"] && result["device"].text() != "hawser0") {
        text += fmt::format(", {} by {}", result["device"].text(), result["removal"].text());
    }
    if (const double ranks = result["ranks"].number_if_any().value_or(1); ranks != 1) {
        text += ", " + plural(ranks, "rank");
    }
    return text;
}

} // namespace

Section stress_section(const Field& result) {
    const std::string stack = result["stack"].text();
    const double cycles = result["cycles"].number();
    const bool has_workers = result["workers"].number_if_any() != 0;
    const std::string load =
        has_workers ? plural(result["connections"].number(), "connection") : "no workers";
    Section section{
        fmt::format("Stress: {} stack", stack),
        fmt::format("{}{} in {}, {}, API {}, Linux {}, seed {:.0f}", subject(result),
                    plural(cycles, "cycle"), time_text(result["seconds"]["total"].number()), load,
                    result["api"].text(), result["kernel"].text(), result["seed"].number()),
        ""};
    for (const Field& finding : result["findings"].items()) {
        section.html += finding_box(finding);
    }

    const std::vector<Stem> stems = stems_of(result["removals"]);
    std::vector<double> times;
    for (const Stem& stem : stems) {
        if (stem.seconds) {
            times.push_back(*stem.seconds);
        }
    }
    Pairs figures = {{"cycles", count_text(cycles)},
                     {"connections made", count_text(result["totals"]["established"].number())},
                     {"events checked", count_text(result["totals"]["events"].number())}};
    if (const double removals = times.empty() ? cycles : times.size(); removals > 0) {
        const double mean = result["seconds"]["remove"].number() / removals;
        section.mean_removal = {load + ", " + manner(result), stack, stack, mean, time_text(mean)};
        figures.emplace_back("mean removal", time_text(mean));
    }
    if (!times.empty()) {
        figures.emplace_back("slowest removal", time_text(std::ranges::max(times)));
    }
    const std::string recoveries = recoveries_table(result["removals"], figures);
    section.html += tiles(figures) + removals_figure(result, stems) + workloads_figure(result) +
                    recoveries + breakdowns(result) + totals_table(result) + settings(result);
    return section;
}

} // namespace hawser::report
