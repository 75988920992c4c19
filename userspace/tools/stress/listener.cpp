// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/listener.h"

#include <fmt/core.h>

namespace hawser::stress {

Address Post::address() const {
    const Address own =
        Destination{static_cast<uint8_t>(worker), host.value_or(Host::spare), !host}.address();
    return host ? own : Address("0.0.0.0", own.port());
}

Plan check_arrival(const Post& post, uint32_t cycle, const Arrival& arrival) {
    const std::optional<Plan> plan = Plan::decode(arrival.data);
    if (!plan) {
        throw Violation(post.label() + ": a request whose private data no worker sent");
    }
    const auto wrong = [&](const std::string& what) {
        return Violation(fmt::format("{}: request {} {}", post.label(), plan->describe(), what));
    };
    const Destination& meant = plan->destination;
    if (meant != Destination{static_cast<uint8_t>(post.worker), post.host.value_or(meant.host),
                             !post.host}) {
        throw wrong("is for another listener");
    }
    if (arrival.local_address != meant.address()) {
        throw wrong("has the local address " + arrival.local_address.to_string());
    }
    if (arrival.device != (meant.on_target() ? layout().target : spare_name)) {
        throw wrong("is on device " + arrival.device);
    }
    if (plan->cycle != cycle) {
        throw wrong(fmt::format("is left over from cycle {}", plan->cycle));
    }
    return *plan;
}

} // namespace hawser::stress
