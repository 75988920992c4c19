// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/peer/link.h"

#include <fcntl.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <fmt/format.h>
#include <linux/if_tun.h>

#include <algorithm>
#include <cstring>

#include "lib/address.h"
#include "lib/command.h"
#include "lib/error.h"
#include "lib/netdev.h"

namespace hawser::peer {
namespace {

// The MAC address is a locally administered one that ends in the IP address.
Endpoint endpoint_at(const std::string& text) {
    const Ipv4 ip = parse_ipv4(text);
    return {{2, 0, ip[0], ip[1], ip[2], ip[3]}, ip};
}

sockaddr hardware_address(const Mac& mac) {
    sockaddr address{};
    address.sa_family = ARPHRD_ETHER;
    std::memcpy(address.sa_data, mac.data(), mac.size());
    return address;
}

Fd open_tap(const std::string& netdev, const std::string& ip) {
    load_module("tun");
    Fd tap = Fd::open("/dev/net/tun", O_RDWR);
    ifreq request{};
    netdev.copy(request.ifr_name, sizeof(request.ifr_name) - 1);
    request.ifr_flags = static_cast<short>(IFF_TAP | IFF_NO_PI | IFF_TUN_EXCL);
    check(ioctl(tap.get(), TUNSETIFF, &request), "create " + netdev);
    request.ifr_hwaddr = hardware_address(endpoint_at(ip).mac);
    check(ioctl(tap.get(), SIOCSIFHWADDR, &request), "set the MAC address of " + netdev);
    add_address(netdev, ip + "/24");
    set_link_up(netdev);
    return tap;
}

Adapter& chosen_adapter() {
    static Adapter adapter;
    return adapter;
}

std::unique_ptr<RemovableDevice> add_device(const std::string& name, const std::string& netdev) {
    const auto& add = chosen_adapter().add;
    return add ? add(name, netdev) : std::make_unique<SoftDevice>(name, netdev);
}

} // namespace

Link::Link(const std::string& device, const std::string& netdev, const std::string& ip)
    : host_(endpoint_at(ip)), netdev_(netdev), version_(chosen_adapter().version),
      tap_(open_tap(netdev, ip)), device_(add_device(device, netdev)) {}

void Link::use(Adapter adapter) {
    chosen_adapter() = std::move(adapter);
}

Endpoint Link::attach(const std::string& ip) {
    const Endpoint endpoint = endpoint_at(ip);
    set_neighbour(endpoint);
    inboxes_[endpoint.ip].clear();
    return endpoint;
}

void Link::set_neighbour(const Endpoint& endpoint) const {
    const std::string ip = fmt::format("{}", fmt::join(endpoint.ip, "."));
    arpreq entry{};
    entry.arp_pa = *Address(ip).get();
    entry.arp_ha = hardware_address(endpoint.mac);
    entry.arp_flags = ATF_COM | ATF_PERM;
    netdev_.copy(entry.arp_dev, sizeof(entry.arp_dev) - 1);
    const Fd control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
    check(ioctl(control.get(), SIOCSARP, &entry), "add the neighbour " + ip);
}

void Link::detach(const Endpoint& endpoint) {
    inboxes_.erase(endpoint.ip);
}

void Link::send(const Datagram& datagram) const {
    const auto frame = encode_frame(datagram, version_);
    check(write(tap_.get(), frame.data(), frame.size()), "write a frame");
}

std::optional<Datagram> Link::receive(const Endpoint& endpoint, std::chrono::milliseconds timeout) {
    using std::chrono::milliseconds;
    using Clock = std::chrono::steady_clock;

    const auto deadline = Clock::now() + timeout;
    auto& inbox = inboxes_.at(endpoint.ip);
    while (inbox.empty()) {
        const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
        if (!wait_readable(tap_.get(), std::max(left, milliseconds(0)))) {
            return std::nullopt;
        }
        read_frame();
    }
    Datagram datagram = std::move(inbox.front());
    inbox.pop_front();
    return datagram;
}

std::optional<Datagram> Link::read() {
    std::array<uint8_t, 2048> frame{};
    const auto length = check(::read(tap_.get(), frame.data(), frame.size()), "read a frame");
    return decode_frame(std::span(frame).first(static_cast<size_t>(length)), version_);
}

void Link::read_frame() {
    auto datagram = read();
    if (!datagram) {
        return;
    }
    if (const auto inbox = inboxes_.find(datagram->to.ip); inbox != inboxes_.end()) {
        inbox->second.push_back(std::move(*datagram));
    }
}

} // namespace hawser::peer
