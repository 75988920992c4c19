// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Whole handshakes, with each of the kernel's messages compared byte for byte.
#include "support/dialogue.h"
#include "support/softib_habits.h"

namespace hawser::peer {
namespace {

using Wire = Dialogue;

uint8_t device_ack_delay() {
    return softib::chosen_habit("no_ack_delay") ? 0 : 15;
}

ucm::rdma_ucm_conn_param offer(std::string_view data) {
    auto param = ucm::conn_param(ucm::fresh_qpn(), data);
    param.responder_resources = 3;
    param.initiator_depth = 5;
    param.retry_count = 6;
    param.rnr_retry_count = 4;
    param.flow_control = 1;
    param.srq = 1;
    return param;
}

TEST_F(Wire, ThePassiveSide) {
    Connection connection(peer);
    auto& [remote, local] = connection;
    const ucm::Event event = request(connection, remote.req(service, "knock")
                                                     .with(req::psn, 0xabcdef)
                                                     .with(req::responder_resources, 9)
                                                     .with(req::initiator_depth, 11)
                                                     .with(req::retry_count, 2)
                                                     .with(req::rnr_retry_count, 1)
                                                     .with(req::mtu, 2)
                                                     .with(req::flow_label, 0x12345)
                                                     .with(req::traffic_class, 0x48)
                                                     .with(req::vendor, 0x010203)
                                                     .with(header::modifier, 77));
    EXPECT_EQ(event.data(), ucm::padded("knock", 56));
    EXPECT_EQ(event.param.conn.qp_num, remote.qpn);
    EXPECT_EQ(event.param.conn.responder_resources, 11);
    EXPECT_EQ(event.param.conn.initiator_depth, 9);
    EXPECT_EQ(event.ece.vendor_id, 0x010203U);
    EXPECT_EQ(event.ece.attr_mod, 77U);
    EXPECT_EQ(local.destination().text(), peer.ip() + ":40000");

    const auto rtr = local.qp_attr(ucm::qp_rtr).value();
    const auto rts = local.qp_attr(ucm::qp_rts).value();
    EXPECT_EQ(rtr.path_mtu, 2U);
    EXPECT_EQ(rtr.ah_attr.grh.flow_label, 0x12345U);
    EXPECT_EQ(ucm::gid_text(rtr.ah_attr.grh.dgid), "::ffff:" + peer.ip());
    EXPECT_EQ(rts.sq_psn, 0xabcdefU);
    EXPECT_EQ(rts.retry_cnt, 2);
    EXPECT_EQ(rts.rnr_retry, 1);
    EXPECT_EQ(rts.timeout, Exchange::patient);
    EXPECT_TRUE(silence());

    const auto param = offer("who is there");
    const uint64_t transaction = remote.transaction;
    ucm::check(local.accept(param, passive_uid, {0x0a0b0c, 88}));
    const Message rep = remote.learn(peer.expect(Kind::rep));
    EXPECT_EQ(rep, remote.from_kernel(Kind::rep)
                       .with(header::transaction, transaction)
                       .with(header::modifier, 88)
                       .with(rep::qpn, param.qp_num)
                       .with(rep::psn, rtr.rq_psn & 0xffffff)
                       .with(rep::vendor_high, 0x0a)
                       .with(rep::vendor_middle, 0x0b)
                       .with(rep::vendor_low, 0x0c)
                       .with(rep::responder_resources, 3)
                       .with(rep::initiator_depth, 5)
                       .with(rep::ack_delay, device_ack_delay())
                       .with(rep::flow_control, 1)
                       .with(rep::rnr_retry_count, 4)
                       .with(rep::srq, 1)
                       .with(rep::guid, host_guid())
                       .with(rep::data, "who is there"));
    EXPECT_EQ(peer.traffic_class(), 0x48);

    peer.send(remote.rtu());
    expect_event(EventType::established);
    remote.transaction++;
    peer.send(remote.dreq());
    EXPECT_EQ(expect_event(EventType::disconnected).code(), 0);
    EXPECT_TRUE(silence());
    ucm::check(local.disconnect());
    EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
}

TEST_F(Wire, TheActiveSide) {
    Exchange remote(peer);
    const ucm::Id local = ucm::resolved(channel, ucm::Address(peer.ip(), peer_port));
    ucm::check(local.set_option(ucm::RDMA_OPTION_ID_TOS, uint8_t{0x68}));
    ucm::check(local.set_option(ucm::RDMA_OPTION_ID_ACK_TIMEOUT, uint8_t{23}));
    ucm::check(local.resolve_route());
    expect_event(EventType::route_resolved);
    const auto path = local.query_route().value().ib_route[0];
    const uint32_t psn = local.qp_attr(ucm::qp_rtr).value().rq_psn & 0xffffff;

    const auto param = offer("knock");
    ucm::check(local.connect(param, {0x0a0b0c, 88}));
    const Message req = remote.learn(peer.expect(Kind::req));
    const std::string addresses =
        ip_header(peer.host().ip, local.source().port(), peer.endpoint().ip);
    EXPECT_EQ(req, remote.from_kernel(Kind::req)
                       .with(remote_id, 0)
                       .with(header::modifier, 88)
                       .with(req::vendor, 0x0a0b0c)
                       .with(req::service, service_id(ucm::RDMA_PS_TCP, peer_port))
                       .with(req::guid, host_guid())
                       .with(req::qpn, param.qp_num)
                       .with(req::responder_resources, 3)
                       .with(req::initiator_depth, 5)
                       .with(req::remote_response_timeout, 20)
                       .with(req::local_response_timeout, 20)
                       .with(req::flow_control, 1)
                       .with(req::psn, psn)
                       .with(req::retry_count, 6)
                       .with(req::pkey, 0xffff)
                       .with(req::mtu, 3)
                       .with(req::rnr_retry_count, 4)
                       .with(req::max_retries, 15)
                       .with(req::srq, 1)
                       .with(req::local_lid, 0xffff)
                       .with(req::remote_lid, 0xffff)
                       .with(req::local_gid, gid_of(peer.host().ip))
                       .with(req::remote_gid, gid_of(peer.endpoint().ip))
                       .with(req::flow_label, be32toh(path.flow_label))
                       .with(req::rate, path.rate)
                       .with(req::traffic_class, 0x68)
                       .with(req::hop_limit, 64)
                       .with(req::ack_timeout, 23)
                       .with(req::data, addresses + "knock"));
    EXPECT_EQ(peer.traffic_class(), 0x68);

    peer.send(remote.rep()
                  .with(rep::psn, 0xabcdef)
                  .with(rep::responder_resources, 9)
                  .with(rep::initiator_depth, 11)
                  .with(rep::vendor_high, 1)
                  .with(rep::vendor_middle, 2)
                  .with(rep::vendor_low, 3)
                  .with(rep::data, "who is there"));
    const ucm::Event event = expect_event(EventType::connect_response);
    EXPECT_EQ(event.data(), ucm::padded("who is there", 196));
    EXPECT_EQ(event.param.conn.qp_num, remote.qpn);
    EXPECT_EQ(event.param.conn.responder_resources, 11);
    EXPECT_EQ(event.param.conn.initiator_depth, 9);
    EXPECT_EQ(event.ece.vendor_id, 0x010203U);
    EXPECT_EQ(local.qp_attr(ucm::qp_rts).value().sq_psn, 0xabcdefU);
    EXPECT_TRUE(silence());

    ucm::check(local.establish());
    EXPECT_EQ(peer.expect(Kind::rtu), remote.from_kernel(Kind::rtu));
    ucm::check(local.disconnect());
    const Message dreq = peer.expect(Kind::dreq);
    remote.transaction = dreq[header::transaction];
    EXPECT_EQ(dreq, remote.from_kernel(Kind::dreq).with(dreq::remote_qpn, remote.qpn));
    peer.send(remote.drep());
    EXPECT_EQ(expect_event(EventType::disconnected).code(), 0);
}

TEST_F(Wire, TheTransportTypeOfARequest) {
    struct Row {
        uint8_t qp_type;
        uint64_t transport;
        uint64_t extended;
    };
    for (const Row row : {Row{ucm::qp_rc, 0, 0}, {ucm::qp_uc, 1, 0}, {ucm::qp_xrc_send, 3, 1}}) {
        const ucm::Id local = ucm::routed(channel, ucm::Address(peer.ip(), peer_port),
                                          {ucm::RDMA_PS_IB, row.qp_type});
        ucm::check(local.connect(ucm::conn_param(ucm::fresh_qpn())));
        Exchange remote(peer);
        const Message req = remote.learn(peer.expect(Kind::req));
        EXPECT_EQ(req[req::service], service_id(ucm::RDMA_PS_IB, peer_port));
        EXPECT_EQ(req[req::transport], row.transport);
        EXPECT_EQ(req[req::extended_transport], row.extended);
        peer.send(remote.rej(about_req));
        expect_event(EventType::rejected);
    }
}

TEST_F(Wire, AnXrcResponderPutsItsQpNumberInTheEecField) {
    const ucm::Address address(listener.source().with_port(ucm::fresh_port()));
    const ucm::Id xrc = ucm::listening(channel, address, {ucm::RDMA_PS_IB, ucm::qp_xrc_receive});
    Connection connection(peer);
    request(connection, connection.remote.req(service_id(ucm::RDMA_PS_IB, address.port()))
                            .with(req::transport, 3)
                            .with(req::extended_transport, 1));
    ucm::check(connection.local.accept(ucm::conn_param(0x123456)));
    const Message rep = connection.remote.learn(peer.expect(Kind::rep));
    EXPECT_EQ(rep[rep::eecn], 0x123456U);
    EXPECT_EQ(rep[rep::qpn], 0U);

    // Its QP may be shared, and outlive the id.
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
    ucm::check(connection.local.destroy().error);
    EXPECT_TRUE(silence());
}

TEST_F(Wire, ARequestForAnUnknownService) {
    const Exchange remote(peer);
    peer.send(remote.req(service_id(ucm::RDMA_PS_TCP, ucm::fresh_port())));
    EXPECT_EQ(peer.expect(Kind::rej),
              remote.from_kernel(Kind::rej).with(rej::reason, rej::invalid_service));
}

TEST_F(Wire, ARequestThatNoListenerMatchesIsRejected) {
    const Ipv4 here = peer.host().ip;
    const Ipv4 there = peer.endpoint().ip;
    const std::string good = ip_header(there, 1, here);
    const std::vector<std::string> headers = {
        "\x10" + good.substr(1),
        good.substr(0, 1) + '\x50' + good.substr(2),
        good.substr(0, 1) + '\x60' + good.substr(2),
        ip_header(there, 1, parse_ipv4("203.0.113.254")),
        ip_header(parse_ipv4("127.0.0.1"), 1, here),
        ip_header(parse_ipv4("192.0.2.99"), 1, here),
    };
    for (const std::string& addresses : headers) {
        SCOPED_TRACE(testing::PrintToString(addresses));
        const Exchange remote(peer);
        peer.send(remote.req(service).with(req::data, addresses));
        EXPECT_EQ(peer.expect(Kind::rej),
                  remote.from_kernel(Kind::rej).with(rej::reason, rej::consumer));
        EXPECT_TRUE(silence());
    }
}

TEST_F(Wire, ARejectionsReasonAndDataReachTheApplication) {
    Connection connection = reach(State::req_sent);
    peer.send(connection.remote.rej(about_req, 0x1234).with(rej::data, std::string(148, 'n')));
    const ucm::Event event = expect_event(EventType::rejected);
    EXPECT_EQ(event.code(), 0x1234);
    EXPECT_EQ(event.data(), std::string(148, 'n'));
}

// A peer that gives up before any answer does not know the kernel's id.
TEST_F(Wire, ATimeoutRejectionNamesItsConnectionByGuid) {
    Connection connection = reach(State::rep_sent);
    const Message rej = connection.remote.rej(about_other, rej::timeout).with(remote_id, 0);
    peer.send(rej.with(rej::info_guid, peer.guid() + 1));
    EXPECT_TRUE(silence());
    peer.send(rej);
    EXPECT_EQ(expect_event(EventType::rejected).code(), rej::timeout);
}

TEST_F(Wire, MessagesForOtherIdsAndQpsAreNotTakenForAConnections) {
    Connection connection = reach(State::rep_sent);
    const Exchange& remote = connection.remote;
    for (const Message& message : {remote.rtu(), remote.rej(about_rep)}) {
        peer.send(message.with(local_id, remote.id ^ 0x8000));
        peer.send(message.with(remote_id, remote.kernel_id ^ 0x8000));
    }
    peer.send(remote.dreq().with(dreq::remote_qpn, remote.kernel_qpn + 1));
    EXPECT_TRUE(silence());
    peer.send(remote.rtu());
    expect_event(EventType::established);
}

} // namespace
} // namespace hawser::peer
