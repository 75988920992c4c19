// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/consumer_calls.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "lib/wait.h"

namespace hawser::lifecycle {
namespace {

// Leaves the rest of the field as it is.
template <typename Byte, size_t size> void fill(Byte (&field)[size], std::string_view bytes) {
    if (bytes.size() > size) {
        throw std::length_error("too long for a call of the test consumer");
    }
    std::ranges::copy(bytes, field);
}

Call request(consumer_op which, Handle route, uint64_t service, std::string_view data,
             Timers timers) {
    Call call = op::with_data(which, data);
    call.route = route;
    call.service_id = service;
    call.timeout = timers.active;
    call.peer_timeout = timers.passive;
    call.retries = timers.retries;
    return call;
}

} // namespace

uint8_t stretched(uint8_t exponent) {
    return static_cast<uint8_t>(exponent + std::floor(std::log2(slowdown())));
}

uint64_t tcp_service(uint16_t port) {
    return 0x0106'0000U | port;
}

std::string ip_header(const Address& source, const Address& destination) {
    sockaddr_in from{};
    sockaddr_in to{};
    source.copy_to(&from, sizeof(from));
    destination.copy_to(&to, sizeof(to));

    // Version, IP version, source port, and two addresses of 16 bytes that are filled from the end.
    std::string header(36, '\0');
    header[1] = 4 << 4;
    std::memcpy(&header[2], &from.sin_port, 2);
    std::memcpy(&header[16], &from.sin_addr, 4);
    std::memcpy(&header[32], &to.sin_addr, 4);
    return header;
}

namespace op {

Call plain(consumer_op which, uint32_t value) {
    Call call{};
    call.op = which;
    call.value = value;
    return call;
}

Call with_data(consumer_op which, std::string_view data) {
    Call call = plain(which);
    fill(call.data, data);
    call.data_len = static_cast<uint8_t>(data.size());
    return call;
}

Call with_address(consumer_op which, const Address& address) {
    Call call = plain(which);
    address.copy_to(call.addr, sizeof(call.addr));
    return call;
}

Call on(Handle id, Call call) {
    call.id = id;
    return call;
}

Call ib_create(const std::string& device, uint32_t flags) {
    Call call = plain(CONSUMER_IB_CREATE);
    fill(call.device, device);
    call.flags = flags;
    return call;
}

Call insert_listen(const std::string& device, uint64_t service, uint8_t handler) {
    Call call = plain(CONSUMER_IB_INSERT_LISTEN);
    fill(call.device, device);
    call.service_id = service;
    call.handler = handler;
    return call;
}

Call create_and_listen(const std::string& device, uint64_t service, uint64_t mask,
                       uint8_t handler) {
    Call call = insert_listen(device, service, handler);
    call.op = CONSUMER_IB_CREATE_AND_LISTEN;
    call.service_mask = mask;
    return call;
}

Call ib_listen(uint64_t service) {
    Call call = plain(CONSUMER_IB_LISTEN);
    call.service_id = service;
    return call;
}

Call listen_match(uint64_t service, uint64_t mask) {
    Call call = plain(CONSUMER_IB_LISTEN_MATCH);
    call.service_id = service;
    call.service_mask = mask;
    return call;
}

Call listen_match(uint64_t service, uint64_t mask, const Compare& compare) {
    Call call = listen_match(service, mask);
    call.flags = CONSUMER_COMPARE;
    fill(call.data, compare.data);
    fill(call.mask, compare.mask);
    return call;
}

Call req(Handle route, uint64_t service, std::string_view data, Timers timers) {
    return request(CONSUMER_IB_REQ, route, service, data, timers);
}

Call sidr_req(Handle route, uint64_t service, std::string_view data, Timers timers) {
    return request(CONSUMER_IB_SIDR_REQ, route, service, data, timers);
}

Call mra(uint8_t timeout) {
    Call call = plain(CONSUMER_IB_MRA);
    call.timeout = timeout;
    return call;
}

Call rdma_create(uint32_t flags, uint8_t handler) {
    Call call = plain(CONSUMER_RDMA_CREATE);
    call.flags = flags;
    call.handler = handler;
    return call;
}

Call bind(const Address& address) {
    return with_address(CONSUMER_RDMA_BIND, address);
}

Call resolve_addr(const Address& address) {
    return with_address(CONSUMER_RDMA_RESOLVE_ADDR, address);
}

Call join(const Address& group) {
    return with_address(CONSUMER_RDMA_JOIN, group);
}

Call leave(const Address& group) {
    return with_address(CONSUMER_RDMA_LEAVE, group);
}

} // namespace op
} // namespace hawser::lifecycle
