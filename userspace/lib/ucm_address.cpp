// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/ucm_address.h"

#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/ib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace hawser::ucm {
namespace {

template <typename Sockaddr> Sockaddr view(const sockaddr_storage& storage) {
    Sockaddr address{};
    std::memcpy(&address, &storage, sizeof(address));
    return address;
}

std::string format_ip(int family, const void* bytes) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(family, bytes, text.data(), text.size());
}

} // namespace

Address::Address(const std::string& ip, uint16_t port, uint32_t scope) {
    sockaddr_in v4{};
    sockaddr_in6 v6{};
    if (inet_pton(AF_INET, ip.c_str(), &v4.sin_addr) == 1) {
        v4.sin_family = AF_INET;
        v4.sin_port = htons(port);
        std::memcpy(&storage_, &v4, sizeof(v4));
    } else if (inet_pton(AF_INET6, ip.c_str(), &v6.sin6_addr) == 1) {
        v6.sin6_family = AF_INET6;
        v6.sin6_port = htons(port);
        v6.sin6_scope_id = scope;
        std::memcpy(&storage_, &v6, sizeof(v6));
    } else {
        throw std::invalid_argument("not an IP address: " + ip);
    }
}

Address Address::ib(const std::string& gid, uint16_t port_space, uint16_t port) {
    sockaddr_ib address{};
    if (inet_pton(AF_INET6, gid.c_str(), &address.sib_addr) != 1) {
        throw std::invalid_argument("not a GID: " + gid);
    }
    address.sib_family = AF_IB;
    address.sib_pkey = 0xffff;
    address.sib_sid = htobe64(uint64_t{port_space} << 16 | port);
    address.sib_sid_mask = ~uint64_t{0};
    return from_bytes(&address, sizeof(address));
}

Address Address::from_bytes(const void* bytes, size_t length) {
    Address address;
    std::memcpy(&address.storage_, bytes, std::min(length, sizeof(address.storage_)));
    return address;
}

Address Address::with_port(uint16_t port) const {
    if (family() == AF_IB) {
        auto address = view<sockaddr_ib>(storage_);
        address.sib_sid = htobe64((be64toh(address.sib_sid) & ~uint64_t{0xffff}) | port);
        return from_bytes(&address, sizeof(address));
    }
    // Both IP families keep the port at the same offset.
    auto address = view<sockaddr_in6>(storage_);
    address.sin6_port = htons(port);
    return from_bytes(&address, sizeof(address));
}

Address Address::with_family(uint16_t family) const {
    Address address = *this;
    address.storage_.ss_family = family;
    return address;
}

uint16_t Address::port() const {
    if (family() == AF_IB) {
        return static_cast<uint16_t>(be64toh(view<sockaddr_ib>(storage_).sib_sid));
    }
    return ntohs(view<sockaddr_in>(storage_).sin_port);
}

uint16_t Address::size() const {
    switch (family()) {
    case AF_INET:
        return sizeof(sockaddr_in);
    case AF_INET6:
        return sizeof(sockaddr_in6);
    case AF_IB:
        return sizeof(sockaddr_ib);
    default:
        return 0;
    }
}

std::string Address::host() const {
    const auto v4 = view<sockaddr_in>(storage_);
    const auto v6 = view<sockaddr_in6>(storage_);
    const auto native = view<sockaddr_ib>(storage_);
    switch (family()) {
    case AF_INET:
        return format_ip(AF_INET, &v4.sin_addr);
    case AF_INET6:
        return format_ip(AF_INET6, &v6.sin6_addr);
    case AF_IB:
        return format_ip(AF_INET6, &native.sib_addr);
    default:
        return "";
    }
}

std::string Address::text() const {
    const std::string suffix = ":" + std::to_string(port());
    switch (family()) {
    case AF_INET:
        return host() + suffix;
    case AF_INET6:
        return "[" + host() + "]" + suffix;
    case AF_IB:
        return "ib[" + host() + "]" + suffix;
    default:
        return "family " + std::to_string(family());
    }
}

void Address::copy_to(void* field, size_t length) const {
    std::memcpy(field, &storage_, std::min(length, sizeof(storage_)));
}

std::string gid_text(const void* gid) {
    return format_ip(AF_INET6, gid);
}

} // namespace hawser::ucm
