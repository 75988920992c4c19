// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/units.h"

#include <fmt/core.h>

#include <charconv>
#include <initializer_list>
#include <optional>
#include <stdexcept>

namespace hawser {
namespace {

struct Unit {
    std::string_view suffix;
    uint64_t factor;
};

std::optional<uint64_t> parse(std::string_view text, std::initializer_list<Unit> units,
                              uint64_t least, uint64_t most) {
    uint64_t number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) {
        return std::nullopt;
    }
    for (const Unit& unit : units) {
        if (text.substr(stop - text.data()) == unit.suffix && number <= most / unit.factor &&
            number * unit.factor >= least) {
            return number * unit.factor;
        }
    }
    return std::nullopt;
}

} // namespace

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most) {
    if (const auto count = parse(text, {{"", 1}, {"k", 1000}, {"M", 1000000}}, least, most)) {
        return *count;
    }
    throw std::invalid_argument(
        fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
}

std::chrono::milliseconds parse_duration(std::string_view text) {
    constexpr uint64_t hour = 3600000;
    constexpr uint64_t year = hour * 24 * 365;
    const std::initializer_list<Unit> units = {{"ms", 1},       {"s", 1000},    {"sec", 1000},
                                               {"m", 60000},    {"min", 60000}, {"h", hour},
                                               {"d", 24 * hour}};
    if (const auto ms = parse(text, units, 1, year)) {
        return std::chrono::milliseconds(*ms);
    }
    throw std::invalid_argument(
        fmt::format("'{}' is not a duration such as 500ms, 90s, 2m, 8h or 1d", text));
}

} // namespace hawser
