// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The window of unanswered messages per peer. A slot also frees with time, so a slow machine sees
// more messages than a fast one, and each bound here allows for that.
#include <algorithm>

#include "protocol/dialogue.h"
#include "support/parameter.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t window = 64;
constexpr size_t burst = 4 * window;
constexpr auto slot_lifetime = 100ms;

class Pacing : public Dialogue {
protected:
    // Connects a burst of ids to the peer, which does not answer.
    void connect_burst() {
        while (ids.size() < burst) {
            ids.push_back(routed_to(peer));
        }
        start = Clock::now();
        for (const ucm::Id& id : ids) {
            qpns.push_back(ucm::fresh_qpn());
            ucm::check(id.connect(ucm::conn_param(qpns.back())));
        }
    }

    std::vector<Connection> establish(Peer& remote, size_t count) {
        std::vector<Connection> connections;
        while (connections.size() < count) {
            Connection& connection = connections.emplace_back(remote);
            connection.local = routed_to(remote);
            ucm::check(connection.local.connect(ucm::conn_param(ucm::fresh_qpn())));
            connection.remote.learn(remote.expect(Kind::req));
            remote.send(connection.remote.rep());
            expect_event(EventType::connect_response);
            ucm::check(connection.local.establish());
            remote.expect(Kind::rtu);
        }
        return connections;
    }

    // Adds what has arrived to `seen`.
    void catch_up() {
        const auto messages = collect(peer);
        seen.insert(seen.end(), messages.begin(), messages.end());
    }

    // Receives a number of messages, checking that they come no faster than slots expire.
    void receive_paced(Kind kind, size_t count) {
        while (seen.size() < count) {
            seen.push_back(peer.expect(kind));
            if (deviates("pacing")) {
                const size_t expiries = (Clock::now() - start) / slot_lifetime;
                ASSERT_LE(seen.size(), window * (1 + expiries));
            }
        }
        EXPECT_TRUE(silence());
    }

    std::vector<uint32_t> seen_values(Kind kind, Field field) const {
        std::vector<uint32_t> values;
        for (const Message& message : seen) {
            if (message.kind() == kind) {
                values.push_back(static_cast<uint32_t>(message[field]));
            }
        }
        return values;
    }

    std::vector<ucm::Id> ids;
    std::vector<uint32_t> qpns;
    std::vector<Message> seen;
    Clock::time_point start;
};

TEST_F(Pacing, EveryRequestGoesOutOnceAndInOrder) {
    connect_burst();
    receive_paced(Kind::req, burst);
    EXPECT_EQ(seen_values(Kind::req, req::qpn), qpns);
}

TEST_F(Pacing, EveryReplyGoesOutOnceAndInOrder) {
    while (ids.size() < burst) {
        Connection connection(peer);
        request(connection, connection.remote.req(service));
        ids.push_back(std::move(connection.local));
    }
    start = Clock::now();
    for (const ucm::Id& id : ids) {
        qpns.push_back(ucm::fresh_qpn());
        ucm::check(id.accept(ucm::conn_param(qpns.back())));
    }
    receive_paced(Kind::rep, burst);
    EXPECT_EQ(seen_values(Kind::rep, rep::qpn), qpns);
}

HAWSER_ONLY_TEST_F(Pacing, AnAnswerOrAnMraFreesASlot, "pacing") {
    connect_burst();
    for (size_t answered = 0; answered + window < burst; ++answered) {
        catch_up();
        ASSERT_GE(seen.size(), window + answered);
        Exchange remote(peer);
        remote.learn(seen[answered]);
        const std::array answers = {remote.mra(about_req), remote.rej(about_req), remote.rep()};
        peer.send(answers.at(answered % answers.size()));
    }
    catch_up();
    EXPECT_EQ(seen_values(Kind::req, req::qpn), qpns);
}

HAWSER_ONLY_TEST_F(Pacing, RepliesTeardownAndOtherPeersDoNotQueueBehindRequests, "pacing") {
    Connection leaving = reach(State::passive_established);
    Connection waiting = reach(State::req_received);
    Peer other(link(), fresh_ip());
    const ucm::Id elsewhere = routed_to(other);
    connect_burst();

    ucm::check(leaving.local.disconnect());
    ucm::check(waiting.local.accept(ucm::conn_param(ucm::fresh_qpn())));
    ucm::check(elsewhere.connect(ucm::conn_param(ucm::fresh_qpn())));
    catch_up();
    EXPECT_EQ(seen_values(Kind::dreq, remote_id), std::vector{leaving.remote.id});
    EXPECT_EQ(seen_values(Kind::rep, remote_id), std::vector{waiting.remote.id});
    EXPECT_EQ(collect(other).size(), 1U);
}

HAWSER_ONLY_TEST_F(Pacing, AFullBacklogDoesNotHoldUpAnotherPort, "pacing") {
    const ucm::Id elsewhere = ucm::routed(channel, ucm::Address(peer.ip(), peer_port + 1));
    connect_burst();
    const uint32_t qpn = ucm::fresh_qpn();
    ucm::check(elsewhere.connect(ucm::conn_param(qpn)));
    catch_up();
    EXPECT_EQ(std::ranges::count(seen_values(Kind::req, req::qpn), qpn), 1);
}

HAWSER_ONLY_TEST_F(Pacing, ARequestDoesNotOvertakeADreq, "pacing") {
    std::vector<Connection> connections = establish(peer, 2 * window);
    const ucm::Id successor = routed_to(peer);
    for (const Connection& connection : connections) {
        ucm::check(connection.local.disconnect());
    }
    ucm::check(successor.connect(ucm::conn_param(ucm::fresh_qpn())));
    for (size_t count = 0; count < connections.size(); ++count) {
        peer.expect(Kind::dreq);
    }
    peer.expect(Kind::req);
}

// More than pacing lets out, to a silent peer, in the second that removal allows for it.
HAWSER_ONLY_TEST_F(Pacing, RemovalSendsWhatDestroyedIdsHaveLeftQueued, "pacing") {
    const Parameter narrow("ib_cm", "window", "2");
    Link doomed("rxe_doomed", "tap_doomed", "198.51.100.1");
    Peer remote(doomed, "198.51.100.2");
    const size_t count = establish(remote, window).size();
    doomed.device().remove();
    EXPECT_EQ(collect(remote).size(), count);
}

// The peer hears of an id's end if, and only if, it has heard of the id.
HAWSER_ONLY_TEST_F(Pacing, DestroyDropsAnUnsentRequest, "pacing") {
    connect_burst();
    while (!ids.empty()) {
        ids.pop_back();
    }
    catch_up();
    auto requested = seen_values(Kind::req, local_id);
    auto rejected = seen_values(Kind::rej, local_id);
    std::ranges::sort(requested);
    std::ranges::sort(rejected);
    EXPECT_GE(requested.size(), window);
    EXPECT_EQ(rejected, requested);

    // Every slot is free again.
    seen.clear();
    connect_burst();
    catch_up();
    EXPECT_GE(seen.size(), window);
}

} // namespace
} // namespace hawser::peer
