// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Quantities as people type them. Each parser throws std::invalid_argument, with a message that
// says what is accepted.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace hawser {

// "250", "10k" or "1M", where k is 1000.
uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most);

// "500ms", "90s", "2m", "8h" or "1d", also with "sec" or "min"; more than nothing and at most a
// year.
std::chrono::milliseconds parse_duration(std::string_view text);

} // namespace hawser
