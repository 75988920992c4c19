// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Many hosts on one machine. Each is an interface on one bridge, with an rxe device of its own.
#pragma once

#include <deque>

#include "lib/address.h"
#include "lib/device.h"
#include "lib/netns.h"

namespace hawser::bench {

class Host {
public:
    // `bridge` is the namespace of that. `number` is from 1 to 254.
    Host(const Netns& netns, const Netns& bridge, unsigned number);

    const Netns& netns() const { return netns_; }
    const Address& address() const { return address_; }
    const std::string& device() const { return device_->name(); }

private:
    const Netns& netns_;
    Address address_;
    std::optional<SoftDevice> device_;
};

// Hosts that talk to each other must be in different namespaces. Others share one, because each
// namespace gets a copy of each device's 3,000 sysfs files.
class Fabric {
public:
    // `star` has 64 clients of one server, and `mesh` has 16 hosts that are both.
    enum class Shape { star, mesh };

    // Throws EnvironmentError if rxe does not work in namespaces.
    explicit Fabric(Shape shape);

    Shape shape() const { return shape_; }
    const std::vector<const Host*>& servers() const { return servers_; }
    const std::vector<const Host*>& clients() const { return clients_; }

    // One more client of the first server.
    const Host& bystander() const { return hosts_.back(); }

    std::vector<std::string> devices() const;

private:
    void add_namespace();
    const Host* add_host();

    Shape shape_;
    std::deque<Netns> namespaces_; // The first has the bridge.
    std::deque<Host> hosts_;
    std::vector<const Host*> servers_;
    std::vector<const Host*> clients_;
};

} // namespace hawser::bench
