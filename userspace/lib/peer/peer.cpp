// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/peer/peer.h"

#include <sstream>
#include <stdexcept>
#include <utility>

namespace hawser::peer {

Peer::Peer(Link& link, std::string ip)
    : link_(link), ip_(std::move(ip)), endpoint_(link.attach(ip_)) {}

Peer::~Peer() {
    link_.detach(endpoint_);
}

uint64_t Peer::guid() const {
    uint64_t guid = 0;
    for (const uint8_t byte : endpoint_.mac) {
        guid = guid << 8 | byte;
    }
    return guid << 16 | 1;
}

void Peer::send(const Message& message, size_t length) const {
    const auto payload = message.bytes().first(length);
    link_.send({endpoint_, link_.host(), 0, {payload.begin(), payload.end()}});
}

std::optional<Message> Peer::receive(std::chrono::milliseconds timeout) {
    const auto datagram = link_.receive(endpoint_, timeout);
    if (!datagram) {
        return std::nullopt;
    }
    if (datagram->from != link_.host() || datagram->to != endpoint_) {
        throw std::runtime_error("a datagram for " + ip_ + " has a wrong MAC or source address");
    }
    if (datagram->payload.size() != mad_size) {
        throw std::runtime_error("a MAD of " + std::to_string(datagram->payload.size()) + " bytes");
    }
    traffic_class_ = datagram->traffic_class;
    return Message(std::span(datagram->payload).first<mad_size>());
}

Message Peer::expect(Kind kind, std::chrono::milliseconds timeout) {
    const auto message = receive(scaled(timeout));
    if (message && message->kind() == kind) {
        return *message;
    }
    std::ostringstream problem;
    problem << ip_ << " expected " << kind << " and got ";
    if (message) {
        problem << *message;
    } else {
        problem << "nothing";
    }
    throw std::runtime_error(problem.str());
}

} // namespace hawser::peer
