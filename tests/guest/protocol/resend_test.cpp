// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Early resends. The agreed interval is minutes unless a test says otherwise, so any resend that
// comes at all is an early one.
#include <algorithm>
#include <set>
#include <thread>

#include "lib/wait.h"
#include "support/dialogue.h"
#include "support/parameter.h"
#include "support/tick.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class EarlyResends : public Dialogue {
protected:
    static constexpr auto earliest = 200ms;
    static constexpr uint8_t half_a_second = 17;

    EarlyResends() { resend_early(); }

    // A request that names this timing for the REP, and a short path.
    Connection requested(uint8_t timeout, uint8_t retries) {
        Connection connection(peer);
        request(connection, connection.remote.req(service)
                                .with(req::local_response_timeout, timeout)
                                .with(req::max_retries, retries)
                                .with(req::ack_timeout, 8));
        return connection;
    }

    // A new request for the QP of `old` is taken. That ends with `event`.
    void expect_successor(const Connection& old, EventType event) {
        Exchange next(peer);
        next.qpn = old.remote.qpn;
        peer.send(next.req(service));
        const std::set types = {channel.wait_event(scaled(default_timeout)).value().type(),
                                channel.wait_event(scaled(default_timeout)).value().type()};
        EXPECT_EQ(types, std::set({event, EventType::connect_request}));
    }

    // Returns once a REQ that starts now has been resent twice.
    void outlast_two_resends() {
        Peer clock(link(), fresh_ip());
        const ucm::Id id = routed_to(clock);
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
        for (int copy = 0; copy < 3; ++copy) {
            clock.expect(Kind::req);
        }
    }
};

HAWSER_ONLY_TEST_F(EarlyResends, MendALostReqRepAndDreq, "early-resend") {
    Connection active(peer);
    auto start = Clock::now();
    const Message req = connect(active);
    EXPECT_EQ(peer.expect(Kind::req), req);
    EXPECT_GE(Clock::now() - start, earliest);
    peer.send(active.remote.rep());
    expect_event(EventType::connect_response);
    collect(peer);

    Connection passive(peer);
    request(passive, passive.remote.req(service));
    start = Clock::now();
    const Message rep = accept(passive);
    EXPECT_EQ(peer.expect(Kind::rep), rep);
    EXPECT_GE(Clock::now() - start, earliest);
    peer.send(passive.remote.rtu());
    expect_event(EventType::established);
    collect(peer);

    ucm::check(passive.local.disconnect());
    const Message dreq = passive.remote.learn(peer.expect(Kind::dreq));
    EXPECT_EQ(peer.expect(Kind::dreq), dreq);
    peer.send(passive.remote.drep());
    EXPECT_EQ(expect_event(EventType::disconnected).code(), 0);
}

// A link that is down until just before the last agreed resend must still get that one.
TEST_F(EarlyResends, ComeOnTopOfTheAgreedOnes) {
    constexpr uint8_t retries = 3;
    Connection connection = requested(half_a_second, retries);
    const auto start = last_tick();
    const Message rep = accept(connection);
    size_t copies = 0;
    while (Clock::now() - start < retries * 500ms) {
        EXPECT_EQ(peer.expect(Kind::rep), rep);
        ++copies;
    }

    EXPECT_EQ(expect_event(EventType::unreachable).code(), -ETIMEDOUT);
    EXPECT_GE(Clock::now() - start, (retries + 1) * 500ms);
    copies += collect(peer).size();
    if (deviates("early-resend")) {
        EXPECT_GT(copies, retries);
    } else {
        EXPECT_EQ(copies, retries);
    }
}

HAWSER_ONLY_TEST_F(EarlyResends, EndAtAnMra, "early-resend") {
    Connection connection(peer);
    connect(connection);
    peer.expect(Kind::req);
    peer.send(connection.remote.mra(about_req));
    collect(peer);
    outlast_two_resends();
    EXPECT_TRUE(silence());
}

