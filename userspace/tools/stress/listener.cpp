// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/listener.h"

#include <fmt/core.h>

#include "lib/error.h"

namespace hawser::stress {
namespace {

std::string label(const Post& post) {
    return "listener on " + post.address().to_string();
}

} // namespace

Address Post::address() const {
    return Address(host ? host_address(*host) : "0.0.0.0", worker_port(worker, !host));
}

Plan check_arrival(const Post& post, uint32_t cycle, const Arrival& arrival) {
    const std::optional<Plan> plan = Plan::decode(arrival.data);
    if (!plan) {
        throw Violation(label(post) + ": a request whose private data no worker sent");
    }
    const auto wrong = [&](const std::string& what) {
        return Violation(fmt::format("{}: request {} {}", label(post), plan->describe(), what));
    };
    const Destination& meant = plan->destination;
    if (meant != Destination{static_cast<uint8_t>(post.worker), post.host.value_or(meant.host),
                             !post.host}) {
        throw wrong("is for another listener");
    }
    if (arrival.local_address != meant.address()) {
        throw wrong("has the local address " + arrival.local_address.to_string());
    }
    if (arrival.device != (meant.on_target() ? target_name : spare_name)) {
        throw wrong("is on device " + arrival.device);
    }
    if (plan->cycle != cycle) {
        throw wrong(fmt::format("is left over from cycle {}", plan->cycle));
    }
    return *plan;
}

Listener::Listener(const cm::Channel& channel, const Post& post)
    : post_(post), id_(channel), model_(label(post), State::idle) {
    const int bind_error = id_.bind(post.address());
    // These are bound once, at the start, when a failure means that another program has the port.
    if (bind_error != 0 && post.host.value_or(Host::spare) == Host::spare) {
        throw_errno(
            fmt::format("bind {}, which another program may be using", post.address().to_string()),
            bind_error);
    }
    if (post.host) {
        model_.called(Call::bind, bind_error, {});
        model_.called(Call::listen, id_.listen(), {});
    } else {
        model_.called(Call::listen_any, id_.listen(), {});
    }
}

void Listener::on_event(const cm::Event& event, bool target_removing) {
    model_.got(event.type, event.status,
               {.removing = target_removing && post_.host != Host::spare});
}

} // namespace hawser::stress
