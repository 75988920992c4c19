// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The table of hawser list, which is printed while it grows.
#pragma once

#include "tools/inspect/connections.h"

namespace hawser::inspect {

class Table {
public:
    Table();

    void add(const Connection& connection);

    // The lines that were added since the last call. A column widens if they need it to.
    std::string take();

private:
    static constexpr size_t columns = 9;

    std::vector<std::array<std::string, columns + 1>> rows_; // The notes come last.
    std::array<size_t, columns> widths_{};
};

} // namespace hawser::inspect
