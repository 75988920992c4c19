// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace hawser::ucm {

// An AF_INET, AF_INET6 or AF_IB socket address, as rdma_ucm's commands carry it.
class Address {
public:
    // No address: family 0, size 0.
    Address() = default;
    // Parses a numeric IPv4 or IPv6 address. Throws std::invalid_argument.
    explicit Address(const std::string& ip, uint16_t port = 0, uint32_t scope = 0);

    // An AF_IB address for one port of a port space. The GID is written like an IPv6 address.
    static Address ib(const std::string& gid, uint16_t port_space, uint16_t port);
    // Copies an address out of a reply.
    static Address from_bytes(const void* bytes, size_t length);

    [[nodiscard]] Address with_port(uint16_t port) const;
    [[nodiscard]] Address with_family(uint16_t family) const;

    [[nodiscard]] uint16_t family() const { return storage_.ss_family; }
    [[nodiscard]] uint16_t port() const;
    // The size of the family's sockaddr, or 0 for a family that the ABI does not know.
    [[nodiscard]] uint16_t size() const;
    // The IP address or GID alone; empty for other families.
    [[nodiscard]] std::string host() const;
    [[nodiscard]] std::string text() const;

    // Fills a command's address field, cutting the address to fit.
    void copy_to(void* field, size_t length) const;

private:
    sockaddr_storage storage_{};
};

// The 16 bytes of a GID, written like an IPv6 address.
std::string gid_text(const void* gid);

} // namespace hawser::ucm
