// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/text.h"

#include <algorithm>

namespace hawser {

std::string printable(std::string_view text) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string safe;
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        if (character == '\\') {
            safe += "\\\\";
        } else if (byte >= ' ' && byte <= '~') {
            safe += character;
        } else {
            safe += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
        }
    }
    return safe;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    const size_t first = text.find_first_not_of(space);
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> pieces;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        if (end > start) {
            pieces.emplace_back(text.substr(start, end - start));
        }
        start = end + 1;
    }
    return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string text;
    std::string_view before;
    for (const std::string& piece : pieces) {
        text.append(before).append(piece);
        before = separator;
    }
    return text;
}

} // namespace hawser
