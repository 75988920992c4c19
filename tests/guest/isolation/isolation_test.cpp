// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A storm must not hold up the other connections between the same two hosts.
//
// $HAWSER_STORM sets the size of the storms, and then a bystander has one second by the clock.
// Without it they are small, and a bystander is measured by a Yardstick.
#include <fmt/core.h>

#include "isolation/storm.h"
#include "isolation/yardstick.h"
#include "support/guest_test.h"
#include "support/machine.h"

namespace hawser::isolation {
namespace {

constexpr std::array storm_names = {"connects", "accepts", "closes", "churn"};
constexpr std::array peer_names = {"prompt", "slow", "stopped", "silent"};
constexpr std::array kinship_names = {"nothing", "the process", "the service"};
constexpr std::array deed_names = {"connect", "accept", "disconnect"};

template <typename Names, typename Enum> std::string word(const Names& names, Enum value) {
    return names.at(static_cast<size_t>(value));
}

class Isolation : public GuestTest {
public:
    static void TearDownTestSuite() {
        fmt::print("\n| Storm | Peer | Least backlog | Bystander shares | Connect, ms | Accept, ms "
                   "| Disconnect, ms |\n|---|---|---|---|---|---|---|\n{}\n",
                   std::exchange(table, {}));
    }

protected:
    Isolation() { resend_early(); }

    Report run(Storm storm, Peer peer, int size, const std::vector<Role>& roles) const {
        const Plan plan{storm, peer, size, roles, timed() ? 5 : 1, !timed()};
        const Report report = weather(plan);
        for (size_t index = 0; index < roles.size(); ++index) {
            const Outcome& outcome = report.outcomes[index];
            SCOPED_TRACE("a bystander's " + word(deed_names, roles[index].deed) + ", sharing " +
                         word(kinship_names, roles[index].kinship));
            EXPECT_STREQ(outcome.error, "");
            EXPECT_GE(outcome.rounds, 1);
            if (storm != Storm::churn) {
                EXPECT_GE(outcome.backlog, size / 2);
            }
            if (timed()) {
                EXPECT_LE(outcome.ms, 1000);
            } else {
                EXPECT_LE(outcome.ticks, Yardstick::patience);
            }
        }
        tabulate(plan, report);
        return report;
    }

    bool timed() const { return given_size_ != 0; }
    int size_or(int small) const { return timed() ? given_size_ : small; }

private:
    static void tabulate(const Plan& plan, const Report& report) {
        for (const Kinship kinship : {Kinship::none, Kinship::process, Kinship::service}) {
            std::array<std::string, deed_names.size()> cells;
            std::optional<int> backlog;
            for (size_t index = 0; index < plan.roles.size(); ++index) {
                const Outcome& outcome = report.outcomes[index];
                if (plan.roles[index].kinship == kinship) {
                    cells.at(static_cast<size_t>(plan.roles[index].deed)) =
                        outcome.error[0] != '\0' ? "failed" : fmt::format("{:.0f}", outcome.ms);
                    backlog = std::min(backlog.value_or(outcome.backlog), outcome.backlog);
                }
            }
            if (backlog) {
                table += fmt::format("| {} {} | {} | {} | {} | {} | {} | {} |\n", plan.size,
                                     word(storm_names, plan.storm), word(peer_names, plan.peer),
                                     *backlog, word(kinship_names, kinship), cells[0], cells[1],
                                     cells[2]);
            }
        }
    }

    static inline std::string table;
    const int given_size_ = static_cast<int>(number_setting("HAWSER_STORM", 0, 2));
};

TEST_F(Isolation, AConnectPassesAPeersEndlessShortConnections) {
    constexpr int going = 1000;
    EXPECT_GE(run(Storm::churn, Peer::slow, going, {{Kinship::none, Deed::connect}}).answered,
              going);
}

TEST_F(Isolation, AConnectPassesTheExitOfAStoppedServersClient) {
    run(Storm::closes, Peer::stopped, size_or(2500), {{Kinship::none, Deed::connect}});
}

using Cell = std::tuple<Storm, Peer>;

class Matrix : public Isolation, public testing::WithParamInterface<Cell> {};

TEST_P(Matrix, BystandersConnectAcceptAndDisconnect) {
    const auto [storm, peer] = GetParam();
    std::vector<Role> roles;
    for (const Deed deed : {Deed::connect, Deed::accept, Deed::disconnect}) {
        roles.push_back({Kinship::none, deed});
        // A process that exits has no bystanders.
        if (storm != Storm::closes) {
            roles.push_back({Kinship::process, deed});
        }
        // A service has one process that accepts, and if that has stopped, nobody is served.
        if (storm != Storm::accepts && deed != Deed::accept && peer != Peer::stopped) {
            roles.push_back({Kinship::service, deed});
        }
    }

    const Report report = run(storm, peer, size_or(300), roles);
    if (peer == Peer::stopped || peer == Peer::silent) {
        EXPECT_EQ(report.answered, 0);
    }
}

INSTANTIATE_TEST_SUITE_P(
    , Matrix,
    testing::Combine(testing::Values(Storm::connects, Storm::accepts, Storm::closes),
                     testing::Values(Peer::prompt, Peer::slow, Peer::stopped, Peer::silent)),
    [](const auto& cell) {
        return word(storm_names, std::get<Storm>(cell.param)) + "_" +
               word(peer_names, std::get<Peer>(cell.param));
    });

} // namespace
} // namespace hawser::isolation
