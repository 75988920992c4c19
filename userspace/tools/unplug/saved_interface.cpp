// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/unplug/saved_interface.h"

#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/netdev.h"
#include "lib/netlink.h"
#include "tools/unplug/adapter.h"

namespace hawser::unplug {
namespace {

using Bytes = std::vector<char>;

Bytes copy_of(const nlmsghdr& message) {
    const auto* start = reinterpret_cast<const char*>(&message);
    return {start, start + message.nlmsg_len};
}

const nlmsghdr& message_in(const Bytes& bytes) {
    return *reinterpret_cast<const nlmsghdr*>(bytes.data());
}

template <typename Header> Header& header_of(const nlmsghdr& message) {
    return *static_cast<Header*>(mnl_nlmsg_get_payload(&message));
}

const nlattr* link_attribute(const Bytes& link, uint16_t type) {
    return find_attribute(message_in(link), type, sizeof(ifinfomsg));
}

std::string_view value_of(const nlattr* attribute) {
    if (attribute == nullptr) {
        return {};
    }
    return {static_cast<const char*>(mnl_attr_get_payload(attribute)),
            mnl_attr_get_payload_len(attribute)};
}

const nlattr* link_info(const Bytes& link, uint16_t type) {
    return find_nested(link_attribute(link, IFLA_LINKINFO), type);
}

void copy_attribute(NetlinkRequest& request, const nlattr* attribute) {
    if (attribute != nullptr && !request.add_copy(*attribute)) {
        throw EnvironmentError("an interface has too many settings to be made again");
    }
}

// The kernel reports the flags with a mask of all ones, and refuses a mask with an unknown flag.
void copy_vlan_setting(NetlinkRequest& request, const nlattr* setting) {
    if (mnl_attr_get_type(setting) != IFLA_VLAN_FLAGS) {
        copy_attribute(request, setting);
        return;
    }
    ifla_vlan_flags flags{};
    std::memcpy(&flags, mnl_attr_get_payload(setting), sizeof(flags));
    flags.mask = flags.flags | VLAN_FLAG_REORDER_HDR; // No other is set by default.
    mnl_attr_put(request.message(), IFLA_VLAN_FLAGS, sizeof(flags), &flags);
}

void copy_macvlan_setting(NetlinkRequest& request, const nlattr* setting) {
    const uint16_t type = mnl_attr_get_type(setting);
    if (type == IFLA_MACVLAN_MACADDR_DATA) {
        mnl_attr_put_u32(request.message(), IFLA_MACVLAN_MACADDR_MODE, MACVLAN_MACADDR_SET);
    }
    // The kernel reports these two, and refuses a request that has either.
    if (type != IFLA_MACVLAN_MACADDR_COUNT && type != IFLA_MACVLAN_BC_QUEUE_LEN_USED) {
        copy_attribute(request, setting);
    }
}

Bytes query_link(const std::string& name) {
    NetlinkRequest request(NETLINK_ROUTE, RTM_GETLINK);
    request.add_header<ifinfomsg>();
    mnl_attr_put_strz(request.message(), IFLA_IFNAME, name.c_str());
    Bytes link;
    request.send("find interface " + name, [&](const nlmsghdr& reply) { link = copy_of(reply); });
    return link;
}

template <typename Header, typename Wanted> std::vector<Bytes> dump(uint16_t type, Wanted wanted) {
    NetlinkRequest request(NETLINK_ROUTE, type, NLM_F_DUMP);
    request.add_header<Header>();
    std::vector<Bytes> found;
    request.send("list addresses and routes", [&](const nlmsghdr& reply) {
        if (reply.nlmsg_len <= NetlinkRequest::capacity &&
            wanted(header_of<Header>(reply), reply)) {
            found.push_back(copy_of(reply));
        }
    });
    return found;
}

// Sends a message of a dump back, to make the same thing again unless it exists.
template <typename Adjust> void replay(const Bytes& saved, const std::string& what, Adjust adjust) {
    const nlmsghdr& old = message_in(saved);
    NetlinkRequest request(NETLINK_ROUTE, old.nlmsg_type, NLM_F_CREATE);
    const size_t length = mnl_nlmsg_get_payload_len(&old);
    std::memcpy(mnl_nlmsg_put_extra_header(request.message(), length), mnl_nlmsg_get_payload(&old),
                length);
    adjust(*request.message());
    try {
        request.send(what);
    } catch (const std::system_error& error) {
        if (error.code().value() != EEXIST) {
            throw;
        }
    }
}

std::string port_of(const std::string& interface) {
    const std::string home = home_of("/sys/class/net/" + interface);
    const auto number = try_read_file("/sys/class/net/" + interface + "/dev_port");
    return home.empty() ? "" : home + " " + number.value_or("");
}

} // namespace

SavedInterface::SavedInterface(std::string name)
    : name_(std::move(name)), port_(port_of(name_)), link_(query_link(name_)) {
    if (const nlattr* kind = link_info(link_, IFLA_INFO_KIND)) {
        kind_ = mnl_attr_get_str(kind);
    }

    // What the kernel made by itself, or from a router's advertisement, it makes again.
    const uint32_t index = header_of<ifinfomsg>(message_in(link_)).ifi_index;
    addresses_ = dump<ifaddrmsg>(RTM_GETADDR, [&](const ifaddrmsg& address, const nlmsghdr&) {
        return address.ifa_index == index &&
               (address.ifa_family == AF_INET || (address.ifa_flags & IFA_F_PERMANENT) != 0);
    });
    routes_ = dump<rtmsg>(RTM_GETROUTE, [&](const rtmsg& route, const nlmsghdr& message) {
        const nlattr* out = find_attribute(message, RTA_OIF, sizeof(rtmsg));
        return out != nullptr && mnl_attr_get_u32(out) == index &&
               route.rtm_protocol != RTPROT_KERNEL && route.rtm_protocol != RTPROT_RA &&
               (route.rtm_flags & RTM_F_CLONED) == 0 && // A learnt MTU or redirect.
               find_attribute(message, RTA_NH_ID, sizeof(rtmsg)) == nullptr;
    });
    // A gateway must be reachable before a route can name it.
    std::stable_partition(routes_.begin(), routes_.end(), [](const Bytes& route) {
        return find_attribute(message_in(route), RTA_GATEWAY, sizeof(rtmsg)) == nullptr;
    });
}

std::string SavedInterface::find() const {
    if (if_nametoindex(name_.c_str()) != 0 && port_of(name_) == port_) {
        return name_;
    }
    for (const std::string& other : list_directory("/sys/class/net")) {
        if (!port_.empty() && port_of(other) == port_) {
            return other;
        }
    }
    if (!can_create()) {
        throw EnvironmentError("the interface " + name_ + " is missing");
    }
    create();
    return name_;
}

void SavedInterface::create() const {
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL);
    request.add_header<ifinfomsg>();
    for (const uint16_t type : {IFLA_IFNAME, IFLA_LINK}) {
        copy_attribute(request, link_attribute(link_, type));
    }
    nlattr* info = mnl_attr_nest_start(request.message(), IFLA_LINKINFO);
    mnl_attr_put_strz(request.message(), IFLA_INFO_KIND, kind_.c_str());
    if (const nlattr* saved = link_info(link_, IFLA_INFO_DATA)) {
        nlattr* data = mnl_attr_nest_start(request.message(), IFLA_INFO_DATA);
        for (const nlattr* setting : nested_in(saved)) {
            (kind_ == "vlan" ? copy_vlan_setting : copy_macvlan_setting)(request, setting);
        }
        mnl_attr_nest_end(request.message(), data);
    }
    mnl_attr_nest_end(request.message(), info);
    request.send("create interface " + name_);
}

