// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A listening id, and the checks on what reaches it.
#pragma once

#include "lib/cm.h"
#include "tools/stress/plan.h"

namespace hawser::stress {

// Where a listener is. With no host, it is on the wildcard address.
struct Post {
    unsigned worker;
    std::optional<Host> host;

    Address address() const;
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

class Listener {
public:
    Listener(const cm::Channel& channel, const Post& post);

    const cm::Id& id() const { return id_; }
    const Post& post() const { return post_; }
    const IdModel& model() const { return model_; }

    void on_event(const cm::Event& event, bool target_removing);

private:
    Post post_;
    cm::Id id_;
    IdModel model_;
};

} // namespace hawser::stress
