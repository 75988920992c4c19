// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Hosts on the software subnet: network namespaces with an interface of the kernel's own IPoIB.
#pragma once

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "lib/address.h"
#include "lib/command.h"
#include "lib/error.h"
#include "lib/netlink.h"
#include "lib/netns.h"
#include "lib/text.h"
#include "support/subnet.h"

namespace hawser::ucm {

// A network namespace with one interface, a child of the port's, that is up and has one address.
class Host {
public:
    Host(const softib::Port& port, std::string ip) : ip_(std::move(ip)) {
        const bool v6 = ip_.find(':') != std::string::npos;
        inside([&] {
            // IPv6 talks of its own accord, which would disturb the fabric's counters.
            write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", v6 ? "0" : "1");
            write_file("/proc/sys/net/ipv6/conf/default/accept_dad", "0");
        });
        add_interface(parent_index(port));
        inside([&] {
            set_link_up(netdev_);
            await_carrier();
            add_address(netdev_, ip_ + (v6 ? "/64" : "/24"));
        });
    }

    Address address(uint16_t port = 0) const { return Address(ip_, port); }

    // Sockets and ids stay in the namespace in which they were made.
    void inside(const std::function<void()>& function) const {
        const InNetns there(namespace_);
        function();
    }

    Id id(const Channel& channel, Transport transport = {}) const {
        Id made;
        inside([&] { made = Id(channel, 1, transport.port_space, transport.qp_type); });
        return made;
    }

    // Non-blocking, and bound to the interface and the port.
    Fd udp_socket(uint16_t port = 0) const {
        Fd made;
        inside([&] { made = open_socket(); });
        const hawser::Address any("0.0.0.0", port);
        const int on = 1;
        hawser::check(
            setsockopt(made.get(), SOL_SOCKET, SO_BINDTODEVICE, netdev_.c_str(), netdev_.size()),
            "SO_BINDTODEVICE");
        hawser::check(setsockopt(made.get(), SOL_SOCKET, SO_BROADCAST, &on, sizeof(on)),
                      "SO_BROADCAST");
        hawser::check(::bind(made.get(), any.get(), any.size()), "bind a socket");
        return made;
    }

private:
    static Fd open_socket() {
        return Fd(
            hawser::check(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
    }

    static uint32_t parent_index(const softib::Port& port) {
        // An interface's hardware address ends with its port's GID.
        std::string gid;
        for (const uint8_t byte : port.raw_gid()) {
            constexpr std::string_view digits = "0123456789abcdef";
            gid += {':', digits[byte / 16], digits[byte % 16]};
        }
        for (const std::string& name : list_directory("/sys/class/net")) {
            const auto address = try_read_file("/sys/class/net/" + name + "/address");
            if (address && trim(*address).ends_with(gid)) {
                return if_nametoindex(name.c_str());
            }
        }
        throw std::runtime_error("IPoIB has no interface on " + port.device);
    }

    void add_interface(uint32_t parent) const {
        NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL);
        request.add_header<ifinfomsg>();
        mnl_attr_put_strz(request.message(), IFLA_IFNAME, netdev_.c_str());
        mnl_attr_put_u32(request.message(), IFLA_LINK, parent);
        mnl_attr_put_u32(request.message(), IFLA_NET_NS_FD, namespace_.fd());
        nlattr* info = mnl_attr_nest_start(request.message(), IFLA_LINKINFO);
        mnl_attr_put_strz(request.message(), IFLA_INFO_KIND, "ipoib");
        mnl_attr_nest_end(request.message(), info);
        request.send("create an IPoIB interface");
    }

    // IPoIB has a carrier once the SA has admitted it to the broadcast group.
    void await_carrier() const {
        const Fd probe = open_socket();
        ifreq request{};
        std::ranges::copy(netdev_, request.ifr_name);
        const bool running = wait_until([&] {
            hawser::check(ioctl(probe.get(), SIOCGIFFLAGS, &request), "SIOCGIFFLAGS");
            return (request.ifr_flags & IFF_RUNNING) != 0;
        });
        if (!running) {
            throw std::runtime_error("the IPoIB interface has no carrier");
        }
    }

    // IPoIB's debugfs files need names that are unique across namespaces.
    static inline int hosts_made_ = 0;

    std::string netdev_ = "host" + std::to_string(++hosts_made_);
    std::string ip_;
    Netns namespace_;
};

inline void send_datagram(const Fd& socket, const hawser::Address& to, std::string_view text) {
    hawser::check(sendto(socket.get(), text.data(), text.size(), 0, to.get(), to.size()), "sendto");
}

inline std::string receive_datagram(const Fd& socket) {
    if (!wait_readable(socket.get(), scaled(default_timeout))) {
        throw std::runtime_error("no datagram came");
    }
    std::string text(2048, '\0');
    text.resize(hawser::check(recv(socket.get(), text.data(), text.size(), 0), "recv"));
    return text;
}

class IpoibSubnet : public Subnet {
public:
    static void SetUpTestSuite() { load_module("ib_ipoib"); }
    static void TearDownTestSuite() {
        EXPECT_EQ(syscall(SYS_delete_module, "ib_ipoib", O_NONBLOCK), 0) << "errno " << errno;
    }

protected:
    // Broadcast, all IPv4 hosts, and all IPv6 nodes, which Linux joins even with IPv6 off.
    static constexpr int64_t groups_of_a_host = 3;
};

} // namespace hawser::ucm
