// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Steps that bring raw rdma_ucm ids to a state. They throw if the kernel does not follow.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/ucm.h"

namespace hawser::ucm {

// The two addresses of the guest's rxe device.
inline const std::string first_ip = "192.0.2.1";
inline const std::string second_ip = "192.0.2.2";
// On that device's subnet, but nobody answers.
inline const std::string silent_ip = "192.0.2.99";
inline const std::string unrouted_ip = "198.51.100.77";

constexpr uint32_t unknown_handle = 0x7fffff00;
constexpr uint64_t unmapped_pointer = 8;
constexpr uint32_t udp_qkey = 0x01234567;

// Values of the kernel's enum ib_event_type.
constexpr uint32_t communication_established = 4;
constexpr uint32_t path_migrated = 6;

struct Transport {
    uint16_t port_space = RDMA_PS_TCP;
    uint8_t qp_type = qp_rc;
};
constexpr Transport datagrams{RDMA_PS_UDP, qp_ud};

// The options that have to be set before a route is resolved.
struct RouteOptions {
    std::optional<uint8_t> ack_timeout{};
    std::optional<uint8_t> tos{};
};

// Numbers that this process has not used yet. The ports are below the ephemeral range.
uint16_t fresh_port();
uint32_t fresh_qpn();

// The text, extended with zeros as private data is.
std::string padded(std::string text, size_t size);

// Both also throw if an unused byte of the event is not zero.
Event next_event(const Channel& channel);
Event expect(const Channel& channel, EventType type);
// Returns once an event is queued, and leaves it there.
void await_event(const Channel& channel);

Id bound(const Channel& channel, const Address& address, Transport transport = {});
Id listening(const Channel& channel, const Address& address, Transport transport = {});
Id resolved(const Channel& channel, const Address& destination, Transport transport = {});
Id routed(const Channel& channel, const Address& destination, Transport transport = {},
          RouteOptions options = {});

// A listener and a client whose route to it is resolved, each on a channel of its own. The methods
// take the handshake one step further each, and return the event that the step caused.
struct Pair {
    static constexpr uint64_t passive_uid = 0x1122334455667788;

    explicit Pair(Transport transport = {});
    Pair(Transport server_side, Transport client_side);

    Event request(const rdma_ucm_conn_param& param = conn_param(fresh_qpn()),
                  rdma_ucm_ece ece = {});
    Event respond(const rdma_ucm_conn_param& param = conn_param(fresh_qpn()),
                  rdma_ucm_ece ece = {});
    Event establish();
    // All three.
    void connect();

    Address address;
    Channel server;
    Channel client;
    Id listener;
    Id active;
    Id passive;
};

// Runs two functions at once, released together. Passes on an exception of either.
void race(const std::function<void()>& first, const std::function<void()>& second);

// Runs a function on a new thread, whose credentials and namespaces it may change for itself.
void on_own_thread(const std::function<void()>& function);

} // namespace hawser::ucm
