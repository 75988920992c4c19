// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The peer's side of one connection or one SIDR lookup.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/peer/message.h"
#include "lib/peer/peer.h"

namespace hawser::peer {

// The service id of a port in one of rdma_cm's port spaces.
constexpr uint64_t service_id(uint16_t port_space, uint16_t port) {
    return uint64_t{port_space} << 16 | port;
}

// The GID that RoCE v2 makes of an IPv4 address.
std::string gid_of(const Ipv4& ip);

// The 36 bytes that open the private data of a request between IP addresses.
std::string ip_header(const Ipv4& source, uint16_t source_port, const Ipv4& destination);

// Keeps the numbers that tie messages together, and builds each message validly. It has no state
// machine: any message can be built at any time, and changed with Message::with().
struct Exchange {
    // A timeout that no test outlasts (4.096 us * 2^26, about 4.6 minutes).
    static constexpr uint8_t patient = 26;
    static constexpr uint16_t source_port = 40000;

    // Takes an id and a QP number that no other Exchange of this process has.
    explicit Exchange(const Peer& owner);

    // Notes the kernel's numbers from its REQ, REP or SIDR_REQ, or its DREQ's transaction.
    Message learn(const Message& message);

    Message req(uint64_t service, std::string_view data = {}) const;
    Message mra(Subject subject, uint8_t service_timeout = patient) const;
    Message rej(Subject subject, uint16_t reason = rej::consumer) const;
    Message rep() const;
    Message rtu() const { return message(Kind::rtu); }
    Message dreq() const;
    Message drep() const { return message(Kind::drep); }
    Message sidr_req(uint64_t service, std::string_view data = {}) const;
    Message sidr_rep(uint32_t qkey) const;

    // A message with this exchange's transaction and both ids, and nothing else.
    Message message(Kind kind) const;
    // The same as the kernel would send it, with the ids the other way round.
    Message from_kernel(Kind kind) const;

    const Peer* peer;
    uint32_t id;
    uint32_t qpn;
    uint64_t transaction;
    uint32_t kernel_id = 0;
    uint32_t kernel_qpn = 0;
    uint64_t kernel_service = 0;
};

} // namespace hawser::peer
