// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Waits that end when the user interrupts the run.
#pragma once

#include <pthread.h>

#include <chrono>

namespace hawser::group {

struct Interrupted {};

// From now on SIGINT, SIGTERM and SIGHUP only interrupt the run. wake() needs this first.
void catch_signals();

// The signal that interrupted the run, or 0.
int caught_signal();

// Throws Interrupted if there was one.
void check_interrupt();

// Rounded up, and never negative.
std::chrono::milliseconds until(std::chrono::steady_clock::time_point deadline);

// As wait_readable(), but false at an interrupt too.
bool readable_before(int fd, std::chrono::steady_clock::time_point deadline);

// As wait_readable(), but throws Interrupted.
bool await_readable(int fd, std::chrono::milliseconds timeout);

// Makes the thread's blocking call, if it is in one, fail with EINTR.
void wake(pthread_t thread);

} // namespace hawser::group
