// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A subnet of two software InfiniBand devices, and steps that connect ids across it.
#pragma once

#include <infiniband/ib.h>

#include <stdexcept>

#include "lib/wait.h"
#include "support/guest_test.h"
#include "support/softib.h"
#include "support/steps.h"

namespace hawser::ucm {

constexpr uint16_t full_member = 0x8001;
constexpr uint16_t limited_member = 0x0001;

// The reasons of a REJ.
constexpr int invalid_service_id = 8;
constexpr int consumer_reject = 28;

// A timeout for the SA, in milliseconds, that no test sits out.
constexpr uint32_t an_hour = 3'600'000;

inline Address ib_address(const softib::Port& port, uint16_t number = 0, Transport transport = {},
                          uint16_t pkey = softib::default_pkey) {
    sockaddr_ib address{};
    Address::ib(port.gid(), transport.port_space, number).copy_to(&address, sizeof(address));
    address.sib_pkey = htons(pkey);
    return Address::from_bytes(&address, sizeof(address));
}

// The source is named, since the guest's rxe device has the same subnet prefix.
inline Id resolved_from(const Channel& channel, const Address& source, const Address& destination,
                        Transport transport = {}) {
    Id id(channel, 1, transport.port_space, transport.qp_type);
    check(id.resolve_addr(destination, source, an_hour), "RESOLVE_ADDR");
    expect(channel, EventType::addr_resolved);
    return id;
}

inline Id with_route(Id id) {
    check(id.resolve_route(an_hour), "RESOLVE_ROUTE");
    expect(id.channel(), EventType::route_resolved);
    return id;
}

// Connects a routed id to a listener on `server`, and returns the passive id.
inline Id handshake(const Id& active, const Channel& server) {
    check(active.connect(conn_param(fresh_qpn())), "CONNECT");
    Id passive = Id::adopt(server, expect(server, EventType::connect_request).id);
    check(passive.accept(conn_param(fresh_qpn())), "ACCEPT");
    expect(active.channel(), EventType::connect_response);
    check(active.establish(), "ACCEPT of the response");
    expect(server, EventType::established);
    return passive;
}

// The reason for which a routed id's request is rejected.
inline int rejection_of(const Id& active, std::string_view data = {}) {
    check(active.connect(conn_param(fresh_qpn(), data)), "CONNECT");
    return expect(active.channel(), EventType::rejected).code();
}

// Clients are on the left and servers on the right.
class Subnet : public GuestTest {
protected:
    Address service(Transport transport = {}, uint16_t pkey = softib::default_pkey) const {
        return ib_address(right.port(), port, transport, pkey);
    }

    Id resolved_client(Transport transport = {}, uint16_t pkey = softib::default_pkey) const {
        return resolved_from(client, ib_address(left.port(), 0, transport, pkey),
                             service(transport, pkey), transport);
    }

    Id routed_client(Transport transport = {}, uint16_t pkey = softib::default_pkey) const {
        return with_route(resolved_client(transport, pkey));
    }

    void await_count(const std::string& counter, int64_t wanted) const {
        if (!wait_until([&] { return fabric.count(counter) == wanted; })) {
            throw std::runtime_error(counter + " is " + std::to_string(fabric.count(counter)) +
                                     ", not " + std::to_string(wanted));
        }
    }

    const softib::Fabric fabric;
    softib::Device left{fabric, "left"};
    softib::Device right{fabric, "right", 2};
    const Channel client;
    const Channel server;
    const uint16_t port = fresh_port();
};

} // namespace hawser::ucm
