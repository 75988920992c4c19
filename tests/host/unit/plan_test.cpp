// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The seeded plans, and the checks of requests and messages against them.
#include "tools/stress/plan.h"

#include <gtest/gtest.h>

#include <set>

#include "tools/stress/listener.h"
#include "tools/stress/payload.h"

namespace hawser::stress {
namespace {

constexpr size_t request_data_size = 56;
constexpr Planner planner{.seed = 7, .cycle = 3, .worker = 0, .workers = 2};
constexpr Planner ib_planner{7, 3, 0, 2, Api::ib_ucm};

Plan plan_with(Script script, Host host = Host::target_first) {
    Plan plan = planner.fleeting(0);
    plan.script = script;
    plan.destination = {1, host, false};
    return plan;
}

TEST(Planner, FollowsFromTheSeedTheCycleAndTheWorker) {
    EXPECT_TRUE(planner.lasting(20) == Planner(planner).lasting(20));
    std::set<uint64_t> tokens;
    for (const Planner& other :
         {planner, Planner{8, 3, 0, 2}, Planner{7, 4, 0, 2}, Planner{7, 3, 1, 2}}) {
        tokens.insert(
            {other.fleeting(0).token, other.fleeting(1).token, other.lasting(9)[0].token});
    }
    EXPECT_EQ(tokens.size(), 12U);
}

TEST(Planner, SharesOutTheConnectionsAndReachesEveryListener) {
    for (const unsigned workers : {1U, 2U, 7U, most_workers}) {
        size_t lasting = 0;
        size_t stalls = 0;
        std::set<std::string> listeners;
        for (unsigned worker = 0; worker < workers; worker++) {
            stalls += Planner{1, 1, worker, workers}.stalls().size();
            for (const Plan& plan : Planner{1, 1, worker, workers}.lasting(100)) {
                const Destination& to = plan.destination;
                lasting++;
                listeners.insert(
                    Post{to.worker, to.wildcard ? std::nullopt : std::optional(to.host)}
                        .address()
                        .to_string());
            }
        }
        EXPECT_EQ(lasting, std::max(100U, 3 * workers));
        EXPECT_EQ(listeners.size(), 3 * workers);
        EXPECT_EQ(stalls, 6U);
    }
}

TEST(Planner, DrawsEveryEndingWithAndWithoutADelay) {
    for (const auto& [drawer, scripts] : {std::pair{planner, 11U}, std::pair{ib_planner, 12U}}) {
        std::set<std::tuple<Action, Side, State, bool>> endings;
        for (uint64_t index = 0; index < 1000; index++) {
            const Plan plan = drawer.fleeting(index);
            endings.emplace(plan.script.action, plan.script.actor, plan.script.stage,
                            plan.delay_ms > 0);
        }
        EXPECT_EQ(endings.size(), 2 * scripts);
    }
}

TEST(Plan, AsksForAServiceThatOnlyItsListenerServes) {
    std::set<uint64_t> masked;
    for (const Plan& plan : ib_planner.lasting(200)) {
        const auto [worker, host, wildcard, rank] = plan.destination;
        const uint64_t range = service_id(worker_port(worker, true), 0);
        EXPECT_EQ((plan.service_id() & wildcard_service_mask) == range, wildcard);
        if (wildcard) {
            masked.insert(plan.service_id());
        } else {
            EXPECT_EQ(plan.service_id(),
                      service_id(worker_port(worker, false), static_cast<uint16_t>(host)));
        }
    }
    EXPECT_GT(masked.size(), 10U);
}

TEST(Plan, SurvivesTheTripAsPrivateData) {
    std::vector<Plan> plans = {planner.bystanders().front()};
    for (const Planner& drawer : {planner, ib_planner}) {
        std::ranges::copy(drawer.stalls(), std::back_inserter(plans));
        for (uint64_t index = 0; index < 100; index++) {
            plans.push_back(drawer.fleeting(index));
        }
    }
    for (const Plan& plan : plans) {
        std::string data = plan.encode();
        ASSERT_LE(data.size(), request_data_size);
        data.resize(request_data_size);
        EXPECT_TRUE(Plan::decode(data) == plan) << plan.describe();
    }
}

TEST(Plan, IsNotFoundInOtherData) {
    const std::string good = planner.fleeting(0).encode();
    for (size_t length = 0; length < good.size(); length++) {
        EXPECT_FALSE(Plan::decode(good.substr(0, length))) << length;
    }
    EXPECT_FALSE(Plan::decode(std::string(request_data_size, '\0')));

    // Any value is a valid token, cycle or delay. All other bytes are checked.
    size_t refused = 0;
    for (size_t index = 0; index < good.size(); index++) {
        std::string bad = good;
        bad[index] = '\xff';
        refused += Plan::decode(bad) ? 0 : 1;
    }
    EXPECT_EQ(refused, good.size() - sizeof(Plan::token) - sizeof(Plan::cycle) - 1);
}

TEST(Plan, ExcusesOnlyWhatThePeerIsGoingToDo) {
    const Plan lasting = planner.lasting(9).front();
    EXPECT_FALSE(lasting.circumstances(Side::client, false).peer_leaves);
    EXPECT_FALSE(lasting.circumstances(Side::server, false).peer_leaves);

    const Plan rejected = plan_with({Action::reject, Side::server, State::requested});
    EXPECT_TRUE(rejected.circumstances(Side::client, false).peer_leaves);
    EXPECT_FALSE(rejected.circumstances(Side::client, false).peer_accepts);
    EXPECT_FALSE(rejected.circumstances(Side::server, false).peer_leaves);
}

TEST(Plan, DoesNotLetARemovalExcuseTheSpareDevice) {
    EXPECT_TRUE(planner.lasting(9).front().circumstances(Side::client, true).removing);
    EXPECT_FALSE(planner.bystanders().front().circumstances(Side::client, true).removing);
}

class Request : public testing::Test {
protected:
    std::string complaint(const Post& post, uint32_t cycle = planner.cycle) const {
        try {
            EXPECT_TRUE(check_arrival(post, cycle, arrival) == plan);
            return "";
        } catch (const Violation& violation) {
            return violation.what();
        }
    }

