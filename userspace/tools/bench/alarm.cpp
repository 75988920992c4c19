// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/alarm.h"

#include <sys/eventfd.h>

#include "lib/error.h"

namespace hawser::bench {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds wake_interval(20);

} // namespace

Alarm::Alarm(milliseconds limit)
    : deadline_(Clock::now() + limit), cancelled_(check(eventfd(0, EFD_CLOEXEC), "eventfd")),
      watcher_(&Alarm::watch, this, pthread_self()) {}

Alarm::~Alarm() {
    eventfd_write(cancelled_.get(), 1);
    watcher_.join();
}

milliseconds Alarm::left() const {
    return group::until(deadline_);
}

// One signal would not do: it may come just before the owner blocks.
void Alarm::watch(pthread_t owner) {
    if (group::readable_before(cancelled_.get(), deadline_)) {
        return;
    }
    rang_ = true;
    do {
        wake(owner);
    } while (!wait_readable(cancelled_.get(), wake_interval));
}

} // namespace hawser::bench
