// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What ib_cm does for the sake of particular drivers.
#include <thread>

#include "habits/fixture.h"
#include "support/parameter.h"
#include "support/tick.h"

namespace hawser::habits {
namespace {

using namespace std::chrono_literals;

class Qedr : public GuestTest {
protected:
    Scripted host{softib::roce_drivers().at("qedr")};
};

TEST_F(Qedr, AMessageWhoseLengthLeavesOutTheGrhIsWhole) {
    const ucm::Id id = host.establish(Exchange(host.peer));
    EXPECT_EQ(fabric().completion().at("byte_len"), peer::mad_size);
}

// Its driver spins for a millisecond to make an AH for a caller that may not sleep.
class Irdma : public GuestTest {
protected:
    Scripted host{softib::roce_drivers().at("irdma")};
    peer::Peer& peer = host.peer;

    // Sends a message once no AH is left that its answer could share.
    peer::Message answer_to(const peer::Message& message, Kind answer) {
        await_no_ah();
        peer.send(message);
        return peer.expect(answer);
    }

    static void await_no_ah() {
        EXPECT_TRUE(wait_until([] { return fabric().count("ahs") == 0; }));
    }
};

TEST_F(Irdma, NoAhIsMadeOnTheReceivingThreadOrAtomically) {
    const Gain gain;
    answer_to(Exchange(peer).req(host.service + 1), Kind::rej);
    answer_to(Exchange(peer).dreq(), Kind::drep);

    Exchange remote(peer);
    const ucm::Id id = host.request(remote.req(host.service));
    host.accept(id, remote);
    peer.send(remote.rtu());
    ucm::expect(host.channel, EventType::established);
    peer.send(remote.dreq());
    ucm::expect(host.channel, EventType::disconnected);
    await_no_ah();
    ucm::check(id.disconnect());
    peer.expect(Kind::drep);
    answer_to(remote.dreq(), Kind::drep);

    Exchange server(peer);
    const ucm::Id active = ucm::routed(host.channel, ucm::Address(peer.ip(), ucm::fresh_port()));
    await_no_ah();
    ucm::check(active.connect(ucm::conn_param(ucm::fresh_qpn())));
    server.learn(peer.expect(Kind::req));
    peer.send(server.rep());
    ucm::expect(host.channel, EventType::connect_response);
    answer_to(server.rep(), Kind::mra);
    ucm::check(active.establish());
    peer.expect(Kind::rtu);
    answer_to(server.rep(), Kind::rtu);

    EXPECT_GE(gain.of("ahs_made"), 8);
    EXPECT_EQ(gain.of("ahs_receiving"), 0);
    EXPECT_EQ(gain.of("ahs_atomic") == 0, deviates("shared-handle")) << gain.of("ahs_atomic");
}

TEST_F(Irdma, RepeatsMakeNoAhOfTheirOwn) {
    constexpr int repeats = 100;
    // An AH is kept for 100 ms, less two ticks of the coarsest kernel clock.
    constexpr auto lifetime = 80ms;
    const peer::Message req = Exchange(peer).req(host.service);
    const ucm::Id id = host.pending(req);

    const Gain gain;
    const auto began = last_tick();
    for (int repeat = 0; repeat < repeats; ++repeat) {
        peer.send(req);
        peer.expect(Kind::mra);
    }
    if (deviates("shared-handle")) {
        const int64_t made = gain.of("ahs_made");
        EXPECT_LE(made, 1 + (std::chrono::steady_clock::now() - began) / lifetime);
    } else {
        EXPECT_EQ(gain.of("ahs_made"), repeats);
    }
    EXPECT_EQ(gain.of("ahs_receiving"), 0);
}

// With SR-IOV an MRA maps the sender's id, and a consumer's REJ does not release it.
class Mlx4 : public GuestTest {
protected:
    Scripted host{softib::roce_drivers().at("mlx4_sriov")};
    peer::Peer& peer = host.peer;

