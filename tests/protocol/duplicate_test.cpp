// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Requests that come again, messages that cross, and peers that have forgotten a connection.
#include "protocol/dialogue.h"

namespace hawser::peer {
namespace {

using Duplicates = Dialogue;

constexpr uint8_t mra_timeout = 24;

TEST_F(Duplicates, AReqThatIsStillUnansweredGetsAnMra) {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    request(connection, req);
    const uint64_t before = counter("cm_rx_duplicates", Kind::req);
    for (int copy = 0; copy < 2; ++copy) {
        peer.send(req);
        const Message mra = connection.remote.learn(peer.expect(Kind::mra));
        EXPECT_EQ(mra, connection.remote.from_kernel(Kind::mra)
                           .with(header::transaction, req[header::transaction])
                           .with(mra::subject, about_req)
                           .with(mra::service_timeout, mra_timeout));
    }
    EXPECT_TRUE(silence());
    EXPECT_EQ(counter("cm_rx_duplicates", Kind::req), before + 2);
}

TEST_F(Duplicates, ARepThatIsStillUnansweredGetsAnMra) {
    Connection connection = reach(State::rep_received);
    peer.send(connection.remote.rep());
    EXPECT_EQ(peer.expect(Kind::mra), connection.remote.from_kernel(Kind::mra)
                                          .with(mra::subject, about_rep)
                                          .with(mra::service_timeout, mra_timeout));
}

TEST_F(Duplicates, AReqWhoseRepWasLost) {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    request(connection, req);
    const Message rep = accept(connection);
    peer.send(req);
    if (deviates("repeat-answer")) {
        EXPECT_EQ(peer.expect(Kind::rep), rep);
    }
    EXPECT_TRUE(silence());
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
}

TEST_F(Duplicates, AReqWhoseRejWasLost) {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    request(connection, req);
    ucm::check(connection.local.reject("sorry"));
    const Message rej = peer.expect(Kind::rej);
    ucm::check(connection.local.destroy().error);

    if (deviates("repeat-answer")) {
        peer.send(req);
        EXPECT_EQ(peer.expect(Kind::rej), rej);
    } else {
        request(connection, req);
    }
    EXPECT_TRUE(silence());
}

TEST_F(Duplicates, AReqThatWasDelayedPastTheHandshakeIsIgnored) {
    std::vector<Connection> connections;
    for (const State state : {State::passive_established, State::dreq_sent, State::dreq_received}) {
        connections.push_back(reach(state));
        peer.send(connections.back().remote.req(service));
        EXPECT_TRUE(silence()) << state;
    }
}

TEST_F(Duplicates, AReqThatWasDelayedPastTheConnectionsEnd) {
    Connection connection = reach(State::timewait);
    peer.send(connection.remote.req(service));
    if (deviates("repeat-answer")) {
        EXPECT_EQ(peer.expect(Kind::rej)[rej::reason], rej::stale_connection);
    } else {
        expect_event(EventType::connect_request);
    }
    EXPECT_TRUE(silence());
}

TEST_F(Duplicates, EachIsCountedInSysfs) {
    const std::vector<std::pair<State, Kind>> rows = {
        {State::req_acknowledged, Kind::mra},
        {State::active_established, Kind::rep},
        {State::passive_established, Kind::rtu},
        {State::dreq_received, Kind::dreq},
    };
    std::vector<Connection> connections;
    for (const auto& [state, kind] : rows) {
        const Exchange& remote = connections.emplace_back(reach(state)).remote;
        const uint64_t received = counter("cm_rx_msgs", kind);
        const uint64_t duplicates = counter("cm_rx_duplicates", kind);
        peer.send(kind == Kind::dreq ? remote.dreq() : remote.message(kind));
        EXPECT_EQ(counter("cm_rx_msgs", kind), received + 1) << kind;
        EXPECT_EQ(counter("cm_rx_duplicates", kind), duplicates + 1) << kind;
        collect(peer);
    }
}

TEST_F(Duplicates, CrossingDreqsGiveOneEvent) {
    Connection connection = reach(State::dreq_sent);
    Exchange& remote = connection.remote;
    const Message late_drep = remote.drep();
    remote.transaction++;
    peer.send(remote.dreq());
    expect_event(EventType::disconnected);
    ucm::check(connection.local.disconnect());
    EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
    peer.send(late_drep);
    EXPECT_TRUE(silence());
}

TEST_F(Duplicates, ADreqForAnIdThatNeverWasIsAnswered) {
    Exchange remote(peer);
    remote.kernel_id = 0x0badf00d;
    peer.send(remote.dreq());
    EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
}

TEST_F(Duplicates, ARequestBeyondTheBacklogIsDroppedAndItsResendIsNew) {
    const ucm::Id small = ucm::bound(channel, listener.source().with_port(ucm::fresh_port()));
    ucm::check(small.listen(1));
    const uint64_t small_service = service_id(ucm::RDMA_PS_TCP, small.source().port());
    const Exchange first(peer);
    Connection second(peer);
    peer.send(first.req(small_service));
    settle();
    peer.send(second.remote.req(small_service));
    settle();

    EXPECT_EQ(expect_event(EventType::connect_request).param.conn.qp_num, first.qpn);
    EXPECT_TRUE(silence());
    EXPECT_EQ(request(second, second.remote.req(small_service)).param.conn.qp_num,
              second.remote.qpn);
}

class Stale : public Dialogue {
protected:
    // The REJ of the new connection and the DREQ of the old one, which come in either order.
    Message expect_rej_and_dreq(Connection& old) {
        auto messages = collect(peer);
        if (messages.size() != 2) {
            throw std::runtime_error("the peer got " + testing::PrintToString(messages));
        }
        if (messages[0].kind() != Kind::rej) {
            std::swap(messages[0], messages[1]);
        }
        old.remote.transaction = messages[1][header::transaction];
        EXPECT_EQ(messages[1],
                  old.remote.from_kernel(Kind::dreq).with(dreq::remote_qpn, old.remote.qpn));
        return messages[0];
    }
};

TEST_F(Stale, ARequestForAQpInUseEndsTheOldConnection) {
    Connection old = reach(State::passive_established);
    Exchange rebooted(peer);
    rebooted.qpn = old.remote.qpn;
    peer.send(rebooted.req(service));
    const Message rej = expect_rej_and_dreq(old);
    EXPECT_EQ(rej[rej::reason], rej::stale_connection);
    EXPECT_EQ(rej[rej::subject], about_req);
    EXPECT_EQ(rej[remote_id], rebooted.id);

    peer.send(old.remote.drep());
    EXPECT_EQ(expect_event(EventType::disconnected).id, old.local.handle());
    Connection retry(peer);
    retry.remote.qpn = old.remote.qpn;
    request(retry, retry.remote.req(service));
    accept(retry);
}

TEST_F(Stale, ARequestRightBehindTheDreqForItsQp) {
    Connection old = reach(State::passive_established);
    Connection next(peer);
    next.remote.qpn = old.remote.qpn;
    const Message req = next.remote.req(service);
    peer.send(old.remote.dreq());
    peer.send(req);
    expect_event(EventType::disconnected);
    if (!deviates("early-successor")) {
        EXPECT_EQ(peer.expect(Kind::rej)[rej::reason], rej::stale_connection);
        return;
    }
    EXPECT_TRUE(silence());

    ucm::check(old.local.disconnect());
    peer.expect(Kind::drep);
    old.local = {};
    request(next, req);
    accept(next);
}

TEST_F(Stale, AReplyForAQpInUseEndsTheOldConnection) {
    Connection old = reach(State::active_established);
    Connection fresh = reach(State::req_sent);
    peer.send(fresh.remote.rep().with(rep::qpn, old.remote.qpn));
    EXPECT_EQ(expect_rej_and_dreq(old), fresh.remote.from_kernel(Kind::rej)
                                            .with(rej::subject, about_rep)
                                            .with(rej::reason, rej::stale_connection));
    EXPECT_TRUE(silence());

    // The request is still open, and another reply can complete it.
    peer.send(fresh.remote.rep());
    expect_event(EventType::connect_response);
}

TEST_F(Stale, AnotherHostMayUseTheSameNumbers) {
    Connection old = reach(State::passive_established);
    Peer other(link(), fresh_ip());
    Exchange twin(other);
    twin.id = old.remote.id;
    twin.qpn = old.remote.qpn;
    other.send(twin.req(service));
    expect_event(EventType::connect_request);
    EXPECT_TRUE(silence());
}

} // namespace
} // namespace hawser::peer
