// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The figures in a result of hawser bench, and how every table and chart writes them.
#pragma once

#include "tools/report/field.h"
#include "tools/report/table.h"

namespace hawser::report {

// What differs between a terminal, a page and Markdown.
struct Notation {
    const char* above; // Before a time or a ratio that is only a lower bound.
    const char* below;
    bool fixed_point = false; // Times have two decimals, so that a column's points line up.

    std::string time(std::optional<double> seconds) const;
};

// The rounds of one phase of one workload, on one stack.
struct Measurement {
    std::string workload;
    std::string phase;
    double count;
    std::string stack;
    Field figures; // docs/bench.md lists the keys.

    double seconds() const { return figures["seconds"]["median"].number(); }
    double seconds_each() const { return seconds() / count; }
    bool finished() const { return figures["unfinished"].number() == 0; }

    // "burst:16,000 connect"
    std::string title() const;

    std::string median_text(const Notation& notation) const;
    std::string spread_text() const;

    // Nothing for the baseline, or if both stacks met the limit: the ratio could then be anything.
    std::optional<std::string> speedup_text(const Notation& notation) const;
};

// In the order of the run. A stack that never ran a phase is left out.
std::vector<Measurement> measurements(const Field& result);

// One row for each. `wide` adds the columns that do not fit a terminal.
Table phase_table(const std::vector<Measurement>& all, const Notation& notation, bool wide);
inline constexpr size_t phase_table_labels = 3;

} // namespace hawser::report
