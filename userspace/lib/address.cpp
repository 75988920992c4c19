// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/address.h"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace hawser {

Address::Address(const std::string& host, uint16_t port) {
    if (inet_pton(AF_INET, host.c_str(), &storage_.v4.sin_addr) == 1) {
        storage_.v4.sin_family = AF_INET;
        storage_.v4.sin_port = htons(port);
        return;
    }
    const size_t percent = host.find('%');
    if (inet_pton(AF_INET6, host.substr(0, percent).c_str(), &storage_.v6.sin6_addr) != 1) {
        throw std::invalid_argument("not an IP address: " + host);
    }
    storage_.v6.sin6_family = AF_INET6;
    storage_.v6.sin6_port = htons(port);
    if (percent != std::string::npos) {
        storage_.v6.sin6_scope_id = if_nametoindex(host.substr(percent + 1).c_str());
        if (storage_.v6.sin6_scope_id == 0) {
            throw std::invalid_argument("no such interface: " + host);
        }
    }
}

Address::Address(const sockaddr* address) {
    storage_.any.sa_family = address->sa_family;
    std::memcpy(&storage_, address, size());
}

uint16_t Address::port() const {
    return ntohs(family() == AF_INET ? storage_.v4.sin_port : storage_.v6.sin6_port);
}

Address Address::with_port(uint16_t port) const {
    Address copy = *this;
    (family() == AF_INET ? copy.storage_.v4.sin_port : copy.storage_.v6.sin6_port) = htons(port);
    return copy;
}

std::span<const uint8_t> Address::bytes() const {
    if (family() == AF_INET) {
        return {reinterpret_cast<const uint8_t*>(&storage_.v4.sin_addr), sizeof(in_addr)};
    }
    return storage_.v6.sin6_addr.s6_addr;
}

std::string Address::host() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (inet_ntop(family(), bytes().data(), text.data(), text.size()) == nullptr) {
        return "(family " + std::to_string(family()) + ")";
    }
    return text.data();
}

std::string Address::to_string() const {
    return (family() == AF_INET6 ? "[" + host() + "]" : host()) + ":" + std::to_string(port());
}

socklen_t Address::size() const {
    switch (family()) {
    case AF_INET:
        return sizeof(sockaddr_in);
    case AF_INET6:
        return sizeof(sockaddr_in6);
    default:
        return sizeof(sa_family_t);
    }
}

bool Address::operator==(const Address& other) const {
    const auto mine = bytes();
    return family() == other.family() && port() == other.port() &&
           std::equal(mine.begin(), mine.end(), other.bytes().begin());
}

} // namespace hawser
