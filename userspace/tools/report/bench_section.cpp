// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The part of the page for one result of hawser bench.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/report/html.h"
#include "tools/report/page.h"

namespace hawser::report {
namespace {

// One phase of one workload, on one stack.
struct Measured {
    std::string phase;
    std::string stack;
    Field figures;
};

std::vector<Measured> measured_in(const Field& result) {
    std::vector<Measured> all;
    for (const Field& entry : result["results"].items()) {
        const std::string phase =
            fmt::format("{}:{} {}", entry["workload"].text(), count_text(entry["count"].number()),
                        entry["phase"].text());
        for (const std::string& stack : result["stacks"].lines()) {
            all.push_back({phase, stack, entry["stacks"][stack]});
        }
    }
    return all;
}

std::string bench_problems(const Field& result, const std::vector<Measured>& all) {
    Cells lines;
    for (const auto& [phase, stack, figures] : all) {
        if (const double failed = figures["failed"].number(); failed > 0) {
            lines.push_back(fmt::format("{} on {}: {} failed", phase, stack, count_text(failed)));
        }
        if (const double rounds = figures["unfinished"].number(); rounds > 0) {
            lines.push_back(fmt::format("{} on {}: {} not finished within {}", phase, stack,
                                        plural(rounds, "round"),
                                        time_text(result["limit_seconds"].number())));
        }
    }
    for (const std::string& line : result["kernel_log"].lines()) {
        lines.push_back("kernel log: " + line);
    }
    return lines.empty() ? "" : problem(plural(lines.size(), "finding"), "", lines);
}

// Nothing if both stacks met the limit, since the ratio could then be anything.
std::optional<std::string> speedup_text(const Field& speedup) {
    const std::string bound = speedup ? speedup["bound"].text() : "unknown";
    if (bound == "unknown") {
        return std::nullopt;
    }
    return fmt::format("{}{:.2f}x", bound == "exact" ? "" : key_text(bound) + " ",
                       speedup["median"].number());
}

std::string comparison(const Cells& stacks, const std::vector<Measured>& all) {
    if (stacks.size() < 2) {
        return element("p class='note'", "One stack ran. To compare with stock, run hawser bench "
                                         "with --stacks stock,hawser.");
    }
    const bool several = stacks.size() > 2;
    std::vector<Bar> bars;
    for (const auto& [phase, stack, figures] : all) {
        const Field speedup = figures["speedup"];
        if (const std::optional<std::string> text = speedup_text(speedup)) {
            bars.push_back({several ? phase : "", several ? stack : phase, stack,
                            speedup["median"].number(), *text,
                            std::pair(speedup["min"].number(), speedup["max"].number())});
        }
    }
    return figure(
        fmt::format("Speed-up {}over {}", several ? "" : "of " + stacks[1] + " ", stacks[0]),
        "Right of 1x is faster. A bar is the median of the rounds, and its whisker their range.",
        bar_chart(Scale::ratio, bars));
}

std::string latencies(const std::vector<Measured>& all) {
    std::vector<Bar> bars;
    for (const auto& [phase, stack, figures] : all) {
        if (const std::optional<double> p50 = figures["p50_seconds"].number_if_any()) {
            const double p99 = figures["p99_seconds"].number();
            // The slowest connections of such a phase are missing from its percentiles.
            const char* remark = figures["unfinished"].number() > 0 ? ", unfinished" : "";
            bars.push_back({phase, stack + remark, stack, *p50,
                            time_text(p50) + " / " + time_text(p99), std::pair(*p50, p99)});
        }
    }
    return figure("Latency",
                  "Of one connection or id. The dot is the median and the ring the 99th "
                  "percentile. Left is faster, and the scale is logarithmic.",
                  bar_chart(Scale::latency, bars));
}

std::string figures_table(const std::vector<Measured>& all) {
    std::vector<Cells> rows = {{"phase", "stack", "median", "least", "most", "speed-up", "CPU",
                                "deferred", "failed", "resent", "sent", "bytes each"}};
    for (const auto& [phase, stack, figures] : all) {
        const auto time = [](const Field& field) { return time_text(field.number_if_any()); };
        const auto count = [](const Field& field) {
            return field ? count_text(field.signed_number()) : "-";
        };
        const Field seconds = figures["seconds"];
        rows.push_back({phase, stack,
                        (figures["unfinished"].number() > 0 ? ">" : "") + time(seconds["median"]),
                        time(seconds["min"]), time(seconds["max"]),
                        speedup_text(figures["speedup"]).value_or("-"),
                        time(figures["cpu_seconds"]), time(figures["deferred_seconds"]),
                        count(figures["failed"]), count(figures["resent"]),
                        count(figures["messages"]),
                        phase.ends_with(" connect") ? count(figures["kernel_bytes_each"]) : "-"});
    }
    return figure("Whole phases", "Times are over the rounds, and counts are their sums.",
                  table(rows));
}

std::string rounds_table(const std::vector<Measured>& all) {
    std::vector<Cells> rows = {
        {"phase", "stack", "round", "time", "p50", "p99", "done", "failed", "finished", "quiet"}};
    for (const auto& [phase, stack, figures] : all) {
        for (const Field& sample : figures["samples"].items()) {
            Cells row = {phase, stack, count_text(sample["round"].number())};
            for (const char* key : {"seconds", "p50_seconds", "p99_seconds"}) {
                row.push_back(time_text(sample[key].number_if_any()));
            }
            for (const char* key : {"done", "failed", "finished", "quiet"}) {
                row.push_back(sample[key].scalar().value_or("-"));
            }
            rows.push_back(row);
        }
    }
    return folded("Each round", table(rows));
}

} // namespace

Section bench_section(const Field& result) {
    const Cells stacks = result["stacks"].lines();
    const std::vector<Measured> all = measured_in(result);
    return {"Bench: " + join(stacks, ", "),
            fmt::format("{} of {} in {}, {}, Linux {}, {}",
                        plural(result["rounds"].number(), "round"),
                        plural(result["results"].items().size(), "phase"),
                        time_text(result["seconds"].number()),
                        result["server_kernel"] ? "two hosts" : "one host", result["kernel"].text(),
                        plural(result["cpus"].number(), "CPU")),
            bench_problems(result, all) + comparison(stacks, all) + latencies(all) +
                figures_table(all) + rounds_table(all) + settings(result)};
}

} // namespace hawser::report
