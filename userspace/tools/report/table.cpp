// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/report/table.h"

#include <algorithm>

#include "lib/text.h"
#include "tools/report/html.h"

namespace hawser::report {
namespace {

// Escapes each cell, and pads it to the width of its column.
template <typename Escape> void align(Table& rows, size_t labels, Escape escape) {
    for (size_t column = 0; column < rows.front().size(); column++) {
        size_t width = 0;
        for (Cells& row : rows) {
            row.at(column) = escape(row.at(column));
            width = std::max(width, row[column].size());
        }
        for (Cells& row : rows) {
            std::string& cell = row[column];
            cell.insert(column < labels ? cell.size() : 0, width - cell.size(), ' ');
        }
    }
}

} // namespace

std::string terminal_table(Table rows, size_t labels) {
    align(rows, labels, printable);
    std::string text;
    for (const Cells& row : rows) {
        text += join(row, "  ") + "\n";
    }
    return text;
}

std::string markdown_table(Table rows) {
    align(rows, rows.front().size(), markdown_text);
    Cells rule;
    for (const std::string& head : rows.front()) {
        rule.emplace_back(head.size(), '-');
    }
    rows.insert(rows.begin() + 1, rule);
    std::string text;
    for (const Cells& row : rows) {
        text += "| " + join(row, " | ") + " |\n";
    }
    return text;
}

std::string html_table(const Table& rows) {
    std::string html;
    for (const Cells& row : rows) {
        std::string cells;
        for (const std::string& cell : row) {
            cells += element(html.empty() || cells.empty() ? "th" : "td", cell);
        }
        html += wrap("tr", cells);
    }
    return wrap("div class='scroll' tabindex='0'", wrap("table", html));
}

std::string markdown_text(const std::string& text) {
    const std::string plain = printable(text);
    std::string safe;
    for (size_t at = 0; at < plain.size(); at++) {
        if (plain[at] == '|' || plain[at] == '[' || (plain[at] == '<' && plain[at + 1] != ' ')) {
            safe += '\\';
        }
        safe += plain[at];
    }
    return safe;
}

} // namespace hawser::report
