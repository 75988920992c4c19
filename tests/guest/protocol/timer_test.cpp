// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Lost messages, MRAs and timewait. A timer may be late by any amount, but never early.

#include "support/dialogue.h"
#include "support/tick.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class Timers : public Dialogue {
protected:
    static constexpr uint8_t retries = 3;

    // Returns once a connection that starts now has resent its REP as often as it may. A timer of
    // the same length that was still running would have expired meanwhile.
    void outlast_brief_timers() {
        Peer clock(link(), fresh_ip());
        clock.send(Exchange(clock)
                       .req(service)
                       .with(req::local_response_timeout, brief())
                       .with(req::max_retries, 1));
        const ucm::Id id = ucm::Id::adopt(channel, expect_event(EventType::connect_request).id);
        ucm::check(id.accept(ucm::conn_param(ucm::fresh_qpn())));
        EXPECT_EQ(expect_event(EventType::unreachable).id, id.handle());
    }

    // Takes the copies of a message that were sent before the kernel was told to stop.
    void drop_copies(const Message& message) {
        for (const Message& copy : collect(peer)) {
            EXPECT_EQ(copy, message);
        }
    }

    // The same, up to the message that ended them.
    Message after_copies(const Message& message) {
        for (;;) {
            const Message next = peer.receive(scaled(default_timeout)).value();
            if (next != message) {
                return next;
            }
        }
    }
};

TEST_F(Timers, ARepIsResentAsTheReqAsksAndThenThePeerIsUnreachable) {
    Connection connection = impatient(retries);
    const uint64_t sent = counter("cm_tx_msgs", Kind::rep);
    const uint64_t resent = counter("cm_tx_retries", Kind::rep);
    const auto start = last_tick();
    const Message rep = accept(connection);
    EXPECT_EQ(expect_event(EventType::unreachable).code(), -ETIMEDOUT);
    EXPECT_GE(Clock::now() - start, (retries + 1) * 120ms);
    EXPECT_EQ(collect(peer), std::vector(retries, rep));
    EXPECT_EQ(counter("cm_tx_msgs", Kind::rep), sent + retries + 1);
    EXPECT_EQ(counter("cm_tx_retries", Kind::rep), resent + retries);

    peer.send(connection.remote.rtu());
    ucm::check(connection.local.destroy().error);
    EXPECT_TRUE(silence());
}

TEST_F(Timers, ALostRtuIsMadeUpForByTheNextRep) {
    Connection connection = impatient(15);
    const Message rep = accept(connection);
    EXPECT_EQ(peer.expect(Kind::rep), rep);
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
    drop_copies(rep);
    outlast_brief_timers();
    EXPECT_TRUE(silence());
}

TEST_F(Timers, AnMraPostponesTheRep) {
    Connection connection = impatient(retries);
    const Message rep = accept(connection);
    peer.send(connection.remote.mra(about_rep));
    drop_copies(rep);
    outlast_brief_timers();
    EXPECT_TRUE(silence());
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
}

TEST_F(Timers, AnMraAboutAnotherMessageDoesNot) {
    Connection connection = impatient(retries);
    accept(connection);
    peer.send(connection.remote.mra(about_other));
    peer.send(connection.remote.mra(about_req));
    expect_event(EventType::unreachable);
}

TEST_F(Timers, NotifyEndsTheResendsOfTheRep) {
    Connection connection = impatient(retries);
    const Message rep = accept(connection);
    ucm::check(connection.local.notify(ucm::communication_established));
    expect_event(EventType::established);
    drop_copies(rep);
    outlast_brief_timers();
    EXPECT_TRUE(silence());
}

TEST_F(Timers, DestroyEndsTheResendsOfTheRep) {
    Connection connection = impatient(retries);
    const Message rep = accept(connection);
    ucm::check(connection.local.destroy().error);
    EXPECT_EQ(after_copies(rep).kind(), Kind::rej);
    outlast_brief_timers();
    EXPECT_TRUE(silence());
}

TEST_F(Timers, RejectAfterAccept) {
    Connection connection = impatient(retries);
    const Message rep = accept(connection);
    ucm::check(connection.local.reject());
    EXPECT_EQ(after_copies(rep).kind(), Kind::rej);
    if (deviates("reject-ends-resends")) {
        outlast_brief_timers();
        EXPECT_TRUE(silence());
    } else {
        EXPECT_EQ(peer.expect(Kind::rep), rep);
    }
}

TEST_F(Timers, ADreqIsResentAndThenTheConnectionEndsAnyway) {
    Connection connection = impatient(retries);
    establish_impatient(connection);
    ucm::check(connection.local.disconnect());
    const Message dreq = peer.expect(Kind::dreq);
    EXPECT_EQ(expect_event(EventType::disconnected).code(), -ETIMEDOUT);
    EXPECT_EQ(collect(peer), std::vector(retries, dreq));
}

