// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The part of the page for one result of hawser bench.
#include <fmt/core.h>

#include "lib/text.h"
#include "tools/report/html.h"
#include "tools/report/measurement.h"
#include "tools/report/page.h"

namespace hawser::report {
namespace {

constexpr Notation on_page = {"at least ", "at most "};

std::string bench_problems(const Field& result, const std::vector<Measurement>& all) {
    Cells lines;
    for (const Measurement& one : all) {
        if (const double failed = one.figures["failed"].number(); failed > 0) {
            lines.push_back(
                fmt::format("{} on {}: {} failed", one.title(), one.stack, count_text(failed)));
        }
        if (const double rounds = one.figures["unfinished"].number(); rounds > 0) {
            lines.push_back(fmt::format("{} on {}: {} not finished within {}", one.title(),
                                        one.stack, plural(rounds, "round"),
                                        time_text(result["limit_seconds"].number())));
        }
    }
    for (const std::string& line : result["kernel_log"].lines()) {
        lines.push_back("kernel log: " + line);
    }
    return lines.empty() ? "" : problem(plural(lines.size(), "finding"), "", lines);
}

std::string comparison(const Cells& stacks, const std::vector<Measurement>& all) {
    if (stacks.size() < 2) {
        return element("p class='note'", "One stack ran. To compare with stock, run hawser bench "
                                         "with --stacks stock,hawser.");
    }
    const bool several = stacks.size() > 2;
    std::vector<Bar> bars;
    for (const Measurement& one : all) {
        const Field speedup = one.figures["speedup"];
        if (const std::optional<std::string> text = one.speedup_text(on_page)) {
            bars.push_back({several ? one.title() : "", several ? one.stack : one.title(),
                            one.stack, speedup["median"].number(), *text,
                            std::pair(speedup["min"].number(), speedup["max"].number())});
        }
    }
    return figure(
        fmt::format("Speed-up {}over {}", several ? "" : "of " + stacks[1] + " ", stacks[0]),
        "Right of 1x is faster. A bar is the median of the rounds, and its whisker their range.",
        bar_chart(Scale::ratio, bars));
}

std::string latencies(const std::vector<Measurement>& all) {
    std::vector<Bar> bars;
    for (const Measurement& one : all) {
        if (const std::optional<double> p50 = one.figures["p50_seconds"].number_if_any()) {
            const double p99 = one.figures["p99_seconds"].number();
            // The slowest connections of such a phase are missing from its percentiles.
            const char* remark = one.finished() ? "" : ", unfinished";
            bars.push_back({one.title(), one.stack + remark, one.stack, *p50,
                            time_text(p50) + " / " + time_text(p99), std::pair(*p50, p99)});
        }
    }
    return figure("Latency",
                  "Of one connection or id. The dot is the median and the ring the 99th "
                  "percentile. Left is faster, and the scale is logarithmic.",
                  bar_chart(Scale::latency, bars));
}

std::string rounds_table(const std::vector<Measurement>& all) {
    Table rows = {
        {"phase", "stack", "round", "time", "p50", "p99", "done", "failed", "finished", "quiet"}};
    for (const Measurement& one : all) {
        for (const Field& sample : one.figures["samples"].items()) {
            Cells row = {one.title(), one.stack, count_text(sample["round"].number())};
            for (const char* key : {"seconds", "p50_seconds", "p99_seconds"}) {
                row.push_back(time_text(sample[key].number_if_any()));
            }
            for (const char* key : {"done", "failed", "finished", "quiet"}) {
                row.push_back(sample[key].scalar().value_or("-"));
            }
            rows.push_back(row);
        }
    }
    return folded("Each round", html_table(rows));
}

} // namespace

Section bench_section(const Field& result) {
    const Cells stacks = result["stacks"].lines();
    const std::vector<Measurement> all = measurements(result);
    return {"Bench: " + join(stacks, ", "),
            fmt::format("{} of {} in {}, {}, Linux {}, {}",
                        plural(result["rounds"].number(), "round"),
                        plural(result["results"].items().size(), "phase"),
                        time_text(result["seconds"].number()),
                        result["server_kernel"] ? "two hosts" : "one host", result["kernel"].text(),
                        plural(result["cpus"].number(), "CPU")),
            bench_problems(result, all) + comparison(stacks, all) + latencies(all) +
                figure("Whole phases", "Times are over the rounds, and counts are their sums.",
                       html_table(phase_table(all, on_page, true))) +
                rounds_table(all) + settings(result)};
}

} // namespace hawser::report