    Plan plan = plan_with({Action::keep, Side::client, State::established}, Host::target_second);
    Arrival arrival{plan.encode(), plan.destination.address(), target_name};
    const Post right{1, Host::target_second};
};

TEST_F(Request, PassesAtItsOwnListener) {
    EXPECT_EQ(complaint(right), "");
    plan.destination.wildcard = true;
    arrival = {plan.encode(), plan.destination.address(), target_name};
    EXPECT_EQ(complaint({1, std::nullopt}), "");
}

TEST_F(Request, IsCaughtAtAnyOtherListener) {
    for (const Post& post : {Post{1, Host::target_first}, Post{1, Host::spare},
                             Post{1, std::nullopt}, Post{0, Host::target_second}}) {
        EXPECT_TRUE(complaint(post).ends_with("is for another listener"));
    }
}

TEST_F(Request, IsCaughtWithAWrongLocalAddress) {
    arrival.local_address = Address("0.0.0.0", 1);
    EXPECT_TRUE(complaint(right).ends_with("has the local address 0.0.0.0:1"));
}

TEST_F(Request, IsCaughtOnAWrongDevice) {
    arrival.device = spare_name;
    EXPECT_TRUE(complaint(right).ends_with("is on device hawser1"));
}

TEST_F(Request, IsCaughtWhenItOutlivesItsDevice) {
    EXPECT_TRUE(complaint(right, 4).ends_with("is left over from cycle 3"));
}

TEST_F(Request, IsCaughtWithDamagedData) {
    arrival.data[0] = 'x';
    EXPECT_TRUE(complaint(right).ends_with("private data no worker sent"));
}

TEST(Payload, MatchesItselfAndNothingNearIt) {
    std::array<char, longest_payload + 1> buffer{};
    const Payload payload{1, Side::client, 5};
    const auto message = payload.write(buffer);
    EXPECT_TRUE(payload.matches(message));

    EXPECT_FALSE((Payload{2, Side::client, 5}.matches(message)));
    EXPECT_FALSE((Payload{1, Side::server, 5}.matches(message)));
    EXPECT_FALSE((Payload{1, Side::client, 6}.matches(message)));
    EXPECT_FALSE(payload.matches(message.first(message.size() - 1)));
    EXPECT_FALSE(payload.matches({buffer.data(), message.size() + 1}));
    for (size_t index = 0; index < message.size(); index++) {
        buffer.at(index) ^= 1;
        EXPECT_FALSE(payload.matches(message)) << index;
        buffer.at(index) ^= 1;
    }
}

} // namespace
} // namespace hawser::stress
