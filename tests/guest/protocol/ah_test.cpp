// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Which messages share an address handle.
#include <algorithm>
#include <array>
#include <deque>
#include <functional>

#include "support/dialogue.h"
#include "support/parameter.h"
#include "support/tick.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Counts the handles that ib_cm makes, by a fault countdown that is too long to end.
class HandleCount {
public:
    int64_t made() const {
        const int64_t left = std::stoll(read_file(parameter_path("ib_cm", "fail_nth")));
        return (plenty - left) / points_each;
    }

private:
    static constexpr int64_t plenty = 1000000;
    static constexpr int64_t points_each = 2;

    Parameter function_{"ib_cm", "fail_in", "cm_ah_create"};
    Parameter countdown_{"ib_cm", "fail_nth", std::to_string(plenty)};
};

class Handles : public Dialogue {
protected:
    // 100 ms, less two ticks of the coarsest kernel clock.
    static constexpr auto lifetime = 80ms;

    static void start(const ucm::Id& id) {
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
    }

    // Earlier tests may have left DREQs, whose resends can take a handle each.
    static void expect_one_at_a_time(const std::function<void()>& send) {
        const uint64_t resent_before = counter("cm_tx_retries", Kind::dreq);
        const HandleCount count;
        const auto began = last_tick();
        send();
        settle();
        const int64_t made = count.made();
        const int64_t resent = counter("cm_tx_retries", Kind::dreq) - resent_before;
        EXPECT_LE(made - resent, 2 + (Clock::now() - began) / lifetime);
        EXPECT_GE(made, 1);
    }
};

HAWSER_ONLY_TEST_F(Handles, ABurstToOnePeerSharesThem, "shared-handle") {
    std::vector<ucm::Id> ids;
    while (ids.size() < 48) {
        ids.push_back(routed_to(peer));
    }

    expect_one_at_a_time([&] { std::ranges::for_each(ids, start); });
    EXPECT_EQ(collect(peer).size(), ids.size());
}

// Each id is destroyed at once, so only the handle keeps the peer known.
HAWSER_ONLY_TEST_F(Handles, SoDoConnectionsThatFollowEachOther, "shared-handle") {
    expect_one_at_a_time([&] {
        for (int connection = 0; connection < 48; ++connection) {
            start(routed_to(peer));
            peer.expect(Kind::req);
            peer.expect(Kind::rej);
        }
    });
}

HAWSER_ONLY_TEST_F(Handles, SoDoRepeats, "shared-handle") {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    request(connection, req);

    expect_one_at_a_time([&] {
        const Message rep = accept(connection);
        for (int repeat = 0; repeat < 48; ++repeat) {
            peer.send(req);
            EXPECT_EQ(peer.expect(Kind::rep), rep);
        }
    });
}

TEST_F(Handles, EachConnectionKeepsItsTrafficClass) {
    const std::array<uint8_t, 9> classes = {0x20, 0x20, 0x68, 0x20, 0, 0x40, 0x48, 0x68, 0x20};
    std::vector<ucm::Id> ids;
    ids.reserve(classes.size());
    for (const uint8_t tos : classes) {
        ids.push_back(routed_to(peer, Exchange::patient, tos));
    }

    for (size_t index = 0; index < ids.size(); ++index) {
        start(ids[index]);
        peer.expect(Kind::req);
        EXPECT_EQ(peer.traffic_class(), classes.at(index));
    }
}

// There are more peers than a port keeps handles.
TEST_F(Handles, EachPeerGetsItsOwnMessages) {
    std::deque<Peer> peers;
    std::vector<ucm::Id> ids;
    while (peers.size() < 130) {
        ids.push_back(routed_to(peers.emplace_back(link(), fresh_ip())));
    }

    for (const ucm::Id& id : ids) {
        start(id);
    }
    for (Peer& each : peers) {
        EXPECT_EQ(each.expect(Kind::req)[req::remote_gid], gid_of(each.endpoint().ip));
    }
}

} // namespace
} // namespace hawser::peer
