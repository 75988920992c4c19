// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Sends the same seeded walk to the stock modules and to the booted stack, swapping the modules in
// between, and compares every errno, reply and event. Booted with stock, it shows that the walk is
// repeatable. $HAWSER_SEED and $HAWSER_WALK_COMMANDS choose another walk.
#include <fmt/core.h>

#include <map>

#include "differential/walker.h"
#include "lib/device.h"
#include "lib/text.h"
#include "support/guest_test.h"
#include "support/machine.h"
#include "support/stacks.h"
#include "support/steps.h"

namespace hawser::walk {
namespace {

constexpr size_t episode_length = 200;
constexpr size_t most_reports = 3;

class Differential : public GuestTest {
protected:
    std::vector<Episode> walk_on(Stack stack) {
        load_stack(stack);
        resend_as_linux();
        kernel.settle();
        const auto start = std::chrono::steady_clock::now();
        std::vector<Episode> episodes;
        while (episodes.size() * episode_length < commands) {
            const auto number = static_cast<uint32_t>(episodes.size());
            episodes.push_back(Walker(kernel, seed, number).run(episode_length));
        }
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        fmt::print("walked on {} in {:.1f} s\n", to_string(stack), taken.count());

        // Devices that had stopped carrying messages would make the stacks agree.
        for (const std::string& ip : {ucm::first_ip, own_ipv4, own_ipv6}) {
            const ucm::Channel channel;
            const ucm::Id id = ucm::routed(channel, ucm::Address(ip, 7));
            ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
            ucm::expect(channel, ucm::EventType::rejected);
        }
        return episodes;
    }

    const uint32_t seed = number_setting("HAWSER_SEED", 1);
    // The debug kernel is too slow for the whole walk, and is there for what it detects.
    const uint32_t commands =
        number_setting("HAWSER_WALK_COMMANDS", on_debug_kernel() ? 10000 : 50000);
    const Stack booted = loaded_stack();
    const SoftDevice device{"walk_rxe", "walk_net", {own_ipv4 + "/24", own_ipv6 + "/64"}};
    const QuietKernel kernel;
};

// A walk in which everything failed would agree with any other.
void expect_breadth(const std::vector<Episode>& episodes) {
    std::map<std::string, size_t> successes;
    std::map<std::string, size_t> outcomes;
    size_t total = 0;
    for (const Episode& episode : episodes) {
        for (const Step& step : episode) {
            const std::string command = step.command.substr(0, step.command.find(' '));
            const bool ok = step.result.starts_with("ok");
            successes[command] += ok ? 1 : 0;
            outcomes[ok ? "ok" : step.result]++;
            if (ok && command == "GET_EVENT") {
                outcomes[split(step.result, ' ').at(1)]++;
            }
            total++;
        }
    }
    fmt::print("{} commands in {} episodes:", total, episodes.size());
    for (const auto& [outcome, count] : outcomes) {
        fmt::print(" {}={}", outcome, count);
    }
    fmt::print("\n");

    // All but GET_OPTION, which is sent as a mistake.
    EXPECT_EQ(successes.size(), 22U);
    for (const auto& [command, count] : successes) {
        EXPECT_GT(count, 0U) << command << " never succeeded";
    }
    for (const char* outcome :
         {"ADDR_RESOLVED", "ROUTE_RESOLVED", "CONNECT_REQUEST", "CONNECT_RESPONSE", "ESTABLISHED",
          "REJECTED", "UNREACHABLE", "DISCONNECTED", "MULTICAST_JOIN", "EINVAL", "ENOENT", "EFAULT",
          "ENOSPC", "ENOSYS", "EADDRINUSE", "EADDRNOTAVAIL"}) {
        EXPECT_TRUE(outcomes.contains(outcome)) << outcome << " never came";
    }
}

TEST_F(Differential, TheBootedStackAnswersAsStockDoes) {
    fmt::print("seed {}: stock (-) against {} (+)\n", seed, to_string(booted));
    const auto expected = walk_on(Stack::stock);
    const auto actual = walk_on(booted);
    expect_breadth(expected);

    size_t differing = 0;
    for (size_t number = 0; number < expected.size(); ++number) {
        if (const auto report = first_difference(expected[number], actual[number])) {
            // After the first few, only the two lines that differ.
            const size_t start = ++differing <= most_reports ? 0 : report->rfind("  - ");
            fmt::print("episode {}:\n{}", number, report->substr(start));
        }
    }
    EXPECT_EQ(differing, 0U) << "episodes differ; HAWSER_SEED=" << seed << " repeats them";
}

TEST(Transcript, TheFirstDifferenceComesWithWhatLedToIt) {
    const Episode stock = {{"LISTEN 0", "ok"}, {"LISTEN 0", "EINVAL"}, {"QUERY 0", "ok"}};
    const Episode other = {{"LISTEN 0", "ok"}, {"LISTEN 0", "ok"}, {"QUERY 0", "EFAULT"}};
    EXPECT_EQ(first_difference(stock, stock), std::nullopt);
    EXPECT_EQ(first_difference(stock, other),
              "    LISTEN 0 => ok\n  - LISTEN 0 => EINVAL\n  + LISTEN 0 => ok\n");
    EXPECT_EQ(first_difference({}, stock), "  - (the end)\n  + LISTEN 0 => ok\n");
}

} // namespace
} // namespace hawser::walk
