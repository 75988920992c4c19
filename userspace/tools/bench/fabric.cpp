// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/fabric.h"

#include <fmt/core.h>

#include "lib/error.h"
#include "tools/bench/alarm.h"
#include "tools/bench/ends.h"

namespace hawser::bench {
namespace {

constexpr const char* bridge_name = "fabric";
constexpr unsigned star_size = 64;

// Linux has room for 1,024 neighbours, in all namespaces together.
constexpr unsigned mesh_size = 16;

bool has_roce_socket() {
    constexpr std::string_view port_4791 = ":12B7 ";
    return read_file("/proc/thread-self/net/udp").find(port_4791) != std::string::npos;
}

} // namespace

Host::Host(const Netns& netns, const Netns& bridge, unsigned number)
    : netns_(netns), address_(fmt::format("203.0.113.{}", number), first_port) {
    const std::string name = fmt::format("hawser-host{}", number);
    {
        const InNetns there(bridge);
        add_bridge_port(bridge_name, fmt::format("port{}", number), name, netns.fd());
    }
    const InNetns here(netns);
    set_link_up(name);
    add_address(name, address_.host() + "/24");
    device_.emplace(name, name);
    if (!has_roce_socket()) {
        throw EnvironmentError("workloads with many hosts need an rxe that works in network "
                               "namespaces, which came with Linux 7.1");
    }
}

Fabric::Fabric(Shape shape) : shape_(shape) {
    while (servers_.size() < (shape == Shape::mesh ? mesh_size : 1)) {
        add_namespace();
        servers_.push_back(add_host());
    }
    if (shape == Shape::mesh) {
        clients_ = servers_;
    } else {
        add_namespace();
        while (clients_.size() < star_size) {
            clients_.push_back(add_host());
        }
    }
    add_host();
}

void Fabric::add_namespace() {
    const InNetns there(namespaces_.emplace_back());
    // Each interface is to stand for a host of its own.
    write_file("/proc/sys/net/ipv4/conf/all/arp_ignore", "1");
    write_file("/proc/sys/net/ipv4/conf/all/arp_announce", "2");
    write_file("/proc/sys/net/ipv4/conf/all/rp_filter", "0");
    write_file("/proc/sys/net/ipv4/conf/default/rp_filter", "0");
    // IPv6 would flood the bridge with solicitations while the clock runs.
    if (path_exists("/proc/sys/net/ipv6")) {
        write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    }
    set_link_up("lo");
    if (namespaces_.size() == 1) {
        add_bridge(bridge_name);
    }
}

// In the newest namespace.
const Host* Fabric::add_host() {
    check_interrupt();
    return &hosts_.emplace_back(namespaces_.back(), namespaces_.front(), hosts_.size() + 1);
}

std::vector<std::string> Fabric::devices() const {
    std::vector<std::string> names;
    names.reserve(hosts_.size());
    for (const Host& host : hosts_) {
        names.push_back(host.device());
    }
    return names;
}

} // namespace hawser::bench
