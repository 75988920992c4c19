// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Network interfaces for software RDMA devices. Failures throw std::system_error.
#pragma once

#include <string>
#include <vector>

namespace hawser {

// Adds "198.51.100.1/24" or "2001:db8::1/64" to any interface. IPv6 skips duplicate detection.
void add_address(const std::string& netdev, const std::string& cidr);

void set_link_up(const std::string& netdev, bool up = true);

void delete_link(const std::string& netdev);

// Adds a bridge that is up.
void add_bridge(const std::string& name);

// Adds a veth pair, whose end `peer` is in the namespace of the descriptor `netns`.
void add_veth(const std::string& name, const std::string& peer, int netns);

// The same, with this end a port of the bridge, and up.
void add_bridge_port(const std::string& bridge, const std::string& port, const std::string& peer,
                     int netns);

// A dummy interface that is up and has the given addresses, for as long as the object lives.
class DummyNetdev {
public:
    DummyNetdev(std::string name, const std::vector<std::string>& cidrs);
    DummyNetdev(const DummyNetdev&) = delete;
    DummyNetdev& operator=(const DummyNetdev&) = delete;
    ~DummyNetdev();

    const std::string& name() const { return name_; }

private:
    void destroy() noexcept;

    std::string name_;
};

} // namespace hawser
