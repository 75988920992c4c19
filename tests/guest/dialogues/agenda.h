// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The timers of one event loop, and its time.
//
// That time stands still while an action and the kernel's response to it run. So actions that fall
// due together keep their order, however long the stack or another dialogue takes.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>

#include "dialogues/script.h"

namespace hawser::dialogues {

inline Time clock_now() {
    return std::chrono::duration_cast<Time>(std::chrono::steady_clock::now().time_since_epoch());
}

class Agenda {
public:
    using Action = std::function<void()>;

    // A share of the agenda, whose actions are cancelled when it is destroyed.
    class Timers {
    public:
        explicit Timers(Agenda& agenda) : agenda_(agenda) {}

        void after(Time delay, Action action) {
            ++*pending_;
            agenda_.entries_.emplace(now() + delay, Entry{pending_, std::move(action)});
        }
        Time now() const { return agenda_.now(); }
        bool idle() const { return *pending_ == 0; }

    private:
        Agenda& agenda_;
        std::shared_ptr<size_t> pending_ = std::make_shared<size_t>(0);
    };

    Time now() const { return now_; }
    // For when a timer of the kernel's has woken the loop.
    void catch_up() { now_ = std::min(clock_now(), next()); }

    Time next() const { return entries_.empty() ? Time::max() : entries_.begin()->first; }

    void run_next() {
        const auto node = entries_.extract(entries_.begin());
        now_ = node.key();
        if (const auto pending = node.mapped().pending.lock()) {
            --*pending;
            node.mapped().action();
        }
    }

private:
    struct Entry {
        std::weak_ptr<size_t> pending;
        Action action;
    };

    Time now_ = clock_now();
    std::multimap<Time, Entry> entries_;
};

} // namespace hawser::dialogues
