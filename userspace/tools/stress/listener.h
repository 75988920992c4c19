// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Where a listener is, and the checks on what reaches it.
#pragma once

#include "tools/stress/plan.h"

namespace hawser::stress {

// With no host, the listener is on the wildcard address, or with ib_ucm has a service mask.
struct Post {
    unsigned worker;
    std::optional<Host> host;

    Address address() const;
    std::string label() const { return "listener on " + address().to_string(); }
};

// What the kernel says about a request.
struct Arrival {
    std::string data;
    Address local_address;
    std::string device;
};

// Returns the request's plan. Throws Violation unless a worker sent it in this cycle to this
// listener, and it came in by the address and the device that it was sent to.
Plan check_arrival(const Post& post, uint32_t cycle, const Arrival& arrival);

} // namespace hawser::stress
