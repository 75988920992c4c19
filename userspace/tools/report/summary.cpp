// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/text.h"
#include "tools/report/chart.h"
#include "tools/report/measurement.h"
#include "tools/report/numbers.h"

namespace hawser::report {
namespace {

constexpr Notation in_markdown = {"> ", "< "};

using Found = std::optional<Measurement>;

class Parts {
public:
    explicit Parts(const Field& gathered) {
        for (const auto& [name, part] : gathered["parts"].members()) {
            by_name_[name] = measurements(part);
        }
    }

    // From the smallest count up.
    std::vector<Measurement> select(const Cells& parts, const std::string& workload,
                                    const std::string& phase, const std::string& stack) const {
        std::vector<Measurement> found;
        for (const auto& [name, all] : by_name_) {
            for (const Measurement& one : all) {
                if (std::ranges::count(parts, name) > 0 && one.workload == workload &&
                    one.phase == phase && one.stack == stack && one.count > 0) {
                    found.insert(
                        std::ranges::upper_bound(found, one.count, {}, &Measurement::count), one);
                }
            }
        }
        return found;
    }

    Found largest(const std::string& part, const std::string& workload, const std::string& phase,
                  const std::string& stack) const {
        const std::vector<Measurement> found = select({part}, workload, phase, stack);
        return found.empty() ? Found() : found.back();
    }

