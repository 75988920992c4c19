// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// How long a bystander may take where a stopwatch would measure the host.
#pragma once

#include <atomic>
#include <thread>

namespace hawser::isolation {

// A clock that a busy host slows down as much as it does a bystander. A tick is a sleep of 10 ms
// and then a whole connection on the guest's own device, which no storm touches.
class Yardstick {
public:
    // A second on an idle machine with no cost for a connection, and more on any other.
    static constexpr int patience = 100;

    // Counts in `ticks` until it is destroyed.
    explicit Yardstick(std::atomic<int>& ticks);

private:
    std::jthread thread_;
};

} // namespace hawser::isolation
