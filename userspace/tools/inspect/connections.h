// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The live ids of all modules, as one entry for each that a consumer sees.
#pragma once

#include "tools/inspect/filter.h"

namespace hawser::inspect {

struct Backlog {
    int64_t unread;
    int64_t limit;
};

struct Connection : Subject {
    std::string layer;                // Whose id the consumer holds: "rdma_cm" or "ib_cm".
    std::string state;                // The protocol's while it has one, and otherwise rdma_cm's.
    std::vector<std::string> history; // The protocol's earlier states, latest first.
    std::string rdma_cm_id;           // As `hawser watch` shows them; either may be empty.
    std::string ib_cm_id;
    std::chrono::milliseconds age{};
    int64_t qpn = 0;
    int64_t peer_qpn = 0;
    int64_t netns = 0;
    int64_t resends = 0;
    int64_t references = 0;
    int64_t shares = 0;  // Of the ib_cm listener; for a wildcard, the most on any device.
    int64_t waiting = 0; // Requests that its ib_cm listeners have yet to hand over.
    std::optional<Backlog> backlog; // For an application's listener.
    bool ended = false;             // Destroyed, but still closing or referenced.
    bool in_callback = false;
    bool removing = false; // Its device is going.
};

// Passes on those that match as they are read, listeners first.
void each_connection(const Filter& filter, const std::function<void(const Connection&)>& take);

std::vector<Connection> read_connections(const Filter& filter);

} // namespace hawser::inspect
