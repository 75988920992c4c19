// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "isolation/hosts.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/if_packet.h>

#include <atomic>

#include "lib/address.h"
#include "lib/command.h"
#include "lib/peer/frame.h"

namespace hawser::isolation {
namespace {

const std::string near_link = "near";
const std::string far_link = "far";
constexpr peer::Mac near_mac = {2, 0, 0, 0, 0, 1};
constexpr peer::Mac far_mac = {2, 0, 0, 0, 0, 2};
// No interface has this address, so only the relay takes what is sent to it.
constexpr peer::Mac relay_mac = {2, 0, 0, 0, 0, 3};

std::string text_of(const peer::Mac& mac) {
    return fmt::format("{:02x}", fmt::join(mac, ":"));
}

// Traffic takes the link only if its source is bound. A static neighbour keeps ARP out of the
// times.
void set_up_end(const std::string& link, const std::string& ip, const std::string& other_ip,
                const peer::Mac& other_mac) {
    write_file("/proc/sys/net/ipv4/conf/" + link + "/accept_local", "1");
    add_address(link, ip + "/24");
    set_link_up(link);
    check_command(
        {"ip", "neighbour", "replace", other_ip, "lladdr", text_of(other_mac), "dev", link});
}

sockaddr_ll packets_of(const std::string& link) {
    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_protocol = htons(ETH_P_IP);
    address.sll_ifindex = static_cast<int>(if_nametoindex(link.c_str()));
    return address;
}

// Gets the frames for the relay, but for a storm's messages of one kind. So those cost no time.
Fd open_sieve(peer::Kind silenced) {
    constexpr uint32_t mad_start = ETH_HLEN + 48; // After IP, UDP, BTH and DETH.
    const peer::Field qpn = silenced == peer::Kind::req   ? peer::req::qpn
                            : silenced == peer::Kind::rep ? peer::rep::qpn
                                                          : peer::dreq::remote_qpn;
    const auto offset = [](peer::Field field) {
        return static_cast<uint32_t>(mad_start + field.first_bit / 8);
    };
    sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, ETH_ALEN - 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, relay_mac.back(), 0, 4),
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offset(peer::header::attribute)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(silenced), 0, 3),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offset(qpn)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, storm_qps, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, ETH_FRAME_LEN),
    };
    const sock_fprog program = {std::size(code), code};
    const int room = 4 << 20;
    const sockaddr_ll from = packets_of(far_link);

    Fd sieve(check(socket(AF_PACKET, SOCK_RAW, 0), "socket"));
    check(setsockopt(sieve.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)),
          "attach a filter");
    check(setsockopt(sieve.get(), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)),
          "widen a socket");
    check(bind(sieve.get(), reinterpret_cast<const sockaddr*>(&from), sizeof(from)), "bind");
    return sieve;
}

[[noreturn]] void relay(const Fd& sieve) {
    const sockaddr_ll to = packets_of(near_link);
    for (std::array<uint8_t, ETH_FRAME_LEN> frame{};;) {
        const auto length = check(recv(sieve.get(), frame.data(), frame.size(), 0), "recv");
        std::ranges::copy(far_mac, frame.begin());
        check(sendto(sieve.get(), frame.data(), static_cast<size_t>(length), 0,
                     reinterpret_cast<const sockaddr*>(&to), sizeof(to)),
              "sendto");
    }
}

} // namespace

Hosts::Veth::Veth(bool relayed) {
    load_module("veth");
    check_command({"ip", "link", "add", near_link, "address", text_of(near_mac), "type", "veth",
                   "peer", "name", far_link, "address", text_of(far_mac)});
    set_up_end(near_link, near_ip, far_ip, relayed ? relay_mac : far_mac);
    set_up_end(far_link, far_ip, near_ip, near_mac);
}

Hosts::Veth::~Veth() {
    EXPECT_NO_THROW(delete_link(near_link));
}

Hosts::Hosts(std::optional<peer::Kind> silenced)
    : veth_(silenced.has_value()), near_("rxe_near", near_link), far_("rxe_far", far_link) {
    device_with(Address(near_ip));
    device_with(Address(far_ip));
    if (silenced) {
        const Shared<std::atomic<bool>> listening;
        relay_.emplace("relay", [&] {
            const Fd sieve = open_sieve(*silenced);
            *listening = true;
            relay(sieve);
        });
        await("the relay", [&] { return relay_->running() && *listening; });
    }
}

uint64_t Hosts::sent(peer::Kind kind) const {
    return std::stoull(read_file("/sys/class/infiniband/" + near_.name() + "/ports/1/cm_tx_msgs/" +
                                 peer::name(kind)));
}

} // namespace hawser::isolation
