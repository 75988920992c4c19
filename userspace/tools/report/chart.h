// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Plots as SVG. Widths are percentages, so a plot in a page fits any screen and its text keeps its
// size.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hawser::report {

// One row of a chart.
struct Bar {
    std::string group; // Shown once for adjacent rows.
    std::string label;
    std::string stack; // Chooses the colour.
    double value;
    std::string value_text;
    std::optional<std::pair<double, double>> range{};

    std::pair<double, double> ends() const { return range.value_or(std::pair(value, value)); }
};

enum class Scale {
    share,   // Bars from zero, with no axis.
    ratio,   // Bars from 1 on a logarithmic axis, with a whisker over the range.
    latency, // A dot and a ring at the ends of the range, on a logarithmic axis of seconds.
};

std::string bar_chart(Scale scale, const std::vector<Bar>& bars);

// Something that began at `start` and took `seconds`, or never finished.
struct Stem {
    double start;
    std::optional<double> seconds;
    std::string tip;
};

// Above this, the run is cut into as many slices, and only the slowest of each is drawn.
inline constexpr size_t most_stems = 200;

std::string timeline(const std::vector<Stem>& stems, double end, const std::string& stack);

// A point of a curve. Both of its values are above zero.
struct Point {
    double x;
    double y;
    std::string note{};
};

struct Curve {
    std::string label;
    std::string stack; // Chooses the colour.
    bool dashed;
    std::vector<Point> points; // From left to right.
};

struct Panel {
    std::string title;
    std::vector<Curve> curves{};
    std::optional<double> floor{}; // Drawn as a level line.
};

// A whole SVG file. The panels stand side by side, and share their logarithmic axes.
std::string curves_file(const std::vector<Panel>& panels, const std::string& x_title,
                        const std::string& y_title);

} // namespace hawser::report
