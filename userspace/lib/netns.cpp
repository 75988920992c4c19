// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/netns.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/stat.h>

#include <cstdlib>
#include <future>

#include "lib/error.h"
#include "lib/netdev.h"
#include "lib/wait.h"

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

Netns::Netns() : fd_(std::async(std::launch::async, unshare_netns).get()) {
    struct stat file {};
    check(fstat(fd(), &file), "identify a network namespace");
    witness_ = fmt::format("hawser-{:x}", file.st_ino);
    add_veth(witness_, "witness", fd());
}

Netns::~Netns() {
    fd_ = {};
    // Interfaces go after ib_core has left. A namespace that something still holds is not dying.
    std::ignore = wait_until([this] { return if_nametoindex(witness_.c_str()) == 0; });
}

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