// The network has repeated the REP, which drew the MRA, and has lost the RTU.
HAWSER_ONLY_TEST_F(EarlyResends, AnMraLeavesTheAgreedResends, "mra-once") {
    Connection connection = requested(brief() + 2, 15);
    const Message rep = accept(connection);
    for (int round = 0; round < 2; ++round) {
        peer.send(connection.remote.mra(about_rep));
        collect(peer);
        EXPECT_EQ(peer.expect(Kind::rep), rep);
    }
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
}

// Linux would wait the MRA's time sixteen times, which is longer than any wait of a test's.
HAWSER_ONLY_TEST_F(EarlyResends, TheMraOfAPeerThatDiesCountsOnce, "mra-once") {
    Connection connection = requested(brief(), 15);
    accept(connection);
    const auto start = last_tick();
    peer.send(connection.remote.mra(about_rep, brief() + 5));
    EXPECT_EQ(expect_event(EventType::unreachable).code(), -ETIMEDOUT);
    EXPECT_GE(Clock::now() - start, 4s);
}

TEST_F(EarlyResends, APeerThatKeepsSendingMrasIsWaitedForAsLongAsOnLinux) {
    constexpr uint8_t retries = 2;
    Connection connection = requested(brief() + 1, retries);
    accept(connection);
    const auto start = last_tick();
    const Message mra = connection.remote.mra(about_rep, brief() + 3);
    peer.send(mra);
    ASSERT_TRUE(wait_until([&] {
        if (!collect(peer).empty()) {
            peer.send(mra);
        }
        return channel.readable();
    }));
    EXPECT_EQ(expect_event(EventType::unreachable).code(), -ETIMEDOUT);
    EXPECT_GE(Clock::now() - start, (retries + 1) * 1s);
}

// The first REQ is lost while the peer starts. Linux asks again only once it listens.
HAWSER_ONLY_TEST_F(EarlyResends, DoNotTakeTheRefusalOfAPeerThatIsNotReady, "early-resend") {
    for (const uint16_t reason : {rej::invalid_service, rej::stale_connection}) {
        Connection connection(peer);
        const Message req = connect(connection);
        EXPECT_EQ(peer.expect(Kind::req), req);
        peer.send(connection.remote.rej(about_req, reason));
        collect(peer);
        EXPECT_FALSE(channel.readable());

        peer.send(connection.remote.rep());
        expect_event(EventType::connect_response);
        connection.local = {};
        collect(peer);
    }
}

// The peer closes its stale connection, and is still waiting for a REP.
HAWSER_ONLY_TEST_F(EarlyResends, NorItsStaleRefusalOfARep, "early-resend") {
    Connection connection = requested(Exchange::patient, 15);
    const Message rep = accept(connection);
    EXPECT_EQ(peer.expect(Kind::rep), rep);
    peer.send(connection.remote.rej(about_rep, rej::stale_connection));
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
}

// With no resends agreed, Linux gives up after one interval, and we after two.
HAWSER_ONLY_TEST_F(EarlyResends, AnExtraResendDoesNotMakeTheNextRequestStale, "extra-resends") {
    Connection old = requested(half_a_second + 1, 0);
    accept(old);
    std::this_thread::sleep_for(1030ms);

    expect_successor(old, EventType::unreachable);
}

HAWSER_ONLY_TEST_F(EarlyResends, NorDoesARepWhoseRefusalWasIgnored, "early-resend") {
    Connection old = requested(Exchange::patient, 15);
    accept(old);
    peer.expect(Kind::rep);
    peer.send(old.remote.rej(about_rep, rej::stale_connection));

    expect_successor(old, EventType::rejected);
    EXPECT_TRUE(std::ranges::any_of(collect(peer), [&](const Message& message) {
        return message.kind() == Kind::rej && message[remote_id] == old.remote.id;
    }));
}

HAWSER_ONLY_TEST_F(EarlyResends, ARequestThatTimesOutIsWithdrawn, "extra-resends") {
    const ucm::Id id = routed_with(HAWSER_OPTION_DEADLINE_MS, 300);
    ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
    expect_event(EventType::unreachable);
    const std::vector<Message> sent = collect(peer);
    ASSERT_GE(sent.size(), 2U);
    ASSERT_EQ(sent.back().kind(), Kind::rej);
    EXPECT_EQ(sent.back()[rej::reason], rej::timeout);
    EXPECT_EQ(sent.back()[local_id], sent.front()[local_id]);
}

