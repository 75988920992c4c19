// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Ending blocking calls: at a deadline, on request, or when the user interrupts the run.
#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "lib/fd.h"

namespace hawser::bench {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Interrupted {};

// From now on SIGINT, SIGTERM and SIGHUP only interrupt the run. All else here needs this first.
void catch_signals();

// The signal that interrupted the run, or 0.
int caught_signal();

// Throws Interrupted if there was one.
void check_interrupt();

// As wait_readable(), but throws Interrupted.
bool await_readable(int fd, std::chrono::milliseconds timeout);

// Makes the thread's blocking call, if it is in one, fail with EINTR.
void wake(pthread_t thread);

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
