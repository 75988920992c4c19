// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The window of unanswered messages per peer. A slot also frees with time, so a slow machine sees
// more messages than a fast one, and each bound here allows for that.
#include <algorithm>
#include <thread>

#include "lib/wait.h"
#include "support/dialogue.h"
#include "support/parameter.h"
#include "support/softib_habits.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t window = 64;
constexpr size_t widest = 256;
constexpr size_t burst = 4 * window;
constexpr auto slot_lifetime = 100ms;
constexpr auto longest_wait = 500ms;

class Pacing : public Dialogue {
protected:
    // Connects a burst of ids to the peer, which does not answer.
    void connect_burst(size_t count = burst) {
        while (ids.size() < count) {
            ids.push_back(routed_to(peer));
        }
        start = Clock::now();
        for (const ucm::Id& id : ids) {
            qpns.push_back(ucm::fresh_qpn());
            ucm::check(id.connect(ucm::conn_param(qpns.back())));
        }
    }

    // Likewise accepts a burst of its requests.
    void accept_burst() {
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

    // Receives a number of messages, checking that until they are overdue, they come no faster
    // than slots expire.
    void receive_paced(Kind kind, size_t count, size_t at_once = window) {
        while (seen.size() < count) {
            seen.push_back(peer.expect(kind));
            if (deviates("pacing") && Clock::now() - start < longest_wait) {
                const size_t expiries = (Clock::now() - start) / slot_lifetime;
                ASSERT_LE(seen.size(), at_once + window * expiries);
            }
        }
        EXPECT_TRUE(silence());
    }

    void expect_removal_to_tell(Link& doomed, Peer& remote, size_t count) {
        doomed.device().remove();
        const size_t told = collect(remote).size();
        if (softib::chosen_habit("dead_removal")) {
            EXPECT_LE(told, count);
        } else {
            EXPECT_EQ(told, count);
        }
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
    accept_burst();
    receive_paced(Kind::rep, burst);
    EXPECT_EQ(seen_values(Kind::rep, rep::qpn), qpns);
}

HAWSER_ONLY_TEST_F(Pacing, AnAnswerOrAnMraFreesASlot, "pacing") {
    const FixedWindow fixed(window);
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

// The kernel knows a peer for as long as some id has a path to it.
class Growth : public Pacing {
protected:
    static constexpr auto prompt_reply = 50ms;

    // Has the peer refuse a REQ or a REP, and returns a bound on how long that took.
    Clock::duration refuse(Kind kind, Clock::duration delay = {}) {
        Connection connection(peer);
        if (kind == Kind::rep) {
            request(connection, connection.remote.req(service));
        } else {
            connection.local = routed_to(peer);
        }
        const auto param = ucm::conn_param(ucm::fresh_qpn());
        const auto began = Clock::now();
        ucm::check(kind == Kind::rep ? connection.local.accept(param, passive_uid)
                                     : connection.local.connect(param));
        connection.remote.learn(peer.expect(kind));
        std::this_thread::sleep_for(delay);
        peer.send(connection.remote.rej(kind == Kind::rep ? about_rep : about_req));
        expect_event(EventType::rejected);
        return Clock::now() - began;
    }

    // Goes on until the answers that were surely prompt lead the others by `count`.
    void answer_promptly(Kind kind, size_t count) {
        const auto deadline = Clock::now() + scaled(60s);
        for (size_t lead = 0; lead < count;) {
            ASSERT_LT(Clock::now(), deadline);
            if (refuse(kind) < (kind == Kind::rep ? prompt_reply : slot_lifetime)) {
                ++lead;
            } else if (lead > 0) {
                --lead;
            }
        }
    }

    const Connection anchor = reach(State::req_received);
};

HAWSER_ONLY_TEST_F(Growth, PromptAnswersWidenTheWindow, "pacing") {
    answer_promptly(Kind::req, widest - window);
    connect_burst(widest);
    EXPECT_EQ(collect(peer).size(), widest);
}

HAWSER_ONLY_TEST_F(Growth, ItHasABoundAndSilenceUndoesIt, "pacing") {
    answer_promptly(Kind::req, widest);
    connect_burst(widest + 2 * window);
    receive_paced(Kind::req, ids.size(), widest);
}

HAWSER_ONLY_TEST_F(Growth, LateAnswersDoNotWidenIt, "pacing") {
    refuse(Kind::req, slot_lifetime);
    connect_burst(2 * window);
    receive_paced(Kind::req, ids.size());
}

HAWSER_ONLY_TEST_F(Growth, AResendBeforeASlotsTimeCostsNothing, "early-resend") {
    answer_promptly(Kind::req, widest - window);
    const auto began = Clock::now();
    {
        const Parameter prompt("ib_cm", "first_resend_ms", "1");
        Connection hasty(peer);
        const Message req = connect(hasty);
        EXPECT_EQ(peer.expect(Kind::req), req);
    }
    const bool maybe_late = Clock::now() - began >= slot_lifetime;
    collect(peer);

    connect_burst(widest);
    EXPECT_GE(collect(peer).size(), maybe_late ? widest - 1 : widest);
}

HAWSER_ONLY_TEST_F(Growth, AWindowThatIsSetStays, "pacing") {
    const FixedWindow fixed(window);
    answer_promptly(Kind::req, window);
    connect_burst(2 * window);
    receive_paced(Kind::req, ids.size());
}

HAWSER_ONLY_TEST_F(Growth, AnIdsOwnWindowStays, "pacing") {
    answer_promptly(Kind::req, window);
    while (ids.size() < 2 * window) {
        ids.push_back(routed_with(HAWSER_OPTION_WINDOW, window));
    }
    connect_burst(ids.size());
    receive_paced(Kind::req, ids.size());
}

HAWSER_ONLY_TEST_F(Growth, RepliesEarnTheirOwn, "pacing") {
    answer_promptly(Kind::rep, widest - window);
    accept_burst();
    EXPECT_EQ(collect(peer).size(), widest);
}

HAWSER_ONLY_TEST_F(Growth, ASlowAnswerToAReplyTakesASlotBack, "pacing") {
    constexpr size_t count = 4;
    for (const auto delay : {0ms, prompt_reply}) {
        for (size_t answer = 0; answer < count; ++answer) {
            refuse(Kind::rep, delay);
        }
    }
    accept_burst();
    receive_paced(Kind::rep, burst);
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

TEST_F(Pacing, NorDoesARequestQueueBehindReplies) {
    const ucm::Id id = routed_to(peer);
    accept_burst();
    ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
    catch_up();
    EXPECT_EQ(seen_values(Kind::req, req::qpn).size(), 1U);
}

HAWSER_ONLY_TEST_F(Pacing, AFullBacklogDoesNotHoldUpAnotherPort, "pacing") {
    const ucm::Id elsewhere = ucm::routed(channel, ucm::Address(peer.ip(), peer_port + 1));
    connect_burst();
    const uint32_t qpn = ucm::fresh_qpn();
    ucm::check(elsewhere.connect(ucm::conn_param(qpn)));
    catch_up();
    EXPECT_EQ(std::ranges::count(seen_values(Kind::req, req::qpn), qpn), 1);
}

// At the window's own pace, these would take longer than a test waits.
HAWSER_ONLY_TEST_F(Pacing, NoMessageWaitsLongForASilentPeer, "pacing") {
    const FixedWindow narrow(1);
    connect_burst(2 * burst);
    const auto deadline = start + scaled(default_timeout);
    while (seen.size() < ids.size()) {
        seen.push_back(peer.expect(Kind::req));
        ASSERT_LT(Clock::now(), deadline) << "after " << seen.size();
    }
    EXPECT_EQ(seen_values(Kind::req, req::qpn), qpns);
}

// Overdue messages fill the peer's receive queue, and then leave only as slots expire.
HAWSER_ONLY_TEST_F(Pacing, APeerThatAnswersSlowlyIsNotFlooded, "pacing") {
    constexpr size_t receive_queue = 512;
    const FixedWindow fixed(window);
    while (ids.size() < 4 * receive_queue) {
        ids.push_back(routed_to(peer));
    }
    start = Clock::now();
    auto last_answer = start;
    size_t connected = 0;
    for (size_t answers = 0; answers < 8; ++answers) {
        const auto due = Clock::now() + slot_lifetime;
        do {
            ucm::check(connected < ids.size()
                           ? ids[connected++].connect(ucm::conn_param(ucm::fresh_qpn()))
                           : usleep(1000));
        } while (Clock::now() < due);
        catch_up();
        const size_t expiries = (Clock::now() - start) / slot_lifetime;

        Exchange remote(peer);
        remote.learn(seen.at(answers));
        const auto answering = Clock::now();
        peer.send(remote.rej(about_req));
        expect_event(EventType::rejected);
        if (Clock::now() - std::exchange(last_answer, answering) >= longest_wait) {
            break; // On so slow a machine, the peer counts as silent.
        }
        ASSERT_LE(seen.size(), receive_queue + answers + window * (expiries + 1));
    }

    // Their REJs would leave the link no room for the next test.
    ids.clear();
    collect(peer);
}

// Two windows of connections are disconnected, and the peer does not answer.
class QueuedDreqs : public Pacing {
protected:
    void disconnect_all() const {
        for (const Connection& connection : connections) {
            ucm::check(connection.local.disconnect());
        }
    }

    // Whether the last connection's DREQ has come, and before any message of that kind.
    bool last_dreq_precedes(Kind kind) {
        catch_up();
        const auto other = std::ranges::find(seen, kind, &Message::kind);
        EXPECT_NE(other, seen.end()) << "the successor has waited";
        return std::any_of(seen.begin(), other, [&](const Message& message) {
            return message[remote_id] == connections.back().remote.id;
        });
    }

    // Each DREQ still goes out once.
    void expect_the_rest() {
        while (seen.size() <= connections.size()) {
            seen.push_back(peer.expect(Kind::dreq));
        }
        EXPECT_TRUE(silence());
    }

    const std::vector<Connection> connections = establish(peer, 2 * window);
    const ucm::rdma_ucm_conn_param same_qp = ucm::conn_param(connections.back().remote.kernel_qpn);
};

TEST_F(QueuedDreqs, ARequestDoesNotOvertakeThatOfItsQp) {
    const ucm::Id successor = routed_to(peer);
    disconnect_all();
    ucm::check(successor.connect(same_qp));
    EXPECT_TRUE(last_dreq_precedes(Kind::req));
    expect_the_rest();
}

TEST_F(QueuedDreqs, NorDoesAReplyOnAnotherService) {
    const Connection successor = reach(State::req_received);
    disconnect_all();
    ucm::check(successor.local.accept(same_qp));
    EXPECT_TRUE(last_dreq_precedes(Kind::rep));
    expect_the_rest();
}

TEST_F(QueuedDreqs, ARequestForAnotherQpWaitsForNone) {
    const ucm::Id bystander = routed_to(peer);
    disconnect_all();
    ucm::check(bystander.connect(ucm::conn_param(ucm::fresh_qpn())));
    catch_up();
    EXPECT_EQ(seen_values(Kind::req, req::qpn).size(), 1U);
}

HAWSER_ONLY_TEST_F(Pacing, RemovalSendsWhatIsStillQueued, "pacing") {
    const FixedWindow narrow(2);
    Link doomed("rxe_doomed", "tap_doomed", "198.51.100.1");
    Peer remote(doomed, "198.51.100.2");
    const std::vector<Connection> connections = establish(remote, window);
    for (const Connection& connection : connections) {
        ucm::check(connection.local.disconnect());
    }
    expect_removal_to_tell(doomed, remote, connections.size());
}

HAWSER_ONLY_TEST_F(Pacing, RemovalTellsMorePeersThanThePortMayHaveSends, "limits") {
    Link doomed("rxe_doomed", "tap_doomed", "198.51.100.1");
    Peer remote(doomed, "198.51.100.2");
    const std::vector<Connection> connections = establish(remote, window);
    const Parameter limit("ib_cm", "max_sends", "1");
    expect_removal_to_tell(doomed, remote, connections.size());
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
