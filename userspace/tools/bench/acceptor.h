// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The passive ends of a workload's connections.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

#include "tools/bench/alarm.h"
#include "tools/bench/ends.h"

namespace hawser::bench {

// What the server has seen since it began to listen.
struct Seen {
    uint32_t established = 0;
    uint32_t closed = 0;
    uint32_t failed = 0;
};

// On a thread of its own, accepts every request, and destroys each id when its connection ends.
class Acceptor {
public:
    // Listens, from the port of `address` up. `count` is the number of connections to make room
    // for.
    Acceptor(const Address& address, uint32_t ports, uint32_t backlog, uint32_t count,
             const std::optional<std::string>& qp_device);
    Acceptor(const Acceptor&) = delete;
    Acceptor& operator=(const Acceptor&) = delete;
    ~Acceptor();

    // Begins to read events after `delay`.
    void start(std::chrono::milliseconds delay);

    // Whether, within `timeout`, that many requests had an outcome and that many connections ended.
    bool await(uint32_t outcomes, uint32_t closed, std::chrono::milliseconds timeout);

    Seen seen();

private:
    void serve(Clock::time_point from);
    void handle(const ucm::Event& event);
    void accept(uint32_t handle);
    void count(uint32_t Seen::*what);
    bool reached() const;

    uint32_t ports_; // The listeners are the first ends.
    Ends ends_;
    size_t used_ = 0;
    std::thread thread_;
    std::atomic<bool> stopping_ = false;

    std::mutex mutex_; // Covers what follows.
    std::condition_variable changed_;
    Seen seen_;
    uint32_t wanted_outcomes_ = UINT32_MAX;
    uint32_t wanted_closed_ = UINT32_MAX;
    bool stopped_ = false;
    std::exception_ptr error_;
};

} // namespace hawser::bench
