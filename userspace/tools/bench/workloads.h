// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The table of workloads.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tools/bench/statistics.h"

namespace hawser::bench {

class Rig;

using Samples = std::vector<Sample>;

enum class Hosts {
    one,
    any,  // One, two, or the ranks of an MPI job.
    star, // These two are fabrics within one machine.
    mesh,
};

struct Workload {
    std::string_view name;
    std::string_view summary;
    uint32_t count; // The default.
    uint32_t most;
    bool standard; // Runs if the user names none.
    Hosts hosts;

    // One round. It leaves the rig as it found it, with no id and no open channel.
    Samples (*run)(Rig& rig, uint32_t count);
};

std::span<const Workload> workloads();

// Throws std::invalid_argument.
const Workload& workload_named(std::string_view name);

inline constexpr std::chrono::seconds warm_up_limit(30);

// A few unmeasured connections, so that no stack is measured with cold caches.
void warm_up(Rig& rig);

// connections.cpp
Samples run_serial(Rig& rig, uint32_t count);
Samples run_serial_qp(Rig& rig, uint32_t count);
Samples run_connect(Rig& rig, uint32_t count);
Samples run_burst(Rig& rig, uint32_t count);
Samples run_burst_qp(Rig& rig, uint32_t count);
Samples run_burst_exit(Rig& rig, uint32_t count);
Samples run_spread(Rig& rig, uint32_t count);
Samples run_hold(Rig& rig, uint32_t count);
Samples run_backlog(Rig& rig, uint32_t count);
Samples run_removal(Rig& rig, uint32_t count);

// storms.cpp
Samples run_storm(Rig& rig, uint32_t count);
Samples run_restart(Rig& rig, uint32_t count);

// ids.cpp
Samples run_unread(Rig& rig, uint32_t count);
Samples run_binds(Rig& rig, uint32_t count);
Samples run_listeners(Rig& rig, uint32_t count);

// lost.cpp
Samples run_lost_known(Rig& rig, uint32_t count);
Samples run_lost_new(Rig& rig, uint32_t count);

// cmtime.cpp
Samples run_cmtime(Rig& rig, uint32_t count);

// floor.cpp
Samples run_floor_serial(Rig& rig, uint32_t count);
Samples run_floor_window(Rig& rig, uint32_t count);

} // namespace hawser::bench
