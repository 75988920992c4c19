// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the whole machine spends: CPU time, kernel memory and CM messages.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tools/bench/statistics.h"

namespace hawser::bench {

inline constexpr std::chrono::milliseconds quiet_slice(100);
inline constexpr std::chrono::seconds longest_unrest(30);

// Waits until the machine has been nearly idle for `quiet` on end, or for longest_unrest at most.
// Fills in `deferred` and `quiet`. Throws Interrupted.
Usage await_quiet(std::chrono::milliseconds quiet);

// Counts from its construction.
class Gauge {
public:
    // Messages are those of the named RDMA devices; none once they are gone.
    explicit Gauge(std::vector<std::string> devices);

    // Calls await_quiet() first.
    Usage read(std::chrono::milliseconds quiet) const;

private:
    std::vector<std::string> devices_;
    Usage start_;
};

} // namespace hawser::bench
