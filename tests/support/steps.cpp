// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/steps.h"

#include <future>
#include <latch>
#include <stdexcept>

#include "lib/wait.h"
#include "support/padding.h"

namespace hawser::ucm {

uint16_t fresh_port() {
    static uint16_t port = 10000;
    return ++port;
}

uint32_t fresh_qpn() {
    static uint32_t qpn = 0x400000;
    return ++qpn;
}

std::string padded(std::string text, size_t size) {
    text.resize(size);
    return text;
}

Event next_event(const Channel& channel) {
    const auto event = channel.wait_event(scaled(default_timeout));
    if (!event) {
        throw std::runtime_error("no event came");
    }
    require_zero_padding(*event);
    return *event;
}

Event expect(const Channel& channel, EventType type) {
    const auto event = channel.wait_event(scaled(default_timeout));
    if (!event) {
        throw std::runtime_error("expected " + name(type) + " and got nothing");
    }
    if (event->type() != type) {
        throw std::runtime_error("expected " + name(type) + " and got " + name(event->type()) +
                                 " with status " + std::to_string(event->code()));
    }
    require_zero_padding(*event);
    return *event;
}

void await_event(const Channel& channel) {
    if (!channel.readable(scaled(default_timeout))) {
        throw std::runtime_error("no event came");
    }
}

Id bound(const Channel& channel, const Address& address, Transport transport) {
    Id id(channel, 1, transport.port_space, transport.qp_type);
    check(id.bind(address), "BIND");
    return id;
}

Id listening(const Channel& channel, const Address& address, Transport transport) {
    Id id = bound(channel, address, transport);
    check(id.listen(), "LISTEN");
    return id;
}

Id resolved(const Channel& channel, const Address& destination, Transport transport) {
    Id id(channel, 1, transport.port_space, transport.qp_type);
    check(id.resolve_addr(destination), "RESOLVE_ADDR");
    expect(channel, EventType::addr_resolved);
    return id;
}

Id routed(const Channel& channel, const Address& destination, Transport transport,
          RouteOptions options) {
    Id id = resolved(channel, destination, transport);
    if (options.tos) {
        check(id.set_option(RDMA_OPTION_ID_TOS, *options.tos), "SET_OPTION");
    }
    if (options.ack_timeout) {
        check(id.set_option(RDMA_OPTION_ID_ACK_TIMEOUT, *options.ack_timeout), "SET_OPTION");
    }
    check(id.resolve_route(), "RESOLVE_ROUTE");
    expect(channel, EventType::route_resolved);
    return id;
}

Pair::Pair(Transport transport) : Pair(transport, transport) {}

Pair::Pair(Transport server_side, Transport client_side)
    : address(first_ip, fresh_port()), listener(listening(server, address, server_side)),
      active(routed(client, address, client_side)) {}

Event Pair::request(const rdma_ucm_conn_param& param, rdma_ucm_ece ece) {
    check(active.connect(param, ece), "CONNECT");
    const Event event = expect(server, EventType::connect_request);
    passive = Id::adopt(server, event.id);
    return event;
}

Event Pair::respond(const rdma_ucm_conn_param& param, rdma_ucm_ece ece) {
    check(passive.accept(param, passive_uid, ece), "ACCEPT");
    return expect(client, EventType::connect_response);
}

Event Pair::establish() {
    check(active.establish(), "ACCEPT of the response");
    return expect(server, EventType::established);
}

void Pair::connect() {
    request();
    respond();
    establish();
}

void race(const std::function<void()>& first, const std::function<void()>& second) {
    std::latch start(2);
    auto other = std::async(std::launch::async, [&] {
        start.arrive_and_wait();
        first();
    });
    start.arrive_and_wait();
    second();
    other.get();
}

void on_own_thread(const std::function<void()>& function) {
    std::async(std::launch::async, function).get();
}

} // namespace hawser::ucm
