// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The part of the page for one result of hawser stress.
#include <fmt/core.h>

#include <algorithm>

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
    const std::string load = plural(result["connections"].number(), "connection");
    Section section{
        fmt::format("Stress: {} stack", stack),
        fmt::format("{} in {}, {}, API {}, Linux {}, seed {:.0f}", plural(cycles, "cycle"),
                    time_text(result["seconds"]["total"].number()), load, result["api"].text(),
                    result["kernel"].text(), result["seed"].number()),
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
    section.html += tiles(figures) + removals_figure(result, stems) + breakdowns(result) +
                    totals_table(result) + settings(result);
    return section;
}

} // namespace hawser::report
