// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The settings of a stress run.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace hawser::stress {

struct Options {
    uint32_t seed = 0;

    // No cycle starts once either limit is reached.
    std::optional<uint32_t> cycles;
    std::optional<std::chrono::milliseconds> duration;

    unsigned connections = 100;
    unsigned workers = 2;
    std::chrono::milliseconds hang_timeout{};
};

} // namespace hawser::stress
