// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Counts, times and keys as people read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hawser::report {

// "12,345", "0.0103 ms", "4.76 s" or "8 h", and "wildcard requests" for "wildcard_requests".
std::string count_text(double count);
std::string time_text(std::optional<double> seconds);
std::string key_text(std::string key);

// "1 round" or "5 rounds".
std::string plural(double count, std::string_view noun);

} // namespace hawser::report
