// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/text.h"

#include <algorithm>
#include <cctype>
#include <cstring>

namespace hawser {
namespace {

bool is_plain(char character) {
    return character >= ' ' && character <= '~';
}

} // namespace

std::string printable(std::string_view text) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string safe;
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        if (character == '\\') {
            safe += "\\\\";
        } else if (is_plain(character)) {
            safe += character;
        } else {
            safe += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
        }
    }
    return safe;
}

std::vector<std::string> printable_lines(std::vector<std::string> lines) {
    std::ranges::transform(lines, lines.begin(), printable);
    return lines;
}

std::string markup_text(std::string_view text) {
    std::string safe;
    for (const char character : text) {
        if (std::string_view("<>&\"'").find(character) != std::string_view::npos) {
            safe += "&#" + std::to_string(character) + ";";
        } else if (character == '\n' || is_plain(character)) {
            safe += character;
        } else {
            safe += printable({&character, 1});
        }
    }
    return safe;
}

std::string shell_word(std::string_view text) {
    const auto is_bare = [](char character) {
        return is_plain(character) &&
               (std::isalnum(character) != 0 || std::strchr("%+,-./:=@_", character) != nullptr);
    };
    if (!text.empty() && std::ranges::all_of(text, is_bare)) {
        return std::string(text);
    }
    const bool plain = std::ranges::all_of(text, is_plain);
    std::string word = plain ? "'" : "$'";
    for (const char character : plain ? std::string(text) : printable(text)) {
        if (character == '\'') {
            word += plain ? R"('\'')" : R"(\')";
        } else {
            word += character;
        }
    }
    return word + "'";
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
