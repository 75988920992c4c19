// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lifecycle/threads.h"

#include <latch>

#include "lib/wait.h"

namespace hawser::lifecycle {

using namespace std::chrono_literals;

void allow_for_misbehaviour() {
    std::this_thread::sleep_for(scaled(25ms));
}

Background::Background(const Consumer& consumer, std::function<void()> work)
    : consumer_(consumer), thread_([this, work = std::move(work)] {
          started_ = true;
          started_.notify_one();
          try {
              work();
          } catch (...) {
              error_ = std::current_exception();
          }
          done_ = true;
      }) {
    started_.wait(false);
}

Background::Background(const Consumer& consumer, Handle id, const Call& call)
    : Background(consumer, [this, id, call] { reply_ = consumer_.ask(id, call); }) {}

Background::~Background() {
    if (!done_) {
        consumer_.finish();
    }
    thread_.join();
}

bool Background::stays_blocked() const {
    allow_for_misbehaviour();
    return !done_;
}

consumer_reply Background::wait() const {
    if (!wait_until([this] { return done_.load(); })) {
        throw std::runtime_error("a call in the background did not return");
    }
    if (error_) {
        std::rethrow_exception(error_);
    }
    return reply_;
}

void race(const std::vector<std::function<void()>>& racers) {
    std::vector<std::exception_ptr> errors(racers.size());
    std::latch start(static_cast<std::ptrdiff_t>(racers.size()));
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < racers.size(); ++i) {
        threads.emplace_back([&, i] {
            start.arrive_and_wait();
            try {
                racers[i]();
            } catch (...) {
                errors[i] = std::current_exception();
            }
        });
    }
    threads.clear();
    for (const std::exception_ptr& error : errors) {
        if (error) {
            std::rethrow_exception(error);
        }
    }
}

void stagger(unsigned round) {
    const unsigned step = round % 8;
    std::this_thread::sleep_for(step * step * 100us * slowdown());
}

} // namespace hawser::lifecycle
