// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Running calls beside the test: ones that should block, race, or be in another namespace.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "support/consumer.h"

namespace hawser::lifecycle {

// Gives the kernel a moment to do something that it must not do. A slow machine can only make a
// test miss a defect this way, never fail.
void allow_for_misbehaviour();

// A call on a thread of its own. If the test ends first, the consumer is finished to unblock it.
class Background {
public:
    Background(const Consumer& consumer, std::function<void()> work);
    // Makes one call of the consumer.
    Background(const Consumer& consumer, Handle id, const Call& call);
    ~Background();

    // Whether it is still running after allow_for_misbehaviour().
    bool stays_blocked() const;

    // Returns the reply, if it made one call. Throws what it threw, or if it does not end.
    consumer_reply wait() const;

private:
    const Consumer& consumer_;
    consumer_reply reply_{};
    std::exception_ptr error_;
    std::atomic<bool> started_ = false;
    std::atomic<bool> done_ = false;
    std::thread thread_;
};

// Starts them together, waits for all, and throws what the first to fail threw.
void race(const std::vector<std::function<void()>>& racers);

// Waits for a time that differs from round to round, up to a few milliseconds, so that the rounds
// of a race meet it at different points.
void stagger(unsigned round);

} // namespace hawser::lifecycle