HAWSER_ONLY_TEST_F(EarlyResends, SuchARefusalCountsAtTheAgreedTime, "early-resend") {
    Connection connection(peer);
    connect(connection, 8);
    peer.expect(Kind::req);
    const Message rej = connection.remote.rej(about_req, rej::invalid_service);
    peer.send(rej);
    ASSERT_TRUE(wait_until([&] {
        if (!collect(peer).empty()) {
            peer.send(rej);
        }
        return channel.readable();
    }));
    EXPECT_EQ(expect_event(EventType::rejected).code(), rej::invalid_service);
}

HAWSER_ONLY_TEST_F(EarlyResends, ComeLaterToAPeerThatIsKnownToBeSlow, "early-resend") {
    Connection first(peer);
    connect(first);
    peer.expect(Kind::req);
    peer.send(first.remote.mra(about_req));
    collect(peer);

    Connection second(peer);
    const auto start = Clock::now();
    const Message req = connect(second);
    EXPECT_EQ(peer.expect(Kind::req), req);
    EXPECT_GE(Clock::now() - start, 4 * earliest);
}

// An mlx4 virtual function maps the id that sends an MRA, until that id receives a REJ.
class EarlyMra : public EarlyResends {
protected:
    EarlyMra() {
        connect(connection);
        peer.expect(Kind::req);
        peer.send(connection.remote.mra(about_req));
        collect(peer);
    }

    void expect_rej(rej::Reason reason) {
        const Message rej = peer.expect(Kind::rej);
        EXPECT_EQ(rej[remote_id], connection.remote.id);
        EXPECT_EQ(rej[rej::reason], reason);
        EXPECT_TRUE(silence());
    }

    Connection connection{peer};
};

HAWSER_ONLY_TEST_F(EarlyMra, ItsSenderGetsARejForItsOwn, "early-resend") {
    peer.send(connection.remote.rej(about_req));
    expect_event(EventType::rejected);
    expect_rej(rej::invalid_id);
}

HAWSER_ONLY_TEST_F(EarlyMra, AWithdrawalNamesItsSender, "early-resend") {
    connection.local = {};
    expect_rej(rej::timeout);
}

HAWSER_ONLY_TEST_F(EarlyMra, ItsSenderGetsNoRejForAnotherMraOrItsRep, "early-resend") {
    peer.send(connection.remote.mra(about_req));
    peer.send(connection.remote.rep());
    expect_event(EventType::connect_response);
    peer.send(connection.remote.mra(about_req));
    EXPECT_TRUE(silence());
}

HAWSER_ONLY_TEST_F(EarlyMra, ItsSenderGetsARejOnceAnotherIdSendsTheRep, "early-resend") {
    // MRAs can overtake each other, so this does not show which id is the newer.
    const uint32_t other = Exchange(peer).id;
    peer.send(connection.remote.mra(about_req).with(local_id, other));
    EXPECT_TRUE(silence());

    peer.send(connection.remote.rep().with(local_id, other));
    expect_event(EventType::connect_response);
    expect_rej(rej::invalid_id);
}

HAWSER_ONLY_TEST_F(EarlyMra, OneThatWasOvertakenGetsARejOnceTheRepComes, "early-resend") {
    const uint32_t older = Exchange(peer).id;
    peer.send(connection.remote.mra(about_req).with(local_id, older));
    EXPECT_TRUE(silence());

    peer.send(connection.remote.rep());
    expect_event(EventType::connect_response);
    connection.remote.id = older;
    expect_rej(rej::invalid_id);
}

HAWSER_ONLY_TEST_F(EarlyMra, AWithdrawalReachesBothSenders, "early-resend") {
    const uint32_t other = Exchange(peer).id;
    peer.send(connection.remote.mra(about_req).with(local_id, other));
    EXPECT_TRUE(silence());

    connection.local = {};
    EXPECT_EQ(peer.expect(Kind::rej)[remote_id], connection.remote.id);
    connection.remote.id = other;
    expect_rej(rej::invalid_id);
}

