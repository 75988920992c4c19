// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Small text helpers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hawser {

// Makes foreign text safe for one line of a terminal or a JSON string: a backslash is doubled,
// and every byte outside printable ASCII becomes \xNN.
std::string printable(std::string_view text);
std::vector<std::string> printable_lines(std::vector<std::string> lines);

// For XML or HTML, as content or as a quoted attribute. Keeps line ends, and otherwise writes bytes
// outside printable ASCII as printable() does.
std::string markup_text(std::string_view text);

// Quoted, if need be, so that bash reads it back as one word. The result is printable ASCII.
std::string shell_word(std::string_view text);

// Without leading and trailing white space.
std::string_view trim(std::string_view text);

// The pieces between separators, leaving out empty ones.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

} // namespace hawser
