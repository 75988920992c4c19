// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An rxe device whose network is this process.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "lib/device.h"
#include "lib/fd.h"
#include "lib/peer/frame.h"

namespace hawser::peer {

// rxe on a TAP interface. Nothing sent on it leaves the machine. Failures throw std::system_error.
class Link {
public:
    // `ip` becomes the interface's address, in a /24.
    Link(const std::string& device, const std::string& netdev, const std::string& ip);

    // The kernel's end.
    const Endpoint& host() const { return host_; }
    SoftDevice& device() { return device_; }

    // Makes an address of the subnet a permanent neighbour, and keeps what is sent to it.
    Endpoint attach(const std::string& ip);
    // Sends to its address go to this MAC address from now on.
    void set_neighbour(const Endpoint& endpoint) const;
    void detach(const Endpoint& endpoint);

    void send(const Datagram& datagram) const;

    // The next datagram for an attached endpoint, or nothing once the timeout has passed.
    std::optional<Datagram> receive(const Endpoint& endpoint, std::chrono::milliseconds timeout);

int fd() const { return tap_.get(); }
    std::optional<Datagram> read();

private:
    void read_frame();

    Endpoint host_;
    Fd tap_;
    SoftDevice device_;
    std::map<Ipv4, std::deque<Datagram>> inboxes_;
};

} // namespace hawser::peer
