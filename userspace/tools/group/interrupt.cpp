// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/group/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>

#include "lib/error.h"

namespace hawser::group {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

constexpr int wake_signal = SIGUSR1;

std::atomic<int> interrupt_signal;
int interrupt_event = -1;

void on_interrupt(int number) {
    const int saved = errno;
    interrupt_signal = number;
    eventfd_write(interrupt_event, 1);
    errno = saved;
}

void set_handler(int number, void (*handler)(int), int flags) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    check(sigaction(number, &action, nullptr), "sigaction");
}

} // namespace

milliseconds until(Clock::time_point deadline) {
    return std::max(std::chrono::ceil<milliseconds>(deadline - Clock::now()), milliseconds(0));
}

bool readable_before(int fd, Clock::time_point deadline) {
    do {
        std::array<pollfd, 2> entries{{{fd, POLLIN, 0}, {interrupt_event, POLLIN, 0}}};
        poll(entries.data(), entries.size(), std::min<long>(until(deadline).count(), INT_MAX));
        if (entries[0].revents != 0) {
            return true;
        }
    } while (interrupt_signal == 0 && Clock::now() < deadline);
    return false;
}

void catch_signals() {
    interrupt_event = check(eventfd(0, EFD_CLOEXEC), "eventfd");
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        set_handler(number, on_interrupt, SA_RESTART);
    }
    const auto do_nothing = [](int) {};
    set_handler(wake_signal, do_nothing, 0);
}

int caught_signal() {
    return interrupt_signal;
}

void check_interrupt() {
    if (interrupt_signal != 0) {
        throw Interrupted();
    }
}

bool await_readable(int fd, milliseconds timeout) {
    const bool readable = readable_before(fd, Clock::now() + timeout);
    check_interrupt();
    return readable;
}

void wake(pthread_t thread) {
    pthread_kill(thread, wake_signal);
}

} // namespace hawser::group
