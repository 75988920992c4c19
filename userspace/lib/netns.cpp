// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/netns.h"

#include <fcntl.h>
#include <sched.h>

#include <cstdlib>
#include <future>

#include "lib/error.h"

namespace hawser {
namespace {

Fd current_netns() {
    return Fd::open("/proc/thread-self/ns/net", O_RDONLY);
}

Fd unshare_netns() {
    check(unshare(CLONE_NEWNET), "make a network namespace");
    return current_netns();
}

} // namespace

Netns::Netns() : fd_(std::async(std::launch::async, unshare_netns).get()) {}

InNetns::InNetns(const Netns& netns) : home_(current_netns()) {
    check(setns(netns.fd(), CLONE_NEWNET), "enter a network namespace");
}

InNetns::~InNetns() {
    // To go on in the wrong namespace would change the wrong interfaces.
    if (setns(home_.get(), CLONE_NEWNET) != 0) {
        std::abort();
    }
}

} // namespace hawser
