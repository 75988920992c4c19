// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/table.h"

#include <fmt/core.h>

#include "lib/text.h"

namespace hawser::inspect {
namespace {

std::string notes(const Connection& connection) {
    std::vector<std::string> words;
    if (connection.waiting != 0) {
        words.push_back(fmt::format("waiting={}", connection.waiting));
    }
    if (connection.ended) {
        words.push_back(fmt::format("destroyed references={}", connection.references));
    }
    if (connection.in_callback) {
        words.emplace_back("in-callback");
    }
    if (connection.removing) {
        words.emplace_back("device-removing");
    }
    return join(words, " ");
}

} // namespace

Table::Table() {
    rows_.push_back(
        {"STATE", "DEVICE", "LOCAL", "PEER", "OWNER", "AGE", "RESENDS", "BACKLOG", "SHARES", ""});
}

void Table::add(const Connection& one) {
    const bool wildcard = one.device.empty();
    rows_.push_back(
        {one.state, wildcard ? "*" : one.device, one.local.text(), one.peer.text(),
         one.owner.text(), age_text(one.age),
         one.state == "LISTEN" || one.ib_cm_id.empty() ? "" : std::to_string(one.resends),
         one.backlog ? fmt::format("{}/{}", one.backlog->unread, one.backlog->limit) : "",
         one.shares != 0 ? std::to_string(one.shares) : "", notes(one)});
}

std::string Table::take() {
    for (auto& row : rows_) {
        for (size_t i = 0; i < columns; i++) {
            if (row[i].empty()) {
                row[i] = "-";
            }
            widths_[i] = std::max(widths_[i], row[i].size());
        }
    }
    std::string lines;
    for (const auto& row : rows_) {
        for (size_t i = 0; i < columns; i++) {
            lines.append(row[i]).append(widths_[i] - row[i].size() + 2, ' ');
        }
        lines += row[columns];
        lines.erase(lines.find_last_not_of(' ') + 1).push_back('\n');
    }
    rows_.clear();
    return lines;
}

} // namespace hawser::inspect
