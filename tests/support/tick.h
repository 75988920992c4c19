// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#pragma once

#include <chrono>
#include <ctime>

namespace hawser {

// When the kernel last advanced its jiffies, on the steady clock. A wait that is counted in jiffies
// begins there, and a busy host can hold a guest's ticks back for any length of time.
inline std::chrono::steady_clock::time_point last_tick() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::steady_clock::time_point(std::chrono::seconds(now.tv_sec) +
                                                 std::chrono::nanoseconds(now.tv_nsec));
}

} // namespace hawser
