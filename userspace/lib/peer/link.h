// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A RoCE device whose network is this process.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lib/device.h"
#include "lib/fd.h"
#include "lib/peer/frame.h"

namespace hawser::peer {

// The kind of device on a Link.
struct Adapter {
    // Adds one on an interface. Empty for rxe.
    std::function<std::unique_ptr<RemovableDevice>(const std::string& name,
                                                   const std::string& netdev)>
        add;
    Roce version = Roce::v2;
};

// A device on a TAP interface. Nothing sent on it leaves the machine. Failures throw
// std::system_error.
class Link {
public:
    // `ip` becomes the interface's address, in a /24.
    Link(const std::string& device, const std::string& netdev, const std::string& ip);

    // For the links that are made from now on.
    static void use(Adapter adapter);

    // The kernel's end.
    const Endpoint& host() const { return host_; }
    RemovableDevice& device() { return *device_; }
    const std::string& netdev() const { return netdev_; }

    // Makes an address of the subnet a permanent neighbour, and keeps what is sent to it.
    Endpoint attach(const std::string& ip);
    // Sends to its address go to this MAC address from now on.
    void set_neighbour(const Endpoint& endpoint) const;
    void detach(const Endpoint& endpoint);

    void send(const Datagram& datagram) const;

    // The next datagram for an attached endpoint, or nothing once the timeout has passed.
    std::optional<Datagram> receive(const Endpoint& endpoint, std::chrono::milliseconds timeout);

    // For a caller with an event loop of its own: readable when read() has a frame.
    int fd() const { return tap_.get(); }
    // Waits for one frame, for any endpoint. Nothing if it is not RoCE.
    std::optional<Datagram> read();

private:
    void read_frame();

    Endpoint host_;
    std::string netdev_;
    Roce version_;
    Fd tap_;
    std::unique_ptr<RemovableDevice> device_;
    std::map<Ipv4, std::deque<Datagram>> inboxes_;
};

} // namespace hawser::peer
