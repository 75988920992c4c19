// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// How the ranks of a run find each other.
#pragma once

#include "tools/group/control.h"

namespace hawser::group {

inline constexpr unsigned most_ranks = 1024;

struct Bootstrap {
    enum class Kind : uint8_t { alone, serve, connect, mpi };

    Kind kind = Kind::alone;
    std::optional<Address> server{}; // With its TCP port.
};

// What a rank sends on `control` reaches all the others.
struct Membership {
    Control control;
    unsigned rank;
    unsigned size;
};

// Blocks until the others are there. Of two hosts, the client is rank 0. Not for Kind::alone.
Membership enter(const Bootstrap& bootstrap);

} // namespace hawser::group
