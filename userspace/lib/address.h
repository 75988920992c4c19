// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An IPv4 or IPv6 socket address.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <span>
#include <string>

namespace hawser {

class Address {
public:
    // Takes "192.0.2.1", "2001:db8::1" or "fe80::1%hw0". Throws std::invalid_argument.
    explicit Address(const std::string& host, uint16_t port = 0);

    // Copies an AF_INET or AF_INET6 address. Any other keeps only its family.
    explicit Address(const sockaddr* address);

    int family() const { return storage_.any.sa_family; }
    uint16_t port() const;
    Address with_port(uint16_t port) const;

    // The 4 or 16 bytes of the host part, in network order.
    std::span<const uint8_t> bytes() const;

    std::string host() const;
    std::string to_string() const; // "192.0.2.1:7471" or "[2001:db8::1]:7471"

    const sockaddr* get() const { return &storage_.any; }
    sockaddr* get() { return &storage_.any; }
    socklen_t size() const;

    // Compares family, host and port.
    bool operator==(const Address& other) const;

private:
    union {
        sockaddr_in6 v6;
        sockaddr_in v4;
        sockaddr any;
    } storage_{};
};

} // namespace hawser
