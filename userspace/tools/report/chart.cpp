// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tools/report/html.h"
#include "tools/report/style.h"

namespace hawser::report {
namespace {

constexpr double smallest = 1e-7; // Keeps zero off a logarithmic axis, and out of a divisor.
constexpr int most_intervals = 5;

struct Axis {
    bool logarithmic;
    double low;
    double high;
    std::vector<std::pair<double, std::string>> ticks{};

    double percent(double value) const {
        value = std::clamp(value, low, high);
        return 100 * (logarithmic ? std::log(value / low) / std::log(high / low) : value / high);
    }
};

// Round steps, in a unit that suits the length.
Axis time_axis(double most) {
    most = std::max(most, 0.001);
    const auto [unit, name] = most < 1      ? std::pair(0.001, "ms")
                              : most < 300  ? std::pair(1.0, "s")
                              : most < 18e3 ? std::pair(60.0, "min")
                                            : std::pair(3600.0, "h");
    const double rough = most / unit / most_intervals;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    const int steps = static_cast<int>(std::ceil(most / unit / step));
    Axis axis{false, 0, steps * step * unit, {{0, "0"}}};
    for (int tick = 1; tick <= steps; tick++) {
        axis.ticks.emplace_back(tick * step * unit, fmt::format("{:g} {}", tick * step, name));
    }
    return axis;
}

Axis axis_for(Scale scale, const std::vector<Bar>& bars) {
    std::vector<double> values;
    for (const Bar& bar : bars) {
        const auto [from, to] = bar.ends();
        values.insert(values.end(), {std::max(from, smallest), std::max(to, smallest)});
    }
    if (scale == Scale::ratio) {
        values.insert(values.end(), {0.5, 2});
    }
    const auto [least, most] = std::ranges::minmax(values);
    if (scale == Scale::share) {
        return {false, 0, most};
    }
    const double base = scale == Scale::ratio ? 2 : 10;
    const int first = static_cast<int>(std::floor(std::log2(least) / std::log2(base)));
    const int last =
        std::max(first + 1, static_cast<int>(std::ceil(std::log2(most) / std::log2(base))));
    const int stride = (last - first + most_intervals - 1) / most_intervals;
    Axis axis{true, std::pow(base, first), std::pow(base, last)};
    for (int power = first; power <= last; power++) {
        if (const double tick = std::pow(base, power); power % stride == 0) {
            axis.ticks.emplace_back(tick, scale == Scale::ratio ? fmt::format("{:g}x", tick)
                                                                : time_text(tick));
        }
    }
    return axis;
}

const char* colour_of(const std::string& stack) {
    return stack == "stock" ? "stock" : stack == "hawser" ? "hawser" : "mixed";
}

// All in percent.
std::string line(std::string_view kind, double x1, double y1, double x2, double y2) {
    return fmt::format("<line class='{}' x1='{:.2f}%' y1='{:.2f}%' x2='{:.2f}%' y2='{:.2f}%'/>",
                       kind, x1, y1, x2, y2);
}

std::string circle(std::string_view kind, double x, double y, double radius = 4.5) {
    return fmt::format("<circle class='{}' cx='{:.2f}%' cy='{:.2f}%' r='{}'/>", kind, x, y, radius);
}

std::string tick_labels(const Axis& axis) {
    std::string svg;
    for (const auto& [value, label] : axis.ticks) {
        svg += element(fmt::format("text x='{:.2f}%' y='16'", axis.percent(value)), label);
    }
    return wrap("svg class='axis' aria-hidden='true'", svg);
}

std::string track(Scale scale, const Axis& axis, const Bar& bar) {
    std::string svg;
    for (const auto& tick : axis.ticks) {
        const double x = axis.percent(tick.first);
        svg += line(scale == Scale::ratio && tick.first == 1 ? "base" : "grid", x, 0, x, 100);
    }
    if (scale != Scale::latency) {
        const double origin = scale == Scale::ratio ? axis.percent(1) : 0;
        svg += line(scale == Scale::ratio && bar.value < 1 ? "bar worse" : "bar", origin, 50,
                    axis.percent(bar.value), 50);
    }
    const double from = axis.percent(bar.ends().first);
    const double to = axis.percent(bar.ends().second);
    if (scale == Scale::latency) {
        svg += line("span", from, 50, to, 50) + circle("ring", to, 50) + circle("dot", from, 50);
    } else if (from < to) {
        svg += line("whisker", from, 50, to, 50) + line("whisker", from, 35, from, 65) +
               line("whisker", to, 35, to, 65);
    }
    return wrap(fmt::format("svg class='{}' aria-hidden='true'", colour_of(bar.stack)), svg);
}

// Logarithmic, with a margin around the values, and ticks at 1, 2 and 5 where there is room.
Axis curve_axis(const std::vector<double>& values) {
    const auto [least, most] = std::ranges::minmax(values);
    Axis axis{true, least / 1.6, most * 1.6};
    const bool roomy = axis.high / axis.low < 1000;
    for (double power = std::pow(10, std::floor(std::log10(axis.low))); power <= axis.high;
         power *= 10) {
        for (const int step : {1, 2, 5}) {
            const double tick = step * power;
            if (tick >= axis.low && tick <= axis.high && (roomy || step == 1)) {
                axis.ticks.emplace_back(tick,
                                        tick < 1 ? fmt::format("{:g}", tick) : count_text(tick));
            }
        }
    }
    return axis;
}

std::string label_at(std::string_view kind, double x, double y, int dx, int dy,
                     std::string_view text) {
    return element(
        fmt::format("text class='{}' x='{:.2f}%' y='{:.2f}%' dx='{}' dy='{}'", kind, x, y, dx, dy),
        text);
}

std::string curve_group(const Curve& curve, std::string_view svg) {
    return wrap(
        fmt::format("g class='{}{}'", colour_of(curve.stack), curve.dashed ? " dashed" : ""), svg);
}

std::string panel_svg(const Panel& panel, const Axis& across, const Axis& up) {
    std::string svg = label_at("title", 50, 0, 0, -10, panel.title);
    for (const auto& [value, label] : across.ticks) {
        const double x = across.percent(value);
        svg += line("grid", x, 0, x, 100) + label_at("middle", x, 100, 0, 16, label);
    }
    for (const auto& [value, label] : up.ticks) {
        const double y = 100 - up.percent(value);
        svg += line("grid", 0, y, 100, y) + label_at("end", 0, y, -6, 4, label);
    }
    if (panel.floor) {
        const double y = 100 - up.percent(*panel.floor);
        svg += line("floor", 0, y, 100, y) + label_at("end", 100, y, 0, -4, "Floor");
    }
    for (const Curve& curve : panel.curves) {
        std::string marks;
        std::pair<double, double> last;
        for (const Point& point : curve.points) {
            const double x = across.percent(point.x);
            const double y = 100 - up.percent(point.y);
            if (!marks.empty()) {
                marks += line("curve", last.first, last.second, x, y);
            }
            marks += circle("dot", x, y, 3.5);
            if (!point.note.empty()) {
                marks += label_at("start", x, y, 7, 4, point.note);
            }
            last = {x, y};
        }
        svg += curve_group(curve, marks);
    }
    return svg;
}

std::string legend(const std::vector<Panel>& panels) {
    std::string svg;
    std::set<std::string> shown;
    for (const Panel& panel : panels) {
        for (const Curve& curve : panel.curves) {
            const double x = 7 + 20.0 * static_cast<double>(shown.size());
            if (shown.insert(curve.label).second) {
                svg += curve_group(curve, line("curve", x, 96, x + 3, 96) +
                                              label_at("start", x + 3, 96, 6, 4, curve.label));
            }
        }
    }
    return svg;
}

} // namespace

std::string bar_chart(Scale scale, const std::vector<Bar>& bars) {
    if (bars.empty()) {
        return element("p class='note'", "None.");
    }
    const Axis axis = axis_for(scale, bars);
    std::string html;
    std::string_view group;
    for (const Bar& bar : bars) {
        if (bar.group != group) {
            html += element("h4", group = bar.group);
        }
        html += wrap("div class='row'", element("span", bar.label) + track(scale, axis, bar) +
                                            element("b", bar.value_text));
    }
    if (scale == Scale::share) {
        return wrap("div class='shares'", html);
    }
    return wrap("div class='plot'", html + wrap("div class='row'", tick_labels(axis)));
}

std::string timeline(const std::vector<Stem>& stems, double end, const std::string& stack) {
    double slowest = 0;
    for (const Stem& stem : stems) {
        slowest = std::max(slowest, stem.seconds.value_or(0));
        end = std::max(end, stem.start);
    }
    Axis across = time_axis(end);
    across.high = std::max(end, smallest);
    std::erase_if(across.ticks, [&](const auto& tick) { return tick.first > end; });
    const Axis up = time_axis(slowest);

    std::map<size_t, const Stem*> slices;
    for (const Stem& stem : stems) {
        const Stem*& kept =
            slices[stems.size() <= most_stems
                       ? slices.size()
                       : static_cast<size_t>(across.percent(stem.start) / 100 * most_stems)];
        if (kept == nullptr || stem.seconds.value_or(INFINITY) > kept->seconds.value_or(INFINITY)) {
            kept = &stem;
        }
    }

    std::string svg;
    for (const auto& [value, label] : up.ticks) {
        const double y = 100 - up.percent(value);
        svg += line(value == 0 ? "base" : "grid", 0, y, 100, y);
        if (slowest > 0) {
            svg += element(fmt::format("text x='-8' y='{:.2f}%' dy='4'", y), label);
        }
    }
    for (const auto& [slice, stem] : slices) {
        const double x = across.percent(stem->start);
        const double y = stem->seconds ? 100 - up.percent(*stem->seconds) : 0;
        svg += wrap(stem->seconds ? "g" : "g class='stuck'",
                    element("title", stem->tip) + line("stem", x, 100, x, y) +
                        circle(stem->seconds ? "dot" : "ring", x, y,
                               slices.size() > 60 && stem->seconds ? 2 : 4.5));
    }
    return wrap("div class='timeline'",
                wrap(fmt::format("svg class='{}' role='img' aria-label='The time of each removal'",
                                 colour_of(stack)),
                     svg) +
                    tick_labels(across));
}

std::string curves_file(const std::vector<Panel>& panels, const std::string& x_title,
                        const std::string& y_title) {
    constexpr size_t panel_width = 460;
    std::vector<double> xs;
    std::vector<double> ys;
    for (const Panel& panel : panels) {
        for (const Curve& curve : panel.curves) {
            for (const Point& point : curve.points) {
                xs.push_back(point.x);
                ys.push_back(point.y);
            }
        }
        if (panel.floor) {
            ys.push_back(*panel.floor);
        }
    }
    std::string svg =
        wrap("style", file_style) + "<rect width='100%' height='100%'/>" +
        label_at("middle", 50, 0, 0, 18, xs.empty() ? "Nothing was measured" : y_title);
    for (size_t index = 0; index < panels.size() && !xs.empty(); index++) {
        svg += wrap(fmt::format("svg x='{}' y='56' width='{}' height='270' overflow='visible'",
                                index * panel_width + 60, panel_width - 80),
                    panel_svg(panels[index], curve_axis(xs), curve_axis(ys)) +
                        label_at("middle", 50, 100, 0, 34, x_title));
    }
    return wrap(fmt::format("svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='400' "
                            "viewBox='0 0 {0} 400'",
                            panels.size() * panel_width),
                svg + legend(panels));
}

} // namespace hawser::report
