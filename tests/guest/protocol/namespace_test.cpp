// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A request belongs to the network namespace of the interface on which it arrives.
#include <sched.h>

#include "lib/error.h"
#include "support/dialogue.h"

namespace hawser::peer {
namespace {

class Namespaces : public Dialogue {
protected:
    void expect_served_here() {
        Connection connection(peer);
        request(connection, connection.remote.req(service));
        Connection lookup(peer);
        request(lookup, lookup.remote.sidr_req(ud_service));
        ucm::check(connection.local.destroy().error);
        peer.expect(Kind::rej);
        ucm::check(lookup.local.destroy().error);
        peer.expect(Kind::sidr_rep);
    }

    void expect_refused() {
        peer.send(Exchange(peer).req(service));
        EXPECT_EQ(peer.expect(Kind::rej)[rej::reason], rej::consumer);
        peer.send(Exchange(peer).sidr_req(ud_service));
        EXPECT_EQ(peer.expect(Kind::sidr_rep)[sidr_rep::status], sidr_rep::rejected);
    }

    const ucm::Address here = listener.source();
    const uint64_t ud_service = service_id(ucm::RDMA_PS_UDP, here.port());
};

TEST_F(Namespaces, OneWithTheSameAddressAndPortGetsNoRequestAndNoLookup) {
    ucm::Id ud_listener = ucm::listening(channel, here, ucm::datagrams);
    const std::array successors{ucm::Id(channel), ucm::Id(channel, 1, ucm::RDMA_PS_UDP)};

    ucm::on_own_thread([&] {
        check(unshare(CLONE_NEWNET), "make a network namespace");
        const DummyNetdev twin("twin", {here.host() + "/24"});
        const ucm::Channel foreign;
        const ucm::Address any("0.0.0.0", here.port());
        const std::array rivals{ucm::listening(foreign, any),
                                ucm::listening(foreign, any, ucm::datagrams)};
        EXPECT_EQ(ucm::Id(foreign).bind(here.with_port(0)), ENODEV);

        // Our listeners are older than theirs, then absent, then newer.
        expect_served_here();
        listener = {};
        ud_listener = {};
        expect_refused();
        for (const ucm::Id& id : successors) {
            ucm::check(id.bind(any));
            ucm::check(id.listen());
        }
        expect_served_here();
        EXPECT_FALSE(foreign.readable());
    });
}

} // namespace
} // namespace hawser::peer
