// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/growth.h"

#include <fmt/core.h>

namespace hawser::stress {

void Growth::add(const Gauges& gauges) {
    std::erase_if(series_, [&](const auto& entry) { return !gauges.contains(entry.first); });
    for (const auto& [name, gauge] : gauges) {
        Series& series =
            series_.try_emplace(name, Series{gauge.value, gauge.value, gauge.unit}).first->second;
        if (gauge.value < series.record + gauge.step) {
            series.rises = 0;
        } else if (series.rises++ == 0) {
            series.before = series.record;
        }
        series.record = std::max(series.record, gauge.value);
    }
}

void Growth::acquit(const Gauges& gauges) {
    for (const std::string& name : suspects()) {
        const Series& series = series_.at(name);
        const auto now = gauges.find(name);
        if (now == gauges.end() || 2 * now->second.value <= series.before + series.record) {
            acquit(name);
        }
    }
}

std::vector<std::string> Growth::suspects() const {
    std::vector<std::string> names;
    for (const auto& [name, series] : series_) {
        if (series.rises >= rises_of_a_leak) {
            names.push_back(name);
        }
    }
    return names;
}

std::string Growth::describe(const std::string& name) const {
    const Series& series = series_.at(name);
    const int64_t rise = series.record - series.before;
    return fmt::format("{} grew in each of {} cycles, by {} in all", name, series.rises,
                       series.unit == Gauge::Unit::bytes ? fmt::format("{} KiB", rise / 1024)
                                                         : std::to_string(rise));
}

} // namespace hawser::stress
