// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/text.h"

namespace hawser::bench {
namespace {

using Row = std::vector<std::string>;

constexpr size_t text_columns = 3;

std::string time_text(std::optional<double> seconds) {
    if (!seconds) {
        return "-";
    }
    return *seconds < 1 ? fmt::format("{:.2f} ms", *seconds * 1000)
                        : fmt::format("{:.2f} s", *seconds);
}

std::string ratio_text(const std::optional<Ratio>& ratio) {
    if (!ratio || ratio->bound == Bound::unknown) {
        return "-";
    }
    const char* sign = ratio->bound == Bound::at_least ? ">" : "<";
    return fmt::format("{}{:.2f}x", ratio->bound == Bound::exact ? "" : sign, ratio->spread.median);
}

Row row_of(const Report& report, const Result& result, size_t setup, const Summary& summary) {
    const Spread seconds = *summary.seconds;
    return {
        result.choice.workload,
        result.phase,
        report.options.setups[setup].name(),
        std::to_string(result.choice.count),
        (summary.unfinished > 0 ? ">" : "") + time_text(seconds.median),
        fmt::format("{:.0f}%", 100 * (seconds.most - seconds.least) / seconds.median),
        setup == 0 ? "-" : ratio_text(paired_ratio(result.by_setup[0], result.by_setup[setup])),
        time_text(summary.p50),
        time_text(summary.p99),
        std::to_string(summary.failed),
        summary.messages > 0 ? fmt::format("{}/{}", summary.resent, summary.messages) : "-",
        result.phase == "connect" && summary.memory_each
            ? fmt::format("{:.0f}", *summary.memory_each)
            : "-",
    };
}

std::string aligned(const std::vector<Row>& rows) {
    std::vector<size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        for (size_t column = 0; column < row.size(); column++) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (Row row : rows) {
        for (size_t column = 0; column < row.size(); column++) {
            row[column].insert(column < text_columns ? row[column].size() : 0,
                               widths[column] - row[column].size(), ' ');
        }
        text += join(row, "  ") + "\n";
    }
    return text;
}

} // namespace

void Report::add(const Choice& choice, size_t setup, const Sample& sample) {
    auto result = std::find_if(results.begin(), results.end(), [&](const Result& known) {
        return known.choice == choice && known.phase == sample.phase;
    });
    if (result == results.end()) {
        result = results.insert(result, {choice, sample.phase, {}});
        result->by_setup.resize(options.setups.size());
    }
    result->by_setup.at(setup).push_back(sample);
}

bool Report::has_finding() const {
    for (const Result& result : results) {
        for (const auto& samples : result.by_setup) {
            const Summary summary = summarise(samples);
            if (summary.failed > 0 || summary.unfinished > 0) {
                return true;
            }
        }
    }
    return !kernel_log.empty();
}

std::string Report::verdict() const {
    if (has_finding()) {
        return "fail";
    }
    return signal != 0 ? "interrupted" : "pass";
}

std::string to_text(const Report& report) {
    std::vector<Row> rows = {{"workload", "phase", "stack", "count", "median", "spread", "speed-up",
                              "p50", "p99", "failed", "resent/sent", "bytes"}};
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
            if (rounds > 0) {
                rows.push_back(row_of(report, result, setup, summary));
            }
            note(summary.unfinished,
                 fmt::format("not finished within {:g} s", report.options.limit.count() / 1e3));
            note(summary.unquiet, "the machine did not go quiet");
            note(report.options.rounds - rounds, "not run");
        }
    }
    for (const std::string& line : report.kernel_log) {
        notes += "kernel log: " + printable(line) + "\n";
    }
    return fmt::format("{}{}{}: Linux {}, {} CPUs, {}, {} rounds, {:.0f} s\n", aligned(rows), notes,
                       report.verdict(), printable(report.kernel), report.cpus,
                       report.options.server ? "two hosts" : "one host", report.options.rounds,
                       report.elapsed);
}

} // namespace hawser::bench