void SavedInterface::restore_link(const std::string& present_name) const {
    const Bytes present = query_link(present_name);
    for (const uint16_t type : {IFLA_IFNAME, IFLA_ADDRESS, IFLA_MTU}) {
        const std::string_view value = value_of(link_attribute(link_, type));
        // An IPoIB address holds a QP number, which is the driver's to choose.
        if (value == value_of(link_attribute(present, type)) ||
            (type == IFLA_ADDRESS && kind_ == "ipoib")) {
            continue;
        }
        set_link_up(type == IFLA_IFNAME ? present_name : name_, false);
        NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK);
        request.add_header<ifinfomsg>().ifi_index =
            header_of<ifinfomsg>(message_in(present)).ifi_index;
        mnl_attr_put(request.message(), type, value.size(), value.data());
        request.send("restore the settings of " + name_);
    }
}

void SavedInterface::restore() const {
    const unsigned flags = header_of<ifinfomsg>(message_in(link_)).ifi_flags;
    restore_link(find());
    set_link_up(name_, (flags & IFF_UP) != 0);

    const ifinfomsg link = header_of<ifinfomsg>(message_in(query_link(name_)));
    const auto move_address = [&](const nlmsghdr& message) {
        header_of<ifaddrmsg>(message).ifa_index = link.ifi_index;
    };
    const auto move_route = [&](const nlmsghdr& message) {
        header_of<rtmsg>(message).rtm_flags &= RTNH_F_ONLINK;
        std::memcpy(mnl_attr_get_payload(find_attribute(message, RTA_OIF, sizeof(rtmsg))),
                    &link.ifi_index, sizeof(link.ifi_index));
    };
    FirstError trouble;
    for (const Bytes& address : addresses_) {
        trouble.attempt([&] { replay(address, "restore an address of " + name_, move_address); });
    }
    for (const Bytes& route : routes_) {
        trouble.attempt([&] { replay(route, "restore a route over " + name_, move_route); });
    }
    trouble.throw_if_any();
    if ((flags & ~link.ifi_flags & IFF_RUNNING) != 0) {
        throw EnvironmentError(name_ + " has no carrier");
    }
}

} // namespace hawser::unplug
