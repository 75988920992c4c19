// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Connections that follow closely share a route and neighbour lookup, but never a stale one.
#include <net/route.h>
#include <sys/ioctl.h>

#include "lib/address.h"
#include "lib/error.h"
#include "support/dialogue.h"

namespace hawser::peer {
namespace {

class SharedLookups : public Dialogue {
protected:
    // Only the later rounds are quick enough to find a recent result.
    static constexpr int rounds = 10;

    // Gives the peer another MAC address, and returns that.
    Mac move_peer() {
        moved_.mac.back() ^= 0xff;
        link().set_neighbour(moved_);
        return moved_.mac;
    }

    Mac next_frames_mac() {
        return link().receive(peer.endpoint(), scaled(default_timeout)).value().to.mac;
    }

    // Adds or deletes a route that makes the peer unreachable.
    void change_barrier(unsigned long request) const {
        rtentry route{};
        route.rt_dst = *Address(peer.ip()).get();
        route.rt_flags = RTF_UP | RTF_HOST | RTF_REJECT;
        check(ioctl(control_.get(), request, &route), "change a route");
    }

private:
    Endpoint moved_ = peer.endpoint();
    Fd control_{check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
};

TEST_F(SharedLookups, AnAnswerGoesToTheSendersNewMacAddress) {
    for (int round = 0; round < rounds; ++round) {
        const Mac mac = move_peer();
        peer.send(Exchange(peer).req(service_id(ucm::RDMA_PS_TCP, 1)));
        EXPECT_EQ(next_frames_mac(), mac);
    }
}

TEST_F(SharedLookups, ARequestGoesToThePeersNewMacAddress) {
    for (int round = 0; round < rounds; ++round) {
        const Mac mac = move_peer();
        ucm::Id id = routed_to(peer);
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
        EXPECT_EQ(next_frames_mac(), mac);
        id = {};
        EXPECT_EQ(next_frames_mac(), mac) << "in the REJ";
    }
}

TEST_F(SharedLookups, ARouteThatHasJustGoneIsNotUsed) {
    const ucm::Address destination(peer.ip(), peer_port);
    for (int round = 0; round < rounds; ++round) {
        ucm::resolved(channel, destination);
        change_barrier(SIOCADDRT);
        EXPECT_EQ(ucm::Id(channel).resolve_addr(destination), EHOSTUNREACH);
        change_barrier(SIOCDELRT);
    }
}

} // namespace
} // namespace hawser::peer
