// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/filter.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "lib/address.h"
#include "lib/text.h"
#include "lib/units.h"

namespace hawser::inspect {
namespace {

// The kernel keeps no more of an owner's name.
constexpr size_t name_size = 15;

std::optional<std::array<uint8_t, 16>> host_bytes(const std::string& host) {
    const std::string mapped = host.find(':') == std::string::npos ? "::ffff:" + host : host;
    std::array<uint8_t, 16> bytes{};
    return inet_pton(AF_INET6, mapped.c_str(), bytes.data()) == 1 ? std::optional(bytes)
                                                                  : std::nullopt;
}

std::string underscored(std::string name) {
    std::ranges::replace(name, '-', '_');
    return name;
}

bool is_named(const Owner& owner, const std::string& typed) {
    // modprobe takes a dash for an underscore.
    const std::string name = owner.pid != 0 ? typed : underscored(typed);
    return owner.name == printable(name) || owner.name == printable(name.substr(0, name_size)) ||
           (owner.pid != 0 && name == std::to_string(owner.pid));
}

} // namespace

Network Network::parse(const std::string& text) {
    const size_t slash = text.find('/');
    const Address address(text.substr(0, slash));
    const std::string host = address.host();
    const size_t bits = 8 * address.bytes().size();

    Network network;
    network.bytes_ = host_bytes(host.substr(0, host.find('%'))).value_or(network.bytes_);
    network.bits_ = 8 * network.bytes_.size();
    if (slash != std::string::npos) {
        network.bits_ -= bits - parse_count(text.substr(slash + 1), 0, bits);
    }
    return network;
}

bool Network::contains(const std::string& host) const {
    const auto bytes = host_bytes(host);
    if (!bytes) {
        return false;
    }
    for (size_t bit = 0; bit < bits_; bit += 8) {
        const size_t ignored = 8 - std::min<size_t>(bits_ - bit, 8);
        if (((*bytes)[bit / 8] ^ bytes_[bit / 8]) >> ignored != 0) {
            return false;
        }
    }
    return true;
}

std::string Network::text() const {
    std::array<char, INET6_ADDRSTRLEN> host{};
    inet_ntop(AF_INET6, bytes_.data(), host.data(), host.size());
    return fmt::format("{}/{}", host.data(), bits_);
}

bool Filter::matches(const Subject& subject) const {
    return (!device || printable(*device) == subject.device) &&
           (!network || network->contains(subject.local.host) ||
            network->contains(subject.peer.host)) &&
           (!port || port == subject.local.port || port == subject.peer.port) &&
           (!owner || is_named(subject.owner, *owner));
}

bool Filter::matches_state(const std::string& state) const {
    return states.empty() || states.contains(state);
}

std::vector<std::string> Filter::query() const {
    constexpr size_t device_size = 63;
    std::vector<std::string> terms;
    if (device) {
        terms.push_back("device=" + device->substr(0, device_size));
    }
    if (network) {
        terms.push_back("network=" + network->text());
    }
    if (port) {
        terms.push_back(fmt::format("port={}", *port));
    }
    if (owner) {
        terms.push_back("owner=" + owner->substr(0, name_size));
    }
    if (!states.empty()) {
        terms.push_back("states=" + join({states.begin(), states.end()}, ","));
    }
    return terms;
}

std::string parse_state(std::string_view text) {
    constexpr std::string_view states =
        "LISTEN ESTABLISHED IDLE ADDR_BOUND ADDR_QUERY ADDR_RESOLVED ROUTE_QUERY ROUTE_RESOLVED "
        "CONNECT DISCONNECT REQ_SENT REQ_RCVD MRA_REQ_SENT MRA_REQ_RCVD REP_SENT REP_RCVD "
        "MRA_REP_SENT MRA_REP_RCVD DREQ_SENT DREQ_RCVD TIMEWAIT SIDR_REQ_SENT SIDR_REQ_RCVD "
        "LAP_IDLE LAP_SENT LAP_RCVD MRA_LAP_SENT MRA_LAP_RCVD CLOSING DEAD DEVICE_REMOVAL "
        "DESTROYING ADDRINFO_QUERY ADDRINFO_RESOLVED";
    constexpr std::pair<const char*, const char*> aliases[] = {
        {"LISTENING", "LISTEN"}, {"ESTAB", "ESTABLISHED"}, {"TIME_WAIT", "TIMEWAIT"}};

    const std::string name = underscored(std::string(trim(text)));
    for (const auto& [alias, state] : aliases) {
        if (strcasecmp(alias, name.c_str()) == 0) {
            return state;
        }
    }
    for (const std::string& state : split(states, ' ')) {
        if (strcasecmp(state.c_str(), name.c_str()) == 0) {
            return state;
        }
    }
    throw std::invalid_argument(
        fmt::format("'{}' is not a state such as listen or established", text));
}

} // namespace hawser::inspect
