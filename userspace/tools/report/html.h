// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The page's building blocks. Each takes plain text, unless a parameter is named html.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/report/field.h"
#include "tools/report/numbers.h"
#include "tools/report/table.h"

namespace hawser::report {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// `tag` may have attributes.
std::string wrap(std::string_view tag, std::string_view html);
std::string element(std::string_view tag, std::string_view text);

std::string figure(std::string_view title, std::string_view caption, std::string_view html);
std::string folded(std::string_view title, std::string_view html);
std::string problem(std::string_view title, std::string_view message, const Cells& lines);

// Headline figures, as name and value.
std::string tiles(const Pairs& figures);

// Every plain value at the top of a result, so also those that a later version adds.
std::string settings(const Field& result);

} // namespace hawser::report
