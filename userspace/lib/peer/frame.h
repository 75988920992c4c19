// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
//
// RoCE between IPv4 addresses, for datagrams between the general services QPs of two ports.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hawser::peer {

using Mac = std::array<uint8_t, 6>;
using Ipv4 = std::array<uint8_t, 4>;

// Throws std::invalid_argument.
Ipv4 parse_ipv4(const std::string& text);

struct Endpoint {
    Mac mac{};
    Ipv4 ip{};

    bool operator==(const Endpoint& other) const = default;
};

struct Datagram {
    Endpoint from;
    Endpoint to;
    uint8_t traffic_class = 0;
    // A multiple of four bytes.
    std::vector<uint8_t> payload;
};

// Version 1 has a GRH where version 2 has IP and UDP.
enum class Roce { v1, v2 };

std::vector<uint8_t> encode_frame(const Datagram& datagram, Roce version = Roce::v2);

// Gives nothing for traffic other than that version of RoCE. Throws std::runtime_error for a
// packet that a real port would not deliver to its general services QP.
std::optional<Datagram> decode_frame(std::span<const uint8_t> frame, Roce version = Roce::v2);

} // namespace hawser::peer
