// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Visits every state that two ends can reach, breadth first.
//
// Whatever has been sent may arrive at any later time, any number of times, or never. That covers
// loss, repeats, reordering and resends. From each state the channel then heals, and willing ends
// have to connect.
#pragma once

#include <optional>
#include <vector>

#include "world.h"

namespace hawser::search {

struct Scenario {
    // The search begins with one connection established, and the client may make a second.
    bool connected = false;
    // The ids that the server may make before the channel heals.
    unsigned requests = 2;
    unsigned restarts = 1;
    // What consumers and timers may do to any id.
    std::vector<cm_input> inputs;
};

struct Result {
    size_t states = 0;
    // The fewest moves that lead to a violation, what each caused, and the violation.
    std::optional<std::string> counterexample;
};

Result explore(const Rules& rules, const Scenario& scenario);

} // namespace hawser::search
