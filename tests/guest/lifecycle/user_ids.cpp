// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lifecycle/user_ids.h"

#include <atomic>
#include <stdexcept>

#include "lib/wait.h"

namespace hawser::lifecycle {

ucm::rdma_ucm_conn_param fresh_param() {
    static std::atomic<uint32_t> next = 0x40'0000;
    return ucm::conn_param(next++);
}

ucm::Event next_event(const ucm::Channel& channel) {
    const auto event = channel.wait_event(scaled(default_timeout));
    if (!event) {
        throw std::runtime_error("no event came on the channel");
    }
    return *event;
}

ucm::Event next_event(const ucm::Channel& channel, Rdma type) {
    const ucm::Event event = next_event(channel);
    if (event.type() != type) {
        throw std::runtime_error("expected " + ucm::name(type) + ", got " +
                                 ucm::name(event.type()) + " with status " +
                                 std::to_string(event.code()));
    }
    return event;
}

std::vector<ucm::Event> drain(const ucm::Channel& channel) {
    std::vector<ucm::Event> events;
    for (auto reply = channel.get_event(); reply.error != EAGAIN; reply = channel.get_event()) {
        events.push_back(reply.value());
    }
    return events;
}

ucm::Id user_listener(const ucm::Channel& channel, const Address& address, uint32_t backlog,
                      uint64_t uid) {
    ucm::Id id(channel, uid);
    ucm::check(id.bind(address), "bind");
    ucm::check(id.listen(backlog), "listen");
    return id;
}

ucm::Id user_resolved(const ucm::Channel& channel, const Address& destination, uint64_t uid) {
    ucm::Id id(channel, uid);
    ucm::check(id.resolve_addr(destination), "resolve the address");
    next_event(channel, Rdma::addr_resolved);
    ucm::check(id.resolve_route(), "resolve the route");
    next_event(channel, Rdma::route_resolved);
    return id;
}

ucm::Id next_request(const ucm::Channel& channel) {
    return ucm::Id::adopt(channel, next_event(channel, Rdma::connect_request).id);
}

} // namespace hawser::lifecycle
