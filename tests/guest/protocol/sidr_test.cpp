// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Service id resolution, which UD ids use in place of a connection.
#include "support/dialogue.h"

namespace hawser::peer {
namespace {

class Sidr : public Dialogue {
protected:
    // The kernel's answer to one of the peer's requests.
    static Message answer(const Exchange& remote, uint64_t asked, sidr_rep::Status status) {
        return Message(Kind::sidr_rep)
            .with(header::transaction, remote.transaction)
            .with(local_id, remote.id)
            .with(sidr_rep::service, asked)
            .with(sidr_rep::status, status);
    }

    Message look_up(Connection& connection, std::string_view data = {}) {
        connection.local = ucm::routed(channel, ucm::Address(peer.ip(), peer_port), ucm::datagrams);
        ucm::check(connection.local.connect(ucm::conn_param(0, data)));
        return connection.remote.learn(peer.expect(Kind::sidr_req));
    }

    const ucm::Id ud_listener = ucm::listening(channel, listener.source(), ucm::datagrams);
    const uint64_t ud_service = service_id(ucm::RDMA_PS_UDP, listener.source().port());
};

TEST_F(Sidr, TheServersSide) {
    Connection connection(peer);
    const Message req = connection.remote.sidr_req(ud_service, "where");
    EXPECT_EQ(request(connection, req).ud_data(), ucm::padded("where", 180));
    peer.send(req);
    EXPECT_TRUE(silence());

    ucm::check(connection.local.accept(ucm::conn_param(0x123456, "here"), 1, {0x0a0b0c, 88}));
    const Message rep = peer.expect(Kind::sidr_rep);
    EXPECT_EQ(rep, answer(connection.remote, ud_service, sidr_rep::success)
                       .with(header::modifier, 88)
                       .with(sidr_rep::vendor_high, deviates("sidr-vendor-id") ? 0x0a0b : 0x0b)
                       .with(sidr_rep::vendor_low, 0x0c)
                       .with(sidr_rep::qpn, 0x123456)
                       .with(sidr_rep::qkey, ucm::udp_qkey)
                       .with(sidr_rep::data, "here"));
    ucm::check(connection.local.destroy().error);

    // The answer may have changed since, so a copy is a new request.
    request(connection, req);
    EXPECT_TRUE(silence());
}

TEST_F(Sidr, TheServersRefusals) {
    Connection rejected(peer);
    request(rejected, rejected.remote.sidr_req(ud_service));
    ucm::check(rejected.local.reject("no"));
    EXPECT_EQ(peer.expect(Kind::sidr_rep),
              answer(rejected.remote, ud_service, sidr_rep::rejected).with(sidr_rep::data, "no"));

    Connection destroyed(peer);
    request(destroyed, destroyed.remote.sidr_req(ud_service));
    ucm::check(destroyed.local.destroy().error);
    EXPECT_EQ(peer.expect(Kind::sidr_rep),
              answer(destroyed.remote, ud_service, sidr_rep::rejected));

    const Exchange unknown(peer);
    peer.send(unknown.sidr_req(ud_service + 1));
    EXPECT_EQ(peer.expect(Kind::sidr_rep), answer(unknown, ud_service + 1, sidr_rep::unsupported));

    const Exchange connected(peer);
    peer.send(connected.sidr_req(service));
    EXPECT_EQ(peer.expect(Kind::sidr_rep), answer(connected, service, sidr_rep::rejected));
    EXPECT_TRUE(silence());
}

TEST_F(Sidr, AFullBacklogRefusesALookup) {
    const ucm::Id small =
        ucm::bound(channel, listener.source().with_port(ucm::fresh_port()), ucm::datagrams);
    ucm::check(small.listen(1));
    const uint64_t small_service = service_id(ucm::RDMA_PS_UDP, small.source().port());
    peer.send(Exchange(peer).sidr_req(small_service));
    settle();
    const Exchange second(peer);
    peer.send(second.sidr_req(small_service));
    EXPECT_EQ(peer.expect(Kind::sidr_rep), answer(second, small_service, sidr_rep::rejected));
}

TEST_F(Sidr, TheClientsSide) {
    Connection connection(peer);
    auto& [remote, local] = connection;
    const Message req = look_up(connection, "where");
    const std::string addresses =
        ip_header(peer.host().ip, local.source().port(), peer.endpoint().ip);
    EXPECT_EQ(req, remote.from_kernel(Kind::sidr_req)
                       .with(remote_id, 0)
                       .with(sidr_req::pkey, 0xffff)
                       .with(sidr_req::service, service_id(ucm::RDMA_PS_UDP, peer_port))
                       .with(sidr_req::data, addresses + "where"));

    const Message rep = remote.sidr_rep(0x5555).with(sidr_rep::data, "here");
    peer.send(rep.with(local_id, remote.kernel_id ^ 0x8000));
    peer.send(remote.rep());
    peer.send(remote.rej(about_req));
    EXPECT_TRUE(silence());

    peer.send(rep);
    const ucm::Event event = expect_event(EventType::established);
    EXPECT_EQ(event.param.ud.qp_num, remote.qpn);
    EXPECT_EQ(event.param.ud.qkey, 0x5555U);
    EXPECT_EQ(event.ud_data(), ucm::padded("here", 136));
    EXPECT_EQ(ucm::gid_text(event.param.ud.ah_attr.grh.dgid), "::ffff:" + peer.ip());
    peer.send(rep);
    ucm::check(local.destroy().error);
    EXPECT_TRUE(silence());
}

TEST_F(Sidr, NoOtherMessageTouchesALookupBeforeOrAfterItsAnswer) {
    Connection connection(peer);
    look_up(connection);
    const Exchange& remote = connection.remote;
    const auto send_the_others = [&](bool answered) {
        for (const Message& message : {remote.rep(), remote.mra(about_req)}) {
            peer.send(message);
            if (answered && deviates("orphan-reply")) {
                peer.expect(Kind::rej);
            }
        }
        for (const Message& message :
             {remote.rej(about_req), remote.rtu(), remote.drep(), remote.message(Kind::lap),
              remote.message(Kind::apr), remote.dreq()}) {
            peer.send(message);
        }
        EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
        EXPECT_TRUE(silence());
    };
    send_the_others(false);
    peer.send(remote.sidr_rep(ucm::udp_qkey));
    expect_event(EventType::established);
    send_the_others(true);
}

TEST_F(Sidr, AnAnswerThatIsOfNoUse) {
    Connection refused(peer);
    look_up(refused);
    peer.send(refused.remote.sidr_rep(0).with(sidr_rep::status, 3));
    EXPECT_EQ(expect_event(EventType::unreachable).code(), 3);

    Connection keyless(peer);
    look_up(keyless);
    peer.send(keyless.remote.sidr_rep(0));
    EXPECT_EQ(expect_event(EventType::addr_error).code(), -EINVAL);
}

TEST_F(Sidr, DestroyWithALookupUnansweredSendsNothing) {
    Connection connection(peer);
    look_up(connection);
    ucm::check(connection.local.destroy().error);
    peer.send(connection.remote.sidr_rep(ucm::udp_qkey));
    EXPECT_TRUE(silence());
}

} // namespace
} // namespace hawser::peer
