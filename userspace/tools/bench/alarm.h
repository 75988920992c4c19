// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Ending blocking calls at a deadline, or when the user interrupts the run.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "lib/fd.h"
#include "tools/group/interrupt.h"

namespace hawser::bench {

using group::await_readable;
using group::catch_signals;
using group::caught_signal;
using group::check_interrupt;
using group::Interrupted;
using group::wake;

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

// Rings after `limit`, or at an interrupt, and then keeps waking the thread that made it. So a
// measured loop can block in the kernel with no timer or poll() of its own.
class Alarm {
public:
    explicit Alarm(std::chrono::milliseconds limit);
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;
    ~Alarm();

    bool rang() const { return rang_.load(std::memory_order_relaxed); }
    std::chrono::milliseconds left() const;

private:
    void watch(pthread_t owner);

    Clock::time_point deadline_;
    std::atomic<bool> rang_ = false;
    Fd cancelled_;
    std::thread watcher_;
};

} // namespace hawser::bench
