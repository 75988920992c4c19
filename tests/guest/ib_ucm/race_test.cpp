// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Destroys that meet messages on their way, and two hosts that call each other all at once.

#include <atomic>
#include <deque>
#include <map>
#include <thread>

#include "ib_ucm/fixture.h"
#include "support/machine.h"

namespace hawser::ib_ucm {
namespace {

using namespace std::chrono_literals;
using enum EventType;

class Races : public IbUcmTest {
protected:
    const Route route = route_on(Medium::softib);
};

IB_UCM_TEST_F(Races, ADestroyInEachStateReportsTheEventsThatWereRead) {
    uint32_t read_by_active = 0;
    uint32_t read_by_passive = 0;
    // The first step is the request, which is the listener's event.
    for (size_t taken = 1; taken < life_steps.size(); ++taken) {
        const LifeStep& step = life_steps.at(taken);
        uint32_t& read_before = step.to_server ? read_by_passive : read_by_active;
        for (int round = 0; round < 4; ++round) {
            Pair pair(route);
            pair.live(taken);
            Id& id = step.to_server ? pair.passive : pair.active;
            const Channel& channel = id.channel();
            std::atomic<bool> destroyed = false;
            uint32_t read = read_before;
            Reply<uint32_t> reported;
            const auto send_and_read = [&] {
                // The other end may have heard of the destroy already.
                const int error = step.send(pair);
                EXPECT_TRUE(error == 0 || error == EINVAL) << error;
                while (!destroyed) {
                    read += channel.readable(1ms) && channel.get_event().error == 0 ? 1 : 0;
                }
            };
            ucm::race(send_and_read, [&] {
                std::this_thread::sleep_for(round * round * 100us * slowdown());
                reported = id.destroy();
                destroyed = true;
            });
            EXPECT_EQ(reported.value(), read) << step.event << ", round " << round;
            EXPECT_FALSE(channel.readable()) << step.event << ", round " << round;
        }
        ++read_before;
    }
}

IB_UCM_TEST_F(Races, EachRequestToAClosingListenerIsDeliveredOrRejected) {
    constexpr size_t callers = 6;
    for (size_t round = 0; round < 6; ++round) {
        Pair pair(route);
        pair.connect();
        const Channel client(route.client);
        std::deque<Id> ids;
        std::deque<Id> delivered;
        const auto call = [&] {
            while (ids.size() < callers) {
                const abi::Req terms = req_terms(pair.service, fresh_qpn());
                ucm::check(ids.emplace_back(client).send_req(terms, pair.path));
            }
        };
        ucm::race(call, [&] {
            while (delivered.size() < round / 2) {
                delivered.push_back(Id::adopt(pair.server, expect(pair.server, req_received).id));
            }
            EXPECT_EQ(pair.listener.destroy().value(), 1 + delivered.size());
        });

        for (size_t rejected = delivered.size(); rejected < callers; ++rejected) {
            const uint32_t reason = expect(client, rej_received).rej_reason;
            EXPECT_TRUE(reason == rej_consumer || reason == rej_invalid_service_id) << reason;
        }
        for (const Id& id : delivered) {
            ASSERT_EQ(id.send_rep(rep_terms(fresh_qpn(), 1)), 0);
            expect(client, rep_received);
        }
        EXPECT_EQ(Id(pair.server).listen(pair.service), 0);
        ASSERT_EQ(pair.active.send_dreq(), 0);
        EXPECT_EQ(expect(pair.server, dreq_received).id, pair.passive.handle());
    }
}

IB_UCM_TEST_F(Races, ClosingAListenersFileRejectsItsUnreadRequestsAndLookups) {
    Pair pair(route);
    const Id asker(pair.client);
    ASSERT_EQ(pair.active.send_req(pair.req, pair.path), 0);
    ASSERT_EQ(asker.send_sidr_req(pair.service, pair.path, 4000, 15), 0);
    await_unread(2);
    pair.listener.release();
    pair.server.close();

    std::map<uint32_t, EventType> answers;
    for (int count = 0; count < 2; ++count) {
        const Event event = next_event(pair.client);
        answers[event.id] = event.type();
    }
    EXPECT_EQ(answers, (std::map<uint32_t, EventType>{{pair.active.handle(), rej_received},
                                                      {asker.handle(), sidr_rep_received}}));
}

IB_UCM_TEST_F(Races, ARepThatRacesTheClientsDestroyFailsOrNotAndOneRejFollows) {
    Pair pair(route);
    for (int round = 0; round < 16; ++round) {
        pair.active = Id(pair.client);
        pair.req.qpn = fresh_qpn();
        pair.rep.qpn = fresh_qpn();
        pair.request();
        int error = 0;
        ucm::race([&] { ucm::check(pair.active.destroy().error); },
                  [&] {
                      std::this_thread::sleep_for(round % 4 * 100us * slowdown());
                      error = pair.passive.send_rep(pair.rep);
                  });
        EXPECT_TRUE(error == 0 || error == EINVAL) << error;
        EXPECT_EQ(expect(pair.server, rej_received).uid, error == 0 ? Pair::passive_uid : 0);
        EXPECT_EQ(pair.passive.destroy().value(), 1U);
    }
}

// One of two hosts. It makes all of its calls before it answers any.
class Caller {
public:
    Caller(const std::string& device, const Path& way, uint64_t service, uint32_t first_qpn)
        : channel_(device), path_(way), service_(service), qpn_(first_qpn) {
        ucm::check(listener_.listen(service));
    }

    void run(int calls) {
        for (int call = 0; call < calls; ++call) {
            Id id(channel_);
            ucm::check(id.send_req(req_terms(service_, qpn_++), path_), "SEND_REQ");
            id.release();
        }
        while (seen[rep_received] < calls || seen[rtu_received] < calls) {
            answer(next_event(channel_));
        }
    }

    std::map<EventType, int> seen;

private:
    // The ids go with the file.
    void answer(const Event& event) {
        ++seen[event.type()];
        Id id = Id::adopt(channel_, event.id);
        if (event.type() == req_received) {
            ucm::check(id.send_rep(rep_terms(qpn_++, 1)), "SEND_REP");
        } else if (event.type() == rep_received) {
            ucm::check(id.send_rtu(), "SEND_RTU");
        }
        id.release();
    }

    Channel channel_;
    Id listener_{channel_};
    Path path_;
    uint64_t service_;
    uint32_t qpn_;
};

IB_UCM_TEST_F(Races, TwoHostsCallEachOtherAllAtOnce) {
    // Even the debug kernel's share is several times the window of unanswered requests.
    const int calls = on_debug_kernel() ? 250 : 1000;
    const uint64_t service = fresh_service();
    Caller near(route.client, route.out, service, 0x600000);
    Caller far(route.server, route.back, service, 0x700000);
    ucm::race([&] { near.run(calls); }, [&] { far.run(calls); });

    const std::map<EventType, int> once_each{
        {req_received, calls}, {rep_received, calls}, {rtu_received, calls}};
    EXPECT_EQ(near.seen, once_each);
    EXPECT_EQ(far.seen, once_each);
}

} // namespace
} // namespace hawser::ib_ucm
