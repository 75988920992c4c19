// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A table of plain text, laid out for a terminal, for Markdown or for a page.
#pragma once

#include <string>
#include <vector>

namespace hawser::report {

using Cells = std::vector<std::string>;

// The first row is the head, and all are as long.
using Table = std::vector<Cells>;

// The first `labels` columns are aligned left, and the others right.
std::string terminal_table(Table rows, size_t labels);
std::string markdown_table(Table rows);
std::string html_table(const Table& rows);

// Printable ASCII that opens no tag or link, and ends no cell.
std::string markdown_text(const std::string& text);

} // namespace hawser::report
