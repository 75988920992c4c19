// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/netdev.h"

#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include <charconv>
#include <cstdio>

#include "lib/address.h"
#include "lib/command.h"
#include "lib/error.h"
#include "lib/netlink.h"

namespace hawser {
namespace {

int index_of(const std::string& netdev) {
    const unsigned index = if_nametoindex(netdev.c_str());
    if (index == 0) {
        throw_errno("find interface " + netdev, ENODEV);
    }
    return static_cast<int>(index);
}

uint8_t prefix_length(const std::string& cidr) {
    const size_t slash = cidr.find('/');
    const char* end = cidr.data() + cidr.size();
    uint8_t length = 0;
    if (slash != std::string::npos) {
        const auto [stop, error] = std::from_chars(cidr.data() + slash + 1, end, length);
        if (error == std::errc() && stop == end) {
            return length;
        }
    }
    throw std::invalid_argument("not an address with a prefix length: " + cidr);
}

// Creates an interface that is up. `describe` adds what is particular to its kind.
void add_link(const std::string& name, const char* kind,
              const std::function<void(NetlinkRequest&)>& describe = {}) {
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL);
    auto& header = request.add_header<ifinfomsg>();
    header.ifi_change = header.ifi_flags = IFF_UP;
    mnl_attr_put_strz(request.message(), IFLA_IFNAME, name.c_str());
    nlattr* info = mnl_attr_nest_start(request.message(), IFLA_LINKINFO);
    mnl_attr_put_strz(request.message(), IFLA_INFO_KIND, kind);
    if (describe) {
        nlattr* data = mnl_attr_nest_start(request.message(), IFLA_INFO_DATA);
        describe(request);
        mnl_attr_nest_end(request.message(), data);
    }
    mnl_attr_nest_end(request.message(), info);
    request.send("create interface " + name);
}

} // namespace

void add_address(const std::string& netdev, const std::string& cidr) {
    const Address address(cidr.substr(0, cidr.find('/')));
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL);
    auto& header = request.add_header<ifaddrmsg>();
    header.ifa_family = address.family();
    header.ifa_prefixlen = prefix_length(cidr);
    header.ifa_flags = address.family() == AF_INET6 ? IFA_F_NODAD : 0;
    header.ifa_index = index_of(netdev);
    mnl_attr_put(request.message(), IFA_LOCAL, address.bytes().size(), address.bytes().data());
    request.send("add " + cidr + " to " + netdev);
}

void set_link_up(const std::string& netdev, bool up) {
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK);
    auto& header = request.add_header<ifinfomsg>();
    header.ifi_index = index_of(netdev);
    header.ifi_change = IFF_UP;
    header.ifi_flags = up ? IFF_UP : 0;
    request.send("set " + netdev + (up ? " up" : " down"));
}

void delete_link(const std::string& netdev) {
    NetlinkRequest request(NETLINK_ROUTE, RTM_DELLINK);
    request.add_header<ifinfomsg>().ifi_index = index_of(netdev);
    request.send("delete interface " + netdev);
}

void add_bridge(const std::string& name) {
    load_module("bridge");
    add_link(name, "bridge");
}

void add_veth(const std::string& name, const std::string& peer, int netns) {
    load_module("veth");
    add_link(name, "veth", [&](NetlinkRequest& request) {
        nlattr* other_end = mnl_attr_nest_start(request.message(), VETH_INFO_PEER);
        request.add_header<ifinfomsg>();
        mnl_attr_put_strz(request.message(), IFLA_IFNAME, peer.c_str());
        mnl_attr_put_u32(request.message(), IFLA_NET_NS_FD, netns);
        mnl_attr_nest_end(request.message(), other_end);
    });
}

void add_bridge_port(const std::string& bridge, const std::string& port, const std::string& peer,
                     int netns) {
    add_veth(port, peer, netns);
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK);
    request.add_header<ifinfomsg>().ifi_index = index_of(port);
    mnl_attr_put_u32(request.message(), IFLA_MASTER, index_of(bridge));
    request.send("add " + port + " to " + bridge);
}

DummyNetdev::DummyNetdev(std::string name, const std::vector<std::string>& cidrs)
    : name_(std::move(name)) {
    if (name_.empty() || name_.size() >= IFNAMSIZ) {
        throw std::invalid_argument("not an interface name: " + name_);
    }
    load_module("dummy");
    add_link(name_, "dummy");
    try {
        for (const std::string& cidr : cidrs) {
            add_address(name_, cidr);
        }
    } catch (...) {
        destroy();
        throw;
    }
}

DummyNetdev::~DummyNetdev() {
    destroy();
}

void DummyNetdev::destroy() noexcept {
    if (if_nametoindex(name_.c_str()) == 0) {
        return;
    }
    try {
        delete_link(name_);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "hawser: %s\n", error.what());
    }
}

} // namespace hawser