HAWSER_ONLY_TEST_F(EarlyMra, EachOfManySendersGetsOneRejButThatOfTheRep, "early-resend") {
    std::vector<uint32_t> senders = {connection.remote.id};
    while (senders.size() < 5) {
        senders.push_back(Exchange(peer).id);
        for (const uint32_t sender : senders) {
            peer.send(connection.remote.mra(about_req).with(local_id, sender));
        }
    }
    EXPECT_TRUE(silence());

    const uint32_t accepted = senders[2];
    peer.send(connection.remote.rep().with(local_id, accepted));
    expect_event(EventType::connect_response);
    std::erase(senders, accepted);
    for (const uint32_t sender : senders) {
        const Message rej = peer.expect(Kind::rej);
        EXPECT_EQ(rej[remote_id], sender);
        EXPECT_EQ(rej[local_id], 0) << "mlx4 could release the connection's own mapping";
    }
    EXPECT_TRUE(silence());
}

HAWSER_ONLY_TEST_F(EarlyResends, AnMraBehindTheRejIsRejected, "orphan-reply") {
    resend_as_linux();
    for (const rej::Reason reason : {rej::consumer, rej::stale_connection}) {
        Connection connection(peer);
        connect(connection);
        peer.send(connection.remote.rej(about_req, reason));
        expect_event(EventType::rejected);
        // Where ids are mapped, 0 is one like any other.
        if (!maps_ids()) {
            peer.send(connection.remote.mra(about_req).with(remote_id, 0));
            EXPECT_TRUE(collect(peer).empty());
        }

        peer.send(connection.remote.mra(about_req));
        const Message expected = connection.remote.from_kernel(Kind::rej)
                                     .with(rej::subject, about_other)
                                     .with(rej::reason, rej::invalid_id);
        const Message arrived = peer.expect(Kind::rej);
        EXPECT_EQ(arrived, as_sent(expected, arrived));
    }
}

HAWSER_ONLY_TEST_F(EarlyResends, DoNotFloodASilentPeer, "early-resend") {
    constexpr size_t window = 2;
    constexpr size_t count = 16;
    const Parameter prompt("ib_cm", "first_resend_ms", "1");
    std::vector<ucm::Id> ids;
    while (ids.size() < count) {
        ids.push_back(routed_to(peer));
    }
    for (const ucm::Id& id : ids) {
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
    }

    const FixedWindow narrow(window);
    const auto start = Clock::now();
    collect(peer);
    for (size_t resent = 1; resent <= 3 * window; ++resent) {
        peer.expect(Kind::req);
        ASSERT_LE(resent, window * (2 + (Clock::now() - start) / 100ms));
    }
}

// With a window of 1, this flow needs 100 ms for each of its messages.
HAWSER_ONLY_TEST_F(EarlyResends, AnMraPutsOffTheAgreedOneInAVeryLargeFlow, "mra-once") {
    const Connection busy = requested(half_a_second, 15);
    std::vector<Connection> others;
    while (others.size() < 30) {
        others.push_back(requested(Exchange::patient, 15));
    }
    for (const Connection& other : others) {
        ucm::check(other.local.accept(ucm::conn_param(ucm::fresh_qpn()), passive_uid));
    }
    const auto next_rep = [&] {
        for (;;) {
            if (const Message rep = peer.expect(Kind::rep); rep[remote_id] == busy.remote.id) {
                return rep;
            }
        }
    };
    ucm::check(busy.local.accept(ucm::conn_param(ucm::fresh_qpn()), passive_uid));
    Exchange remote = busy.remote;
    remote.learn(next_rep());

    const FixedWindow narrow(1);
    const auto start = Clock::now();
    peer.send(remote.mra(about_rep));
    collect(peer);
    next_rep();
    EXPECT_GE(Clock::now() - start, 3s);
}