    ucm::Id connect_to(Exchange& server) {
        ucm::Id id = ucm::routed(host.channel, ucm::Address(peer.ip(), ucm::fresh_port()), {},
                                 {.ack_timeout = Exchange::patient});
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
        server.learn(peer.expect(Kind::req));
        return id;
    }
};

TEST_F(Mlx4, EarlyResendsAndThenARejLeaveNoMapping) {
    constexpr int resends = 3;
    const peer::Message req = Exchange(peer).req(host.service);
    const ucm::Id id = host.pending(req);
    for (int resend = 0; resend < resends; ++resend) {
        peer.send(req);
        if (!deviates("mlx4-early-mra")) {
            peer.expect(Kind::mra);
        }
    }
    ASSERT_TRUE(wait_until(
        [&] { return host.port_file("cm_rx_duplicates/req") == std::to_string(resends) + "\n"; }));

    ucm::check(id.reject());
    while (peer.receive(scaled(default_timeout)).value().kind() != Kind::rej) {
        ADD_FAILURE() << "an early resend was answered";
    }
    EXPECT_EQ(fabric().count("mappings"), deviates("mlx4-early-mra") ? 0 : 1);
}

// Linux 7.3's driver releases the mapping of an id that sends any REJ.
HAWSER_ONLY_TEST_F(Mlx4, TheRejForAStrayAnswerDoesNotNameAConnectedId, "orphan-reply") {
    Exchange server(peer);
    const ucm::Id id = connect_to(server);
    peer.send(server.rep());
    ucm::expect(host.channel, EventType::connect_response);

    const uint32_t stray = Exchange(peer).id;
    for (peer::Message answer : {server.mra(peer::about_req), server.rep()}) {
        peer.send(answer.with(peer::local_id, stray));
        const peer::Message rej = peer.expect(Kind::rej);
        EXPECT_EQ(rej[peer::remote_id], stray);
        EXPECT_EQ(rej[peer::local_id], 0);
    }
}

// The REJ that an early copy can draw would be final here. The DREQ's copies are the clock.
HAWSER_ONLY_TEST_F(Mlx4, ADreqIsResentEarlyButNoReqOrRep, "early-resend") {
    const Parameter prompt("ib_cm", "first_resend_ms", "1");
    const ucm::Id closing = host.establish(Exchange(peer));
    Exchange server(peer);
    const ucm::Id active = connect_to(server);
    Exchange client(peer);
    const ucm::Id passive = host.request(client.req(host.service));
    host.accept(passive, client);

    ucm::check(closing.disconnect());
    for (int copy = 0; copy < 4; ++copy) {
        EXPECT_EQ(peer.receive(scaled(default_timeout)).value().kind(), Kind::dreq);
    }
}

// The requester asks for an interval of minutes, which must not keep the port full for that long.
HAWSER_ONLY_TEST_F(Mlx4, AnAcceptedRequestIsNotEvictedBeforeAUsualResend, "limits") {
    const Parameter limit("ib_cm", "max_pending", "1");
    const Parameter grace("ib_cm", "grace_ms", "1");
    Exchange busy(peer);
    const ucm::Id id = host.request(busy.req(host.service));
    const auto start = last_tick();
    host.accept(id, busy);

    const peer::Message newcomer = Exchange(peer).req(host.service);
    ASSERT_TRUE(wait_until([&] {
        peer.send(newcomer);
        return host.channel.readable();
    }));
    EXPECT_GE(std::chrono::steady_clock::now() - start, 4s);
    EXPECT_EQ(peer.expect(Kind::rej)[peer::remote_id], busy.id);
}

// This timeout is shorter than the steps in which ib_cm counts an id's age.
TEST_F(Mlx4, EachAgreedResendDrawsAnMra) {
    constexpr uint8_t about_17_ms = 12;
    std::vector<ucm::Id> ids;
    while (ids.size() < 8) {
        const Exchange remote(peer);
        const peer::Message req =
            remote.req(host.service).with(peer::req::remote_response_timeout, about_17_ms);
        ids.push_back(host.pending(req));
        std::this_thread::sleep_for(17ms);
        peer.send(req);
        EXPECT_EQ(peer.expect(Kind::mra)[peer::remote_id], remote.id);
    }
}

} // namespace
} // namespace hawser::habits
