// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The settings of a stress run.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "tools/group/bootstrap.h"
#include "tools/stress/layout.h"
#include "tools/unplug/request.h"

namespace hawser::stress {

inline constexpr unsigned most_connections = 100000;

// The commands are for sh, and an empty one is none.
struct WorkloadOptions {
    std::vector<std::string> commands;
    std::string ready;
    std::string check;
    bool may_fail = false;
    std::chrono::milliseconds timeout{}; // For each of ready, check, connecting and ending.
};

struct Options {
    uint32_t seed = 0;

    // No cycle starts once either limit is reached.
    std::optional<uint32_t> cycles;
    std::optional<std::chrono::milliseconds> duration;

    // Each API has this many connections and workers.
    std::vector<Api> apis = {Api::rdma_ucm};
    unsigned connections = 100;
    unsigned workers = 2;
    std::chrono::milliseconds hang_timeout{};

    WorkloadOptions workload;
    std::chrono::milliseconds pause{}; // For which the device stays away.

    std::optional<unplug::Request> device; // Without one, the run makes its own.
    group::Bootstrap bootstrap;

    unplug::Method removal() const { return device ? device->method : unplug::Method::link; }

    // The value of --api.
    const char* api_name() const { return apis.size() > 1 ? "both" : name(apis.front()); }
};

} // namespace hawser::stress
