// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/numbers.h"

#include <fmt/core.h>

#include <algorithm>

namespace hawser::report {

std::string count_text(double count) {
    std::string text = fmt::format("{:.0f}", count);
    for (size_t end = text.size(); end > (count < 0 ? 4 : 3); end -= 3) {
        text.insert(end - 3, ",");
    }
    return text;
}

std::string time_text(std::optional<double> seconds) {
    if (!seconds) {
        return "-";
    }
    if (*seconds < 0.9995) {
        return fmt::format("{:.3g} ms", *seconds * 1000);
    }
    if (*seconds < 120) {
        return fmt::format("{:.3g} s", *seconds);
    }
    return *seconds < 7200 ? fmt::format("{:.3g} min", *seconds / 60)
                           : fmt::format("{:.4g} h", *seconds / 3600);
}

std::string key_text(std::string key) {
    std::ranges::replace(key, '_', ' ');
    return key;
}

std::string plural(double count, std::string_view noun) {
    return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

} // namespace hawser::report
