// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A network interface's settings, kept so that they can be put back after it has gone and returned.
#pragma once

#include <string>
#include <vector>

namespace hawser::unplug {

// Has its name, link address, MTU, state, IP addresses and routes. Failures throw.
class SavedInterface {
public:
    explicit SavedInterface(std::string name);

    const std::string& name() const { return name_; }

    // Whether restore() can make the interface anew.
    bool can_create() const { return kind_ == "dummy" || kind_ == "vlan" || kind_ == "macvlan"; }

    // Changes only what differs. Throws while the interface is missing or has no carrier yet.
    void restore() const;

private:
    using Message = std::vector<char>; // As the kernel sent it.

    std::string find() const;
    void create() const;
    void restore_link(const std::string& present_name) const;

    std::string name_;
    std::string kind_;
    std::string port_; // Which port of which device, for an interface that returns by another name.
    Message link_;
    std::vector<Message> addresses_;
    std::vector<Message> routes_;
};

} // namespace hawser::unplug
