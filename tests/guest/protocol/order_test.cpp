// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A peer's messages overtake each other. Each test tries every order of three of them.
#include <algorithm>
#include <array>

#include "support/dialogue.h"

namespace hawser::peer {
namespace {

class Reordered : public Dialogue {
protected:
    using Order = std::array<Kind, 3>;

    static bool precedes(const Order& order, Kind first, Kind second) {
        return std::ranges::find(order, first) < std::ranges::find(order, second);
    }

    // Sends the messages in that order, and returns the events that they caused.
    std::vector<EventType> play(const Order& order, const std::vector<Message>& messages) {
        for (const Kind kind : order) {
            peer.send(*std::ranges::find(messages, kind, &Message::kind));
            settle();
        }
        std::vector<EventType> events;
        while (channel.readable()) {
            events.push_back(ucm::next_event(channel).type());
        }
        return events;
    }
};

TEST_F(Reordered, AClientsResentReqItsRtuAndItsDreq) {
    Order order{Kind::req, Kind::rtu, Kind::dreq};
    do {
        SCOPED_TRACE(testing::PrintToString(order));
        const Connection connection = reach(State::rep_sent);
        const Exchange& remote = connection.remote;
        std::vector expected{EventType::disconnected};
        if (precedes(order, Kind::rtu, Kind::dreq)) {
            expected.insert(expected.begin(), EventType::established);
        }
        EXPECT_EQ(play(order, {remote.req(service), remote.rtu(), remote.dreq()}), expected);

        if (order.front() == Kind::req && deviates("repeat-answer")) {
            peer.expect(Kind::rep);
        }
        ucm::check(connection.local.disconnect());
        EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
    } while (std::ranges::next_permutation(order).found);
}

// A REJ that takes back a REP means nothing before that REP.
TEST_F(Reordered, AServersMraItsRepAndItsRej) {
    Order order{Kind::mra, Kind::rej, Kind::rep};
    do {
        SCOPED_TRACE(testing::PrintToString(order));
        Connection connection = reach(State::req_sent);
        const Exchange& remote = connection.remote;
        const bool taken_back = precedes(order, Kind::rep, Kind::rej);
        std::vector expected{EventType::connect_response};
        if (taken_back) {
            expected.push_back(EventType::rejected);
        }
        EXPECT_EQ(play(order, {remote.mra(about_req), remote.rep(), remote.rej(about_other)}),
                  expected);

        ucm::check(connection.local.destroy().error);
        EXPECT_EQ(collect(peer).size(), taken_back ? 0U : 1U);
    } while (std::ranges::next_permutation(order).found);
}

} // namespace
} // namespace hawser::peer
