// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Early resends. The agreed interval is minutes unless a test says otherwise, so any resend that
// comes at all is an early one.
#include <thread>

#include "protocol/dialogue.h"
#include "support/parameter.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class EarlyResends : public Dialogue {
protected:
    static constexpr auto earliest = 200ms;

    EarlyResends() { resend_early(); }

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

HAWSER_ONLY_TEST_F(EarlyResends, KeepToTheAgreedNumberAndTotalTime, "early-resend") {
    constexpr uint8_t half_a_second = 17;
    constexpr uint8_t retries = 3;
    Connection connection(peer);
    request(connection, connection.remote.req(service)
                            .with(req::local_response_timeout, half_a_second)
                            .with(req::max_retries, retries));
    const auto start = Clock::now();
    const Message rep = accept(connection);
    EXPECT_EQ(expect_event(EventType::unreachable).code(), -ETIMEDOUT);
    EXPECT_GE(Clock::now() - start, (retries + 1) * 500ms);
    EXPECT_EQ(collect(peer), std::vector(retries, rep));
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

// Linux would not have heard that MRA, and would mend a lost RTU at the agreed time.
HAWSER_ONLY_TEST_F(EarlyResends, AnMraThatTheyProvokeLeavesTheAgreedResends, "early-resend") {
    const Parameter prompt("ib_cm", "first_resend_ms", "1");
    Connection connection(peer);
    request(connection,
            connection.remote.req(service).with(req::local_response_timeout, brief() + 2));
    const Message rep = accept(connection);
    EXPECT_EQ(peer.expect(Kind::rep), rep);
    peer.send(connection.remote.mra(about_rep));
    collect(peer);

    EXPECT_EQ(peer.expect(Kind::rep), rep);
    EXPECT_EQ(peer.expect(Kind::rep), rep);
    peer.send(connection.remote.mra(about_rep));
    collect(peer);
    std::this_thread::sleep_for(1s);
    outlast_two_resends();
    EXPECT_TRUE(silence());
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

HAWSER_ONLY_TEST_F(EarlyResends, LeaveOutSidr, "early-resend") {
    const ucm::Id lookup = ucm::routed(channel, ucm::Address(peer.ip(), peer_port), ucm::datagrams);
    const auto start = Clock::now();
    ucm::check(lookup.connect(ucm::conn_param(0)));
    peer.expect(Kind::sidr_req);
    outlast_two_resends();
    const size_t copies = collect(peer).size();
    EXPECT_LE(copies, static_cast<size_t>((Clock::now() - start) / 4s));
}

} // namespace
} // namespace hawser::peer
