// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The search finds nothing in ib_cm's table, and finds each kind of fault that is put into it.
#include <gtest/gtest.h>

#include <iostream>

#include "search.h"

namespace hawser::search {
namespace {

const std::vector<cm_input> willing = {CM_SEND_REP, CM_SEND_RTU, CM_SEND_DREP};
const std::vector<cm_input> anything = {CM_SEND_REP,  CM_SEND_RTU, CM_SEND_DREP, CM_SEND_MRA,
                                        CM_SEND_DREQ, CM_SEND_REJ, CM_END,       CM_END_BUSY,
                                        CM_TIMEOUT,   CM_EVICT};

const Scenario one_connection = {.requests = 2, .restarts = 0, .inputs = anything};
const Scenario restart_at_any_point = {.requests = 1, .inputs = anything};
const Scenario restart_and_a_second_request = {
    .requests = 2,
    .inputs = {CM_SEND_REP, CM_SEND_RTU, CM_SEND_DREP, CM_SEND_DREQ, CM_END, CM_TIMEOUT}};
const Scenario restart_between_willing_ends = {.connected = true, .requests = 3, .inputs = willing};
const Scenario two_connections = {
    .connected = true,
    .requests = 2,
    .inputs = {CM_SEND_REP, CM_SEND_RTU, CM_SEND_DREP, CM_SEND_DREQ, CM_END}};

void expect_sound(const Scenario& scenario, size_t least_states) {
    const Result result = explore({}, scenario);
    std::cout << result.states << " states\n";
    EXPECT_FALSE(result.counterexample) << result.counterexample.value_or("");
    EXPECT_GE(result.states, least_states);
}

Rules with_cell(cm_state state, cm_input input, unsigned added, unsigned removed) {
    return {.lookup = [=](cm_state at, cm_input on) {
        cm_cell cell = cm_fsm_lookup(at, on);
        if (at == state && on == input) {
            cell.actions = (cell.actions | added) & ~removed;
        }
        return cell;
    }};
}

// Succeeds if the search gives a counterexample that has these lines, in this order.
testing::AssertionResult finds(const Rules& rules, const Scenario& scenario,
                               const std::vector<std::string>& lines) {
    const std::string story = explore(rules, scenario).counterexample.value_or("nothing");
    size_t at = 0;
    for (const std::string& line : lines) {
        at = story.find(line, at);
        if (at == std::string::npos) {
            return testing::AssertionFailure() << "no \"" << line << "\" in:\n" << story;
        }
    }
    return testing::AssertionSuccess();
}

Recall always_refuse(bool /*early*/) {
    return Recall::refused;
}

TEST(Search, OneConnection) {
    expect_sound(one_connection, 10'000);
}

TEST(Search, ARestartAtAnyPointOfAConnection) {
    expect_sound(restart_at_any_point, 10'000);
}

TEST(Search, ARestartAndASecondRequest) {
    expect_sound(restart_and_a_second_request, 100'000);
}

TEST(Search, ARestartBetweenWillingEnds) {
    expect_sound(restart_between_willing_ends, 100);
}

TEST(Search, TwoConnectionsThatReuseQpNumbers) {
    expect_sound(two_connections, 10'000);
}

TEST(Search, FindsARequestThatIsRememberedAfterItsRepWasCalledStale) {
    Rules rules = with_cell(CM_REP_SENT, CM_RX_REJ_STALE, CM_CACHE_REJ, 0);
    rules.recall = always_refuse;
    EXPECT_TRUE(finds(rules, restart_between_willing_ends,
                      {"the server restarts", "the channel heals",
                       "stale REJ from client 2 to server 2 arrives",
                       "the server remembers that request", "client 2 never connects"}));
}

TEST(Search, FindsAMemoryThatRefusesOrOutlastsAnAgreedResend) {
    for (const Recall recall : {Recall::refused, Recall::dropped}) {
        EXPECT_TRUE(finds({.recall = [=](bool) { return recall; }}, one_connection,
                          {"server 1 rejects", "the channel heals", "client 1 never connects"}));
    }
}

TEST(Search, FindsAWaitWithoutATimer) {
    EXPECT_TRUE(finds(with_cell(CM_REP_SENT, CM_RX_MRA_REP, CM_STOP, 0), one_connection,
                      {"server 1 waits without a timer in MRA_REP_RCVD"}));
}

TEST(Search, FindsAMissingTerminalEvent) {
    EXPECT_TRUE(finds(with_cell(CM_REP_RCVD, CM_RX_REJ, 0, CM_NOTIFY), one_connection,
                      {"client 1 ends without an event"}));
}

TEST(Search, FindsASecondTerminalEvent) {
    EXPECT_TRUE(finds(with_cell(CM_TIMEWAIT, CM_RX_DREQ, CM_NOTIFY, 0), one_connection,
                      {"gets an event after its terminal one"}));
}

TEST(Search, FindsALostRtuThatIsNeverMended) {
    EXPECT_TRUE(finds(with_cell(CM_ESTABLISHED, CM_RX_REP, 0, CM_REPEAT), one_connection,
                      {"client 1 confirms", "the channel heals", "client 1 never connects"}));
}

} // namespace
} // namespace hawser::search
