// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Where the connections of a rank go.
#include <gtest/gtest.h>

#include <set>

#include "tools/stress/listener.h"

namespace hawser::stress {
namespace {

// Ranks 0 and 1 share a machine, and the test is rank 1.
class FourRanks : public testing::Test {
protected:
    FourRanks() {
        layout().rank = 1;
        layout().seats = {{Address("192.0.2.1"), 0},
                          {Address("192.0.2.1"), 1},
                          {Address("192.0.2.2"), 0},
                          {Address("192.0.2.3"), 0}};
    }
    ~FourRanks() override { layout() = {}; }

    const Planner planner{.seed = 7, .cycle = 1, .worker = 0, .workers = 1};
};

TEST_F(FourRanks, EvenTheFewestConnectionsReachEveryOtherRank) {
    std::set<std::string> reached;
    for (const Plan& plan : planner.lasting(1)) {
        EXPECT_EQ(plan.destination.source().host(), "192.0.2.1");
        reached.insert(plan.destination.address().to_string());
    }
    EXPECT_EQ(reached, (std::set<std::string>{"192.0.2.1:20101", "192.0.2.2:20100",
                                              "192.0.2.2:20101", "192.0.2.3:20101"}));
}

TEST_F(FourRanks, OnlyBystandersStayAtHome) {
    for (uint64_t index = 0; index < 100; index++) {
        EXPECT_NE(planner.fleeting(index).destination.rank, 1);
    }
    EXPECT_EQ(planner.bystanders().at(0).destination.address().to_string(), "203.0.113.201:20102");
}

TEST_F(FourRanks, AListenerRefusesWhatWasMeantForAnotherRank) {
    Plan plan = planner.lasting(1).at(1);
    const auto arrive = [&] {
        const Arrival arrival{plan.encode(), plan.destination.address(), target_name};
        check_arrival(Post{0, Host::target_first}, 1, arrival);
    };
    EXPECT_THROW(arrive(), Violation);
    plan.destination.rank = 1;
    EXPECT_NO_THROW(arrive());
}

} // namespace
} // namespace hawser::stress