HAWSER_ONLY_TEST_F(EarlyResends, MrasThatNoResendHasDrawnCannotKeepAWaitGoing, "mra-once") {
    const Connection busy = requested(half_a_second, 1);
    ucm::check(busy.local.accept(ucm::conn_param(ucm::fresh_qpn()), passive_uid));
    Exchange remote = busy.remote;
    remote.learn(peer.expect(Kind::rep));
    ASSERT_TRUE(wait_until([&] {
        peer.send(remote.mra(about_rep, half_a_second + 1));
        return channel.readable();
    }));
    expect_event(EventType::unreachable);
    collect(peer);
}

class Flow : public EarlyResends {
protected:
    // Returns once the peer has the first copy of each.
    void send_requests(size_t count) {
        while (ids.size() < count) {
            ids.push_back(routed_to(peer));
        }
        start = Clock::now();
        for (const ucm::Id& id : ids) {
            ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
        }
        while (requests.size() < ids.size()) {
            const Message req = peer.expect(Kind::req);
            if (std::ranges::count(requests, req) == 0) {
                requests.push_back(req);
            }
        }
    }

    void refuse(const Message& req) {
        Exchange remote(peer);
        remote.learn(req);
        peer.send(remote.rej(about_req));
        expect_event(EventType::rejected);
    }

    void expect_only_probes() {
        for (int resent = 1; resent <= 3; ++resent) {
            peer.expect(Kind::req);
            ASSERT_GE(Clock::now() - start, earliest * resent);
        }
    }

    std::vector<ucm::Id> ids;
    std::vector<Message> requests;
    Clock::time_point start;
};

HAWSER_ONLY_TEST_F(Flow, ASmallOneOnlyProbesWhileItsPortIsInAStorm, "early-resend") {
    std::vector<Connection> pending;
    while (pending.size() <= 256) {
        pending.push_back(requested(Exchange::patient, 15));
    }
    send_requests(16);
    expect_only_probes();
}

// More unanswered requests than the window.
class LargeFlow : public Flow {
protected:
    static constexpr size_t window = 8;

    LargeFlow() { send_requests(8 * window); }

    const FixedWindow narrow{window};
};

HAWSER_ONLY_TEST_F(LargeFlow, OnlyProbesAPeerThatStaysSilent, "early-resend") {
    expect_only_probes();
}

// A probe that crosses its answer can pass for a sign of loss, until the next answer.
HAWSER_ONLY_TEST_F(LargeFlow, SparesAPeerThatIsWorkingThroughItsQueue, "early-resend") {
    const Parameter whatever_the_response_time("ib_cm", "first_resend_ms", "200");
    size_t resent = 0;
    for (const Message& req : requests) {
        std::this_thread::sleep_for(30ms);
        refuse(req);
        resent += collect(peer).size();
    }
    const size_t probes = (Clock::now() - start) / earliest;
    EXPECT_LE(resent, probes + window);
}

HAWSER_ONLY_TEST_F(LargeFlow, ResendsTwoOvertakenRequestsForEachAnswer, "early-resend") {
    const Parameter whatever_the_response_time("ib_cm", "first_resend_ms", "200");
    refuse(requests.back());
    for (int resent = 1; resent <= 6; ++resent) {
        peer.expect(Kind::req);
        ASSERT_GE(Clock::now() - start, earliest * (resent - 2));
    }
}

HAWSER_ONLY_TEST_F(LargeFlow, RecoversWholeOnceAProbeIsAnswered, "early-resend") {
    collect(peer);
    while (!requests.empty()) {
        const Message req = peer.expect(Kind::req);
        if (std::erase(requests, req) > 0) {
            refuse(req);
        }
        ASSERT_LT(Clock::now() - start, scaled(default_timeout)) << requests.size() << " are left";
    }
}

HAWSER_ONLY_TEST_F(EarlyResends, LeaveOutSidrUntilItsFirstAgreedResend, "early-resend") {
    const ucm::Id lookup = ucm::routed(channel, ucm::Address(peer.ip(), peer_port), ucm::datagrams);
    const auto start = Clock::now();
    ucm::check(lookup.connect(ucm::conn_param(0)));
    peer.expect(Kind::sidr_req);
    outlast_two_resends();
    const size_t copies = collect(peer).size();
    EXPECT_TRUE(copies == 0 || Clock::now() - start >= 4s);
}

} // namespace
} // namespace hawser::peer
