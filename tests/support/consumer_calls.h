// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The calls that the in-kernel consumer can make, now or from inside a handler.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "consumer/abi.h"
#include "lib/ucm_address.h"

namespace hawser::lifecycle {

using Address = ucm::Address;
using Handle = int; // Of an id in the consumer; the first is 1.
using Call = consumer_call;

// Timeouts are exponents: 4.096 us * 2^n.
struct Timers {
    uint8_t active = 20;  // For the REQ, and the active side's DREQ.
    uint8_t passive = 20; // For the REP, and the passive side's DREQ.
    uint8_t retries = 15;
};

// The exponent, raised so that the timeout stretches on a slow machine.
uint8_t stretched(uint8_t exponent);

// Compare data. Both strings are padded with zeros.
struct Compare {
    std::string data;
    std::string mask;
};

// The service id of an RDMA_PS_TCP port.
uint64_t tcp_service(uint16_t port);

// What rdma_cm puts at the start of a request between IPv4 addresses.
std::string ip_header(const Address& source, const Address& destination);

inline constexpr uint64_t assign_service_id = 0x0200'0000'0000'0000;

namespace op {

Call plain(consumer_op which, uint32_t value = 0);
Call with_data(consumer_op which, std::string_view data);
Call with_address(consumer_op which, const Address& address);

// For a rule whose step is about some other id than the one that has the event.
Call on(Handle id, Call call);

// Either layer
inline const Call destroy = plain(CONSUMER_DESTROY);
inline const Call query = plain(CONSUMER_QUERY);
inline const Call notify = plain(CONSUMER_NOTIFY);
inline const Call hold = plain(CONSUMER_HOLD);

// ib_cm
Call ib_create(const std::string& device, uint32_t flags = 0);
Call insert_listen(const std::string& device, uint64_t service, uint8_t handler = 0);
Call create_and_listen(const std::string& device, uint64_t service, uint64_t mask,
                       uint8_t handler = 0);
Call ib_listen(uint64_t service);
Call listen_match(uint64_t service, uint64_t mask);
Call listen_match(uint64_t service, uint64_t mask, const Compare& compare);
Call req(Handle route, uint64_t service, std::string_view data = {}, Timers timers = {});
Call sidr_req(Handle route, uint64_t service, std::string_view data = {}, Timers timers = {});
Call mra(uint8_t timeout);
inline const Call rep = plain(CONSUMER_IB_REP);
inline const Call rtu = plain(CONSUMER_IB_RTU);
inline const Call rej = plain(CONSUMER_IB_REJ);
inline const Call dreq = plain(CONSUMER_IB_DREQ);
inline const Call drep = plain(CONSUMER_IB_DREP);
inline const Call sidr_rep = plain(CONSUMER_IB_SIDR_REP);
inline const Call get = plain(CONSUMER_IB_GET);
inline const Call put = plain(CONSUMER_IB_PUT);

// rdma_cm
Call rdma_create(uint32_t flags = 0, uint8_t handler = 0);
Call bind(const Address& address);
Call resolve_addr(const Address& address);
Call join(const Address& group);
Call leave(const Address& group);
inline const Call listen = plain(CONSUMER_RDMA_LISTEN, 128);
inline const Call resolve_route = plain(CONSUMER_RDMA_RESOLVE_ROUTE);
inline const Call connect = plain(CONSUMER_RDMA_CONNECT);
inline const Call accept = plain(CONSUMER_RDMA_ACCEPT);
inline const Call establish = plain(CONSUMER_RDMA_ESTABLISH);
inline const Call reject = plain(CONSUMER_RDMA_REJECT);
inline const Call disconnect = plain(CONSUMER_RDMA_DISCONNECT);
inline const Call create_qp = plain(CONSUMER_RDMA_CREATE_QP);
inline const Call post_recv = plain(CONSUMER_RDMA_POST_RECV);

} // namespace op
} // namespace hawser::lifecycle