    // The seconds of one connection's five messages between bare MAD agents.
    std::optional<double> floor(const std::string& workload) const {
        const Found one = largest("small", workload, "exchange", "hawser");
        if (!one || !one->finished() || one->figures["failed"].number() > 0 ||
            one->seconds() == 0) {
            return std::nullopt;
        }
        return one->seconds_each();
    }

private:
    std::map<std::string, std::vector<Measurement>> by_name_;
};

std::string median_cell(const Found& one) {
    if (!one) {
        return "-";
    }
    Cells notes = {one->spread_text()};
    for (const char* key : {"failed", "unfinished"}) {
        if (const double count = one->figures[key].number(); count > 0) {
            notes.push_back(count_text(count) + " " + key);
        }
    }
    return fmt::format("{} ({})", one->median_text(in_markdown), join(notes, ", "));
}

std::string latency_cell(const Measurement& one) {
    return time_text(one.figures["p50_seconds"].number_if_any()) + " / " +
           time_text(one.figures["p99_seconds"].number_if_any());
}

std::string resent_cell(const Measurement& one) {
    const double sent = one.figures["messages"].signed_number();
    return sent > 0 ? fmt::format("{:.1f}%", 100 * one.figures["resent"].signed_number() / sent)
                    : "-";
}

// The times of every target that compares the stacks, and details of those that ask for a gain.
std::pair<Table, Table> speedup_tables(const Field& targets, const Parts& parts) {
    Table times = {{"Workload", "Stock", "Hawser", "Speed-up", "At least", "Result"}};
    Table details = {
        {"Workload", "Stock p50 / p99", "Hawser p50 / p99", "Stock resent", "Hawser resent"}};
    for (const Field& target : targets["speedups"].items()) {
        const auto on = [&](const std::string& stack) {
            return parts.largest(target["part"].text(), target["workload"].text(),
                                 target["phase"].text(), stack);
        };
        const Found stock = on("stock");
        const Found ours = on(target["stack"].text());
        const std::string title = target["title"].text();
        const double least = target["least"].number();
        times.push_back({title, median_cell(stock), median_cell(ours),
                         ours ? ours->speedup_text(in_markdown).value_or("-") : "-",
                         fmt::format("{:.2g}x", least), target["verdict"].text()});
        if (stock && ours && least > 1) {
            details.push_back({title, latency_cell(*stock), latency_cell(*ours),
                               resent_cell(*stock), resent_cell(*ours)});
        }
    }
    return {times, details};
}

Table checks_table(const Field& targets) {
    Table rows = {{"Figure", "Hawser", "Target", "Result"}};
    for (const Field& check : targets["checks"].items()) {
        rows.push_back({check["title"].text(), check["value"].text(), check["target"].text(),
                        check["verdict"].text()});
    }
    return rows;
}

// The phases together, as a time and as a multiple of the floor.
std::string floor_cell(std::optional<double> floor, const std::vector<Found>& phases) {
    double each = 0;
    bool finished = true;
    for (const Found& one : phases) {
        if (!one || !floor) {
            return "-";
        }
        each += one->seconds_each();
        finished &= one->finished();
    }
    return fmt::format("{}{} ({:.1f}x)", finished ? "" : in_markdown.above, time_text(each),
                       each / *floor);
}

Table floor_table(const Parts& parts) {
    const std::optional<double> serial = parts.floor("floor-serial");
    const std::optional<double> window = parts.floor("floor-window");
    Table rows = {{"Connect and disconnect", "Floor", "Stock", "Hawser"},
                  {"One at a time", time_text(serial)},
                  {"Many at once", time_text(window)}};
    for (const char* stack : {"stock", "hawser"}) {
        rows[1].push_back(floor_cell(serial, {parts.largest("small", "serial", "life", stack)}));
        rows[2].push_back(floor_cell(window, {parts.largest("storm", "burst", "connect", stack),
                                              parts.largest("storm", "burst", "close", stack)}));
    }
    return rows;
}

Table bystander_table(const Parts& parts) {
    Table rows = {
        {"A bystander's connections", "Stock p50 / p99", "Slowest", "Hawser p50 / p99", "Slowest"}};
    for (const char* workload : {"fan-in", "restart", "all-to-all"}) {
        Cells row = {workload};
        for (const char* stack : {"stock", "hawser"}) {
            if (const Found one = parts.largest("hosts", workload, "bystander", stack)) {
                row.push_back(latency_cell(*one));
                row.push_back(time_text(one->figures["seconds"]["max"].number()));
            }
        }
        if (row.size() == rows.front().size()) {
            rows.push_back(row);
        }
    }
    return rows;
}

std::string conditions(const Field& gathered) {
    std::set<std::string> kernels;
    std::set<std::string> limits;
    Cells rounds;
    for (const auto& [name, part] : gathered["parts"].members()) {
        kernels.insert(markdown_text(part["kernel"].text()));
        limits.insert(fmt::format("{:g} s", part["limit_seconds"].number()));
        rounds.push_back(markdown_text(name) + " " + count_text(part["rounds"].number()));
    }
    return fmt::format(
        "{}Linux {} in QEMU guests, on rxe. The limit for one phase was {}.\n"
        "Rounds of each part: {}.\n"
        "Times are medians, with the range over the median in brackets.{}\n",
        gathered["targets"]["full_size"].scalar() == "yes"
            ? ""
            : "**Counts were reduced, so these results say nothing about the targets.**\n",
        join({kernels.begin(), kernels.end()}, ", "), join({limits.begin(), limits.end()}, " or "),
        join(rounds, ", "),
        gathered["targets"]["counted"].scalar() == "yes"
            ? "\nThe clock counted instructions on one CPU, as a nanosecond each."
            : "");
}

// `messages` is how many of the floor's five belong to the phase.
Panel cost_panel(const Parts& parts, const std::string& phase, const char* title, int messages) {
    Panel panel{title};
    const auto add = [&](Curve curve, const Cells& names, const char* workload) {
        for (const Measurement& one : parts.select(names, workload, phase, curve.stack)) {
            if (one.seconds() > 0) {
                curve.points.push_back(
                    {one.count, 1000 * one.seconds_each(), one.finished() ? "" : "at least"});
            }
        }
        if (!curve.points.empty()) {
            panel.curves.push_back(curve);
        }
    };
    for (const auto& [stack, label] : {std::pair("stock", "Stock"), {"hawser", "Hawser"}}) {
        add({label, stack, false, {}}, {"curve", "storm"}, "burst");
        add({fmt::format("{}, eight ports", label), stack, true, {}}, {"scale"}, "spread");
    }
    if (const std::optional<double> floor = parts.floor("floor-window")) {
        panel.floor = 1000 * *floor * messages / 5;
    }
    return panel;
}

} // namespace

std::string summary_markdown(const Field& gathered) {
    const Field targets = gathered["targets"];
    if (!targets) {
        throw std::invalid_argument("it has no targets; make bench BENCH=--no-run adds them");
    }
    const Parts parts(gathered);
    const auto [times, details] = speedup_tables(targets, parts);
    Cells blocks = {conditions(gathered), markdown_table(times),
                    markdown_table(checks_table(targets)), markdown_table(details),
                    markdown_table(floor_table(parts))};
    if (const Table bystanders = bystander_table(parts); bystanders.size() > 1) {
        blocks.push_back(markdown_table(bystanders));
    }
    return join(blocks, "\n");
}

std::string cost_chart(const Field& gathered) {
    const Parts parts(gathered);
    return curves_file({cost_panel(parts, "connect", "Connecting all at once", 3),
                        cost_panel(parts, "close", "Closing all at once", 2)},
                       "Connections", "Milliseconds per connection, in a guest");
}

} // namespace hawser::report
