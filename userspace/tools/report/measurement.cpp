// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/measurement.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/report/numbers.h"

namespace hawser::report {

std::string Notation::time(std::optional<double> seconds) const {
    if (!seconds || !fixed_point) {
        return time_text(seconds);
    }
    return *seconds < 1 ? fmt::format("{:.2f} ms", *seconds * 1000)
                        : fmt::format("{:.2f} s", *seconds);
}

std::string Measurement::title() const {
    return fmt::format("{}:{} {}", workload, count_text(count), phase);
}

std::string Measurement::median_text(const Notation& notation) const {
    return (finished() ? "" : notation.above) + notation.time(seconds());
}

std::string Measurement::spread_text() const {
    const double range = figures["seconds"]["max"].number() - figures["seconds"]["min"].number();
    return seconds() > 0 ? fmt::format("{:.0f}%", 100 * range / seconds()) : "-";
}

std::optional<std::string> Measurement::speedup_text(const Notation& notation) const {
    const Field speedup = figures["speedup"];
    const std::string bound = speedup ? speedup["bound"].text() : "unknown";
    for (const auto& [name, sign] :
         {std::pair("exact", ""), {"at_least", notation.above}, {"at_most", notation.below}}) {
        if (bound == name) {
            return fmt::format("{}{:.2f}x", sign, speedup["median"].number());
        }
    }
    return std::nullopt;
}

std::vector<Measurement> measurements(const Field& result) {
    std::vector<Measurement> all;
    for (const Field& entry : result["results"].items()) {
        const Field stacks = entry["stacks"];
        for (const std::string& stack : result["stacks"].lines()) {
            if (!stacks[stack]["samples"].items().empty()) {
                all.push_back({entry["workload"].text(), entry["phase"].text(),
                               entry["count"].number(), stack, stacks[stack]});
            }
        }
    }
    return all;
}

Table phase_table(const std::vector<Measurement>& all, const Notation& notation, bool wide) {
    Table rows = {{"workload", "phase", "stack", "count", "median", "spread", "speed-up", "p50",
                   "p99", "failed", "resent/sent", "bytes"}};
    if (wide) {
        rows.front().insert(rows.front().end(), {"least", "most", "CPU", "deferred"});
    }
    const auto time = [&](const Field& field) { return notation.time(field.number_if_any()); };
    const auto whole = [](const Field& field) {
        return field ? fmt::format("{:.0f}", field.signed_number()) : "-";
    };
    for (const Measurement& one : all) {
        const Field& figures = one.figures;
        Cells row = {
            one.workload,
            one.phase,
            one.stack,
            fmt::format("{:.0f}", one.count),
            one.median_text(notation),
            one.spread_text(),
            one.speedup_text(notation).value_or("-"),
            time(figures["p50_seconds"]),
            time(figures["p99_seconds"]),
            whole(figures["failed"]),
            figures["messages"].signed_number() > 0
                ? whole(figures["resent"]) + "/" + whole(figures["messages"])
                : "-",
            one.phase == "connect" ? whole(figures["kernel_bytes_each"]) : "-",
        };
        if (wide) {
            row.insert(row.end(),
                       {time(figures["seconds"]["min"]), time(figures["seconds"]["max"]),
                        time(figures["cpu_seconds"]), time(figures["deferred_seconds"])});
        }
        rows.push_back(row);
    }
    return rows;
}

} // namespace hawser::report
