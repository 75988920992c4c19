// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "differential/transcript.h"

#include <fmt/core.h>

#include <algorithm>

namespace hawser::walk {
namespace {

std::string line(const Episode& episode, Episode::const_iterator step) {
    return step == episode.end() ? "(the end)" : step->command + " => " + step->result;
}

} // namespace

std::optional<std::string> first_difference(const Episode& expected, const Episode& actual) {
    constexpr size_t context_width = 140;
    const auto [left, right] = std::ranges::mismatch(expected, actual);
    if (left == expected.end() && right == actual.end()) {
        return std::nullopt;
    }
    std::string report;
    for (auto step = expected.begin(); step != left; ++step) {
        report += "    " + line(expected, step).substr(0, context_width) + "\n";
    }
    return report + fmt::format("  - {}\n  + {}\n", line(expected, left), line(actual, right));
}

} // namespace hawser::walk
