// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The names, addresses and ports of a run.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "lib/address.h"

namespace hawser::stress {

// Each is the name of both an RDMA device and its network interface. The target is removed in
// every cycle. The spare stays: its connections must survive, and librdmacm closes a removed
// device's uverbs file only while it can see another device.
inline constexpr const char* target_name = "hawser0";
inline constexpr const char* spare_name = "hawser1";

enum class Api : uint8_t { rdma_ucm, ib_ucm };
inline constexpr size_t api_count = 2;

inline const char* name(Api api) {
    return api == Api::rdma_ucm ? "rdma_ucm" : "ib_ucm";
}

enum class Host : uint8_t { target_first, target_second, spare };

inline const char* host_address(Host host) {
    constexpr std::array addresses = {"198.51.100.201", "198.51.100.202", "203.0.113.201"};
    return addresses.at(static_cast<size_t>(host));
}

// A worker's process is named so, with its number.
inline constexpr const char* worker_name = "hawser-work";

inline constexpr uint16_t transfer_port = 20099;
inline constexpr unsigned most_workers = 64;
inline constexpr unsigned most_workers_on_a_machine = 4096;

// A worker has two ports: one for its wildcard listener, and one for a listener on each host.
inline uint16_t worker_port(unsigned worker, bool wildcard) {
    constexpr unsigned first_port = 20100;
    return first_port + 2 * worker + (wildcard ? 0 : 1);
}

// With ib_ucm, a port is part of a service id, and a wildcard listener takes any last 16 bits.
inline constexpr uint64_t wildcard_service_mask = ~uint64_t{0xffff};

inline uint64_t service_id(uint16_t port, uint16_t last_bits) {
    constexpr uint64_t prefix = 0x1068617700000000;
    return prefix | uint64_t{port} << 16 | last_bits;
}

// Where a rank's workers listen.
struct Seat {
    std::optional<Address> named{}; // The one address of a named device.
    unsigned first_worker = 0;      // The ranks of a machine share its devices, but not its ports.
};

// What the user's device and the other ranks change about the above.
struct Layout {
    std::string target = target_name;
    bool iwarp = false;
    bool siw = false;
    bool flap = false; // The target stays, and at most its port goes down.
    uint16_t rank = 0;
    std::vector<Seat> seats = {Seat{}};

    bool named() const { return seats.at(rank).named.has_value(); }

    Address target_address() const {
        return seats.at(rank).named.value_or(Address(host_address(Host::target_first)));
    }
};

// It is set before the workers are forked, and never afterwards.
inline Layout& layout() {
    static Layout of_this_run;
    return of_this_run;
}

// Where a connection goes.
struct Destination {
    uint8_t worker;
    Host host;
    bool wildcard;
    uint16_t rank = layout().rank;

    Address address() const {
        const Seat& seat = layout().seats.at(rank);
        return (seat.named && on_target() ? *seat.named : Address(host_address(host)))
            .with_port(worker_port(seat.first_worker + worker, wildcard));
    }

    // This rank's end of the way there, with no port.
    Address source() const { return Destination{worker, host, wildcard}.address().with_port(0); }

    bool on_target() const { return host != Host::spare; }
    bool operator==(const Destination&) const = default;
};

} // namespace hawser::stress