TEST_F(Timers, ADrepEndsTheResendsOfTheDreq) {
    Connection connection = impatient(15);
    establish_impatient(connection);
    ucm::check(connection.local.disconnect());
    const Message dreq = connection.remote.learn(peer.expect(Kind::dreq));
    EXPECT_EQ(peer.expect(Kind::dreq), dreq);
    peer.send(connection.remote.drep());
    EXPECT_EQ(expect_event(EventType::disconnected).code(), 0);
    drop_copies(dreq);
    outlast_brief_timers();
    EXPECT_TRUE(silence());
}

TEST_F(Timers, TheDreqOfADestroyedId) {
    Connection connection = impatient(15);
    establish_impatient(connection);
    ucm::check(connection.local.destroy().error);
    const Message dreq = peer.expect(Kind::dreq);
    for (int copy = 0; copy < (deviates("dreq-after-destroy") ? 3 : 0); ++copy) {
        EXPECT_EQ(peer.expect(Kind::dreq), dreq);
    }
    outlast_brief_timers();
    EXPECT_TRUE(silence());
}

HAWSER_ONLY_TEST_F(Timers, ADrepEndsTheDreqOfADestroyedId, "dreq-after-destroy") {
    Connection connection = impatient(15);
    establish_impatient(connection);
    ucm::check(connection.local.destroy().error);
    const Message dreq = connection.remote.learn(peer.expect(Kind::dreq));
    peer.send(connection.remote.drep());
    drop_copies(dreq);
    outlast_brief_timers();
    EXPECT_TRUE(silence());
}

// An active id's interval is over four seconds, so all that depends on it shares one wait.
TEST_F(Timers, RequestsAreResentUnlessAcknowledgedOrDestroyed) {
    constexpr uint8_t short_lifetime = 8;
    Connection acknowledged(peer);
    connect(acknowledged, short_lifetime);
    peer.send(acknowledged.remote.mra(about_req));
    Connection destroyed(peer);
    connect(destroyed, short_lifetime);
    ucm::check(destroyed.local.destroy().error);
    peer.expect(Kind::rej);

    Peer other(link(), fresh_ip());
    const ucm::Id lookup =
        ucm::routed(channel, ucm::Address(other.ip(), peer_port), ucm::datagrams);
    ucm::check(lookup.connect(ucm::conn_param(0)));
    const Message sidr_req = other.expect(Kind::sidr_req);

    Connection lost(peer);
    const auto start = last_tick();
    const Message req = connect(lost, short_lifetime);
    EXPECT_EQ(peer.expect(Kind::req), req);
    EXPECT_GE(Clock::now() - start, 4s);
    EXPECT_EQ(other.expect(Kind::sidr_req), sidr_req);
    EXPECT_TRUE(silence());

    for (const Connection* connection : {&lost, &acknowledged}) {
        peer.send(connection->remote.rep());
        EXPECT_EQ(expect_event(EventType::connect_response).id, connection->local.handle());
    }
}

// The MRA's timeout replaces the interval, which brings the end of the retries within reach.
TEST_F(Timers, AReqIsGivenUpAfterFifteenResends) {
    Connection connection(peer);
    const Message req = connect(connection, 8);
    peer.send(connection.remote.mra(about_req, 0));
    EXPECT_EQ(expect_event(EventType::unreachable).code(), -ETIMEDOUT);
    EXPECT_EQ(collect(peer), std::vector(15, req));

    peer.send(connection.remote.rep());
    if (deviates("orphan-reply")) {
        peer.expect(Kind::rej);
    }
    EXPECT_TRUE(silence());
}

TEST_F(Timers, TimewaitLastsTheAckTimeoutAndEndsWithAnEvent) {
    Connection connection(peer);
    request(connection, connection.remote.req(service).with(req::ack_timeout, 17));
    accept(connection);
    peer.send(connection.remote.dreq());
    expect_event(EventType::disconnected);

    const auto start = last_tick();
    ucm::check(connection.local.disconnect());
    peer.expect(Kind::drep);
    EXPECT_EQ(expect_event(EventType::timewait_exit).id, connection.local.handle());
    EXPECT_GE(Clock::now() - start, 500ms);

    peer.send(connection.remote.dreq());
    EXPECT_EQ(collect(peer).size(), deviates("repeat-answer") ? 1U : 0U);
    EXPECT_EQ(connection.local.destroy().value(), 2U);
    EXPECT_TRUE(silence());
}

} // namespace
} // namespace hawser::peer
