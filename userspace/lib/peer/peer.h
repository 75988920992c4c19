// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A remote connection manager that does only what it is told to.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "lib/peer/link.h"
#include "lib/peer/message.h"
#include "lib/wait.h"

namespace hawser::peer {

// One address on a Link, which must outlive it.
class Peer {
public:
    Peer(Link& link, std::string ip);
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    ~Peer();

    const std::string& ip() const { return ip_; }
    const Endpoint& endpoint() const { return endpoint_; }
    const Endpoint& host() const { return link_.host(); }
    uint64_t guid() const;

    // Sends the message, or only its first `length` bytes.
    void send(const Message& message, size_t length = mad_size) const;

    // The next message, or nothing once the timeout has passed. Throws std::runtime_error if it is
    // misaddressed or has the wrong size.
    std::optional<Message> receive(std::chrono::milliseconds timeout);

    // The next message. Throws std::runtime_error if it is of another kind, or if none comes
    // within scaled(timeout).
    Message expect(Kind kind, std::chrono::milliseconds timeout = default_timeout);

    // The IP traffic class of the last message received.
    uint8_t traffic_class() const { return traffic_class_; }

private:
    Link& link_;
    std::string ip_;
    Endpoint endpoint_;
    uint8_t traffic_class_ = 0;
};

} // namespace hawser::peer
