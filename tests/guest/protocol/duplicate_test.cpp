// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Requests that come again, messages that cross, and peers that have forgotten a connection.
#include <thread>

#include "ib_cm/proto/crossing.h"
#include "support/dialogue.h"
#include "support/tick.h"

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
        peer.send(overdue(req));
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

TEST_F(Duplicates, AReqThatWasDelayedPastTheHandshakeIsIgnored) {
    std::vector<Connection> connections;
    for (const State state : {State::passive_established, State::dreq_sent, State::dreq_received}) {
        connections.push_back(reach(state));
        peer.send(connections.back().remote.req(service));
        EXPECT_TRUE(silence()) << state;
    }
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
    if (!maps_ids()) {
        EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
    }
    EXPECT_TRUE(silence());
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

// A peer that still wants its connection sends the same REQ again, whatever became of the first.
class SecondChance : public Dialogue {
protected:
    static constexpr std::chrono::milliseconds crossing{CM_CROSSING_MS};

    void expect_connection(const Exchange& remote, const Message& req) {
        collect(peer);
        Connection again(peer);
        again.remote = remote;
        request(again, req);
        accept(again);
        peer.send(again.remote.rtu());
        EXPECT_EQ(expect_event(EventType::established).id, again.local.handle());
        peer.send(again.remote.dreq());
        expect_event(EventType::disconnected);
        again.local = {};
        peer.expect(Kind::drep);
    }

    void expect_connection(const Exchange& remote) {
        expect_connection(remote, remote.req(service));
    }
};

// Linux does this when a server that has rebooted offers a QP number of before.
TEST_F(SecondChance, AfterThePeerCalledOurRepStale) {
    for (const State state : {State::rep_sent, State::rep_acknowledged}) {
        const Connection first = reach(state);
        peer.send(first.remote.rej(about_rep, rej::stale_connection));
        expect_event(EventType::rejected);
        expect_connection(first.remote);
    }
}

TEST_F(SecondChance, AfterThePeerRejectedOurRep) {
    const Connection first = reach(State::rep_sent);
    peer.send(first.remote.rej(about_rep));
    expect_event(EventType::rejected);
    expect_connection(first.remote);
}

TEST_F(SecondChance, AfterOurRepTimedOut) {
    Connection first(peer);
    const Message req = first.remote.req(service)
                            .with(req::local_response_timeout, brief())
                            .with(req::max_retries, 0);
    request(first, req);
    accept(first);
    expect_event(EventType::unreachable);

    // The new REP is as impatient, so it may time out too.
    Connection again(peer);
    request(again, req);
    EXPECT_EQ(accept(again)[remote_id], first.remote.id);
}

// A peer that never got the REP does not know our id, and so ignores the REJ.
TEST_F(SecondChance, AfterWeTookBackOurRep) {
    Connection first = reach(State::rep_sent);
    ucm::check(first.local.destroy().error);
    peer.expect(Kind::rej);
    expect_connection(first.remote);
}

TEST_F(SecondChance, AfterThePeerWithdrewItsRequest) {
    for (const uint16_t reason : {rej::timeout, rej::stale_connection}) {
        const Connection first = reach(State::req_received);
        peer.send(first.remote.rej(about_other, reason));
        expect_connection(first.remote);
    }
}

// Boot firmware counts its ids from the same start each time.
TEST_F(SecondChance, ForARebootedPeerThatRepeatsItsIds) {
    const Connection closed_by_peer = reach(State::timewait);
    expect_connection(closed_by_peer.remote);

    const Connection closed_by_us = reach(State::passive_established);
    ucm::check(closed_by_us.local.disconnect());
    peer.expect(Kind::dreq);
    peer.send(closed_by_us.remote.drep());
    expect_event(EventType::disconnected);
    expect_connection(closed_by_us.remote);

    Connection destroyed = reach(State::passive_established);
    destroyed.local = {};
    peer.expect(Kind::dreq);
    peer.send(destroyed.remote.drep());
    expect_connection(destroyed.remote);
}

TEST_F(SecondChance, AfterOurRejWasLost) {
    Connection rejected = reach(State::req_received);
    Connection destroyed = reach(State::req_received);
    ucm::check(rejected.local.reject("not yet"));
    ucm::check(destroyed.local.destroy().error);
    std::this_thread::sleep_for(2 * crossing);
    expect_connection(rejected.remote);
    expect_connection(destroyed.remote);
}

TEST_F(SecondChance, ForAnAgreedResendRightAfterOurRej) {
    constexpr uint8_t about_16_ms = 12;
    Connection first(peer);
    const Message req = first.remote.req(service).with(req::remote_response_timeout, about_16_ms);
    request(first, req);
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    ucm::check(first.local.reject());
    expect_connection(first.remote, req);
}

TEST_F(SecondChance, NotForAnEarlyResendThatCrossedOurRej) {
    Connection first(peer);
    const Message req = first.remote.req(service);
    request(first, req);
    const auto start = last_tick();
    ucm::check(first.local.reject());
    if (!deviates("crossed-refusal")) {
        expect_connection(first.remote);
        return;
    }

    // However slow the machine, no copy may get through in less than that time, and none is
    // refused.
    peer.expect(Kind::rej);
    do {
        peer.send(req);
        ASSERT_TRUE(collect(peer).empty());
        ASSERT_TRUE(channel.readable() ||
                    std::chrono::steady_clock::now() - start < scaled(default_timeout));
    } while (!channel.readable());
    EXPECT_GE(std::chrono::steady_clock::now() - start, crossing - std::chrono::milliseconds(20));
    expect_event(EventType::connect_request);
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

// The application never answers the DREQ. abi_test's Successor has one that does.
TEST_F(Stale, ARequestRightBehindTheDreqForItsQpIsAnsweredWithNoResend) {
    Connection old = reach(State::passive_established);
    Connection next(peer);
    next.remote.qpn = old.remote.qpn;
    const Message req = next.remote.req(service);
    peer.send(old.remote.dreq());
    const auto start = last_tick();
    peer.send(req);
    expect_event(EventType::disconnected);
    EXPECT_EQ(peer.expect(Kind::rej)[rej::reason], rej::stale_connection);
    if (deviates("early-successor")) {
        EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(880));
    }

    ucm::check(old.local.disconnect());
    peer.expect(Kind::drep);
    old.local = {};
    request(next, req);
    accept(next);
}

// On a machine that is slow enough, the REP is rejected as stale before its REJ comes.
TEST_F(Stale, AReplyRightBehindThatDreqCanBeWithdrawn) {
    Connection old = reach(State::active_established);
    Connection fresh = reach(State::req_sent);
    peer.send(old.remote.dreq());
    peer.send(fresh.remote.rep().with(rep::qpn, old.remote.qpn));
    peer.send(fresh.remote.rej(about_other, rej::consumer));
    expect_event(EventType::disconnected);
    settle();
    ucm::check(old.local.disconnect());
    collect(peer);
    EXPECT_TRUE(silence());
}

TEST_F(Stale, AReplyForAQpInUseEndsTheOldConnection) {
    Connection old = reach(State::active_established);
    Connection fresh = reach(State::req_sent);
    peer.send(fresh.remote.rep().with(rep::qpn, old.remote.qpn));
    const Message rej = expect_rej_and_dreq(old);
    EXPECT_EQ(rej, as_sent(fresh.remote.from_kernel(Kind::rej)
                               .with(rej::subject, about_rep)
                               .with(rej::reason, rej::stale_connection),
                           rej));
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
