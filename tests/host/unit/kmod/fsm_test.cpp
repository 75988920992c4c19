// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Visits every cell of ib_cm's state table: against a second statement of the protocol, which is
// laid out by state where the table is by input, and against the rules that its code relies on.
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <set>
#include <string>

extern "C" {
#include "ib_cm/proto/fsm.h"
}

namespace {

using Row = std::map<cm_input, cm_state>;

Row operator+(Row row, const Row& more) {
    row.insert(more.begin(), more.end());
    return row;
}

// Where each input that a state allows leads to.
Row protocol(cm_state state) {
    const Row ends = {{CM_END, CM_DEAD}, {CM_END_BUSY, CM_DEAD}, {CM_ABANDON, CM_DEAD}};
    const Row rejected_early = {{CM_RX_REJ, CM_IDLE}, {CM_RX_REJ_STALE, CM_TIMEWAIT}};
    const Row rejected_late = {{CM_RX_REJ, CM_TIMEWAIT}, {CM_RX_REJ_STALE, CM_TIMEWAIT}};
    const Row closes = {{CM_END, CM_CLOSING}, {CM_END_BUSY, CM_CLOSING}, {CM_ABANDON, CM_DEAD}};
    const Row late_handshake = {
        {CM_RX_REQUEST_AGAIN, state}, {CM_RX_REP, state}, {CM_RX_RTU, state}};

    const Row awaits_rep = ends + rejected_early +
                           Row{{CM_RX_REP, CM_REP_RCVD},
                               {CM_RX_MRA_REQ, CM_MRA_REQ_RCVD},
                               {CM_SEND_REJ, CM_IDLE},
                               {CM_TIMEOUT, CM_IDLE}};
    const Row gives_way = {{CM_EVICT, CM_IDLE}};
    const Row owes_rep =
        ends + rejected_early + gives_way +
        Row{{CM_SEND_REP, CM_REP_SENT}, {CM_SEND_REJ, CM_IDLE}, {CM_RX_REQUEST_AGAIN, state}};
    const Row awaits_rtu = ends + rejected_early + gives_way + Row{{CM_RX_RTU, CM_ESTABLISHED},
                                                                   {CM_ESTABLISH, CM_ESTABLISHED},
                                                                   {CM_RX_MRA_REP, CM_MRA_REP_RCVD},
                                                                   {CM_RX_DREQ, CM_DREQ_RCVD},
                                                                   {CM_RX_REQUEST_AGAIN, state},
                                                                   {CM_SEND_REJ, CM_TIMEWAIT},
                                                                   {CM_TIMEOUT, CM_IDLE}};
    const Row owes_rtu =
        ends + rejected_late +
        Row{{CM_SEND_RTU, CM_ESTABLISHED}, {CM_SEND_REJ, CM_IDLE}, {CM_RX_REP, state}};

    const Row connected =
        closes + late_handshake + Row{{CM_SEND_DREQ, CM_DREQ_SENT}, {CM_RX_DREQ, CM_DREQ_RCVD}};
    const Row free_for_lap = {
        {CM_SEND_LAP, CM_LAP_SENT}, {CM_RX_LAP, CM_LAP_RCVD}, {CM_MIGRATE, CM_LAP_IDLE}};
    const Row awaits_apr =
        connected +
        Row{{CM_RX_APR, CM_LAP_IDLE}, {CM_RX_MRA_LAP, CM_MRA_LAP_RCVD}, {CM_TIMEOUT, CM_LAP_IDLE}};
    const Row owes_apr = connected + Row{{CM_SEND_APR, CM_LAP_IDLE}, {CM_RX_LAP_AGAIN, state}};

    switch (state) {
    case CM_IDLE:
        return ends + Row{{CM_START_LISTEN, CM_LISTEN},         {CM_SEND_REQ, CM_REQ_SENT},
                          {CM_SEND_SIDR_REQ, CM_SIDR_REQ_SENT}, {CM_RX_REQ, CM_REQ_RCVD},
                          {CM_RX_SIDR_REQ, CM_SIDR_REQ_RCVD},   {CM_RX_DREQ, state}};
    case CM_LISTEN:
        return ends;
    case CM_REQ_SENT:
        return awaits_rep + Row{{CM_RX_PEER_REQ, CM_REQ_RCVD}, {CM_RX_PEER_WAITS, state}};
    case CM_MRA_REQ_RCVD:
        return awaits_rep;
    case CM_REQ_RCVD:
        return owes_rep + Row{{CM_SEND_MRA, CM_MRA_REQ_SENT}, {CM_DEFER_MRA, CM_MRA_REQ_SENT}};
    case CM_MRA_REQ_SENT:
        return owes_rep;
    case CM_REP_SENT:
    case CM_MRA_REP_RCVD:
        return awaits_rtu;
    case CM_REP_RCVD:
        return owes_rtu + Row{{CM_SEND_MRA, CM_MRA_REP_SENT}, {CM_DEFER_MRA, CM_MRA_REP_SENT}};
    case CM_MRA_REP_SENT:
        return owes_rtu;
    case CM_ESTABLISHED:
        return connected + rejected_late + free_for_lap;
    case CM_LAP_IDLE:
        return connected + free_for_lap + Row{{CM_RX_LAP_AGAIN, state}, {CM_RX_APR, state}};
    case CM_LAP_SENT:
        return awaits_apr + rejected_late;
    case CM_MRA_LAP_RCVD:
        return awaits_apr;
    case CM_LAP_RCVD:
        return owes_apr + Row{{CM_SEND_MRA, CM_MRA_LAP_SENT}, {CM_DEFER_MRA, CM_MRA_LAP_SENT}};
    case CM_MRA_LAP_SENT:
        return owes_apr;
    case CM_DREQ_SENT:
        return closes + rejected_late + late_handshake +
               Row{{CM_RX_DREP, CM_TIMEWAIT},
                   {CM_RX_DREQ, CM_DREQ_RCVD},
                   {CM_TIMEOUT, CM_TIMEWAIT}};
    case CM_DREQ_RCVD:
        return ends + late_handshake +
               Row{{CM_SEND_DREP, CM_TIMEWAIT}, {CM_RX_DREP, CM_TIMEWAIT}, {CM_RX_DREQ, state}};
    case CM_TIMEWAIT:
        return ends + Row{{CM_TIMEOUT, CM_IDLE},
                          {CM_RX_DREQ, state},
                          {CM_RX_REP, state},
                          {CM_RX_RTU, state}};
    case CM_SIDR_REQ_SENT:
        return ends + Row{{CM_RX_SIDR_REP, CM_IDLE}, {CM_TIMEOUT, CM_IDLE}};
    case CM_SIDR_REQ_RCVD:
        return ends + Row{{CM_SEND_SIDR_REP, CM_IDLE}, {CM_RX_REQUEST_AGAIN, state}};
    case CM_CLOSING:
        return {{CM_RX_DREP, CM_DEAD},      {CM_RX_DREQ, CM_DEAD}, {CM_RX_REJ, CM_DEAD},
                {CM_RX_REJ_STALE, CM_DEAD}, {CM_TIMEOUT, CM_DEAD}, {CM_ABANDON, CM_DEAD}};
    default:
        return {};
    }
}

const std::set<int> awaiting = {CM_REQ_SENT,     CM_MRA_REQ_RCVD, CM_REP_SENT,
                                CM_MRA_REP_RCVD, CM_DREQ_SENT,    CM_SIDR_REQ_SENT,
                                CM_CLOSING,      CM_LAP_SENT,     CM_MRA_LAP_RCVD};
const std::set<int> has_proposed_av = {CM_LAP_SENT, CM_MRA_LAP_RCVD, CM_LAP_RCVD, CM_MRA_LAP_SENT};
const std::set<int> knows_peer = {CM_REQ_RCVD,    CM_MRA_REQ_SENT,  CM_REP_SENT,    CM_MRA_REP_RCVD,
                                  CM_REP_RCVD,    CM_MRA_REP_SENT,  CM_DREQ_SENT,   CM_DREQ_RCVD,
                                  CM_ESTABLISHED, CM_SIDR_REQ_RCVD, CM_LAP_IDLE,    CM_LAP_SENT,
                                  CM_LAP_RCVD,    CM_MRA_LAP_SENT,  CM_MRA_LAP_RCVD};

struct Visit {
    cm_state state;
    cm_input input;
    cm_cell cell;

    [[nodiscard]] bool does(unsigned actions) const { return (cell.actions & actions) != 0; }
    [[nodiscard]] bool moves() const { return cell.next != state; }
    [[nodiscard]] bool is_call() const { return input < CM_RX_REQ; }
};

void each_cell(const std::function<void(const Visit&)>& check) {
    for (int s = 0; s < CM_STATES; ++s) {
        for (int i = 0; i < CM_INPUTS; ++i) {
            const auto state = static_cast<cm_state>(s);
            const auto input = static_cast<cm_input>(i);
            SCOPED_TRACE(std::string(cm_state_name(state)) + ", input " + std::to_string(i));
            check({state, input, cm_fsm_lookup(state, input)});
        }
    }
}

void each_valid_cell(const std::function<void(const Visit&)>& check) {
    each_cell([&](const Visit& v) {
        if (v.cell.valid) {
            check(v);
        }
    });
}

TEST(StateTable, EveryCellLeadsWhereTheProtocolSays) {
    int visited = 0;
    each_cell([&](const Visit& v) {
        const Row row = protocol(v.state);
        const bool allowed = row.contains(v.input);
        EXPECT_EQ(v.cell.valid, allowed);
        EXPECT_EQ(v.cell.next, allowed ? row.at(v.input) : v.state);
        if (!allowed) {
            EXPECT_EQ(v.cell.actions, 0);
            EXPECT_EQ(v.cell.auto_msg, CM_AUTO_NONE);
        }
        ++visited;
    });
    EXPECT_EQ(visited, int{CM_STATES} * int{CM_INPUTS});
}

TEST(StateTable, TheTimerRunsInExactlyTheStatesThatCanTimeOut) {
    each_valid_cell([](const Visit& v) {
        const bool was_awaiting = awaiting.contains(v.state);
        const bool awaits = awaiting.contains(v.cell.next);
        // A DREQ takes the place of an unanswered LAP.
        const bool replaced =
            has_proposed_av.contains(v.state) && !has_proposed_av.contains(v.cell.next);
        EXPECT_EQ(v.does(CM_AWAIT), awaits && (!was_awaiting || replaced));
        EXPECT_EQ(v.does(CM_START_TIMEWAIT), v.moves() && v.cell.next == CM_TIMEWAIT);
        if (v.input != CM_ABANDON) {
            EXPECT_EQ(v.does(CM_STOP), (was_awaiting && (!awaits || replaced)) ||
                                           (v.state == CM_TIMEWAIT && v.moves()));
        }
        EXPECT_EQ(v.does(CM_EXTEND), v.input >= CM_RX_MRA_REQ && v.input <= CM_RX_MRA_LAP);
        EXPECT_TRUE(!v.does(CM_EXTEND) || (was_awaiting && awaits));
        EXPECT_EQ(v.does(CM_FEW_RETRIES | CM_NO_RETRIES), v.cell.next == CM_CLOSING);
    });
}

// Pacing tells an id's flow by its last MAD, and the timer resends that.
TEST(StateTable, AMessageThatIsBeingResentIsNeverReplaced) {
    each_valid_cell([](const Visit& v) {
        if (awaiting.contains(v.state) && v.does(CM_SAVE | CM_SEND | CM_AWAIT)) {
            EXPECT_TRUE(v.does(CM_STOP));
        }
    });
}

// The tables of peers hold no references.
TEST(StateTable, AnIdLeavesThePeerTablesWithItsConnection) {
    each_valid_cell([](const Visit& v) {
        if (knows_peer.contains(v.state)) {
            EXPECT_EQ(v.does(CM_DEL_REMOTE), !knows_peer.contains(v.cell.next));
        }
    });
}

TEST(StateTable, AnOfferedPathIsSettledWhenItsExchangeEnds) {
    each_valid_cell([](const Visit& v) {
        const bool ends =
            has_proposed_av.contains(v.state) && !has_proposed_av.contains(v.cell.next);
        EXPECT_EQ(v.does(CM_END_LAP), ends || v.input == CM_ABANDON);
    });
}

TEST(StateTable, TheConsumerHearsOfEachChangeThatItDidNotMakeAndOfNoDuplicate) {
    each_valid_cell([](const Visit& v) {
        const bool outside = !v.is_call() || v.input == CM_ESTABLISH;
        const bool reportable = v.moves() && v.state != CM_CLOSING;
        EXPECT_EQ(v.does(CM_NOTIFY), outside && reportable);
        EXPECT_EQ(v.does(CM_DUPLICATE), outside && !v.moves());
    });
}

TEST(StateTable, ACallSendsItsOwnMessageAndAnyOtherInputNamesOne) {
    each_valid_cell([](const Visit& v) {
        const bool brings_message = v.input >= CM_SEND_REQ && v.input <= CM_SEND_APR;
        EXPECT_EQ(v.does(CM_SAVE | CM_SEND | CM_AWAIT),
                  brings_message || v.cell.auto_msg != CM_AUTO_NONE);
        EXPECT_FALSE(brings_message && v.cell.auto_msg != CM_AUTO_NONE);
        EXPECT_EQ(v.does(CM_SAVE), v.input == CM_DEFER_MRA);
    });
}

TEST(StateTable, EndingTellsThePeerUnlessItIsToTryAgain) {
    const std::map<cm_state, cm_auto_msg> farewells = {{CM_REQ_SENT, CM_AUTO_REJ_TIMEOUT},
                                                       {CM_MRA_REQ_RCVD, CM_AUTO_REJ_TIMEOUT},
                                                       {CM_REQ_RCVD, CM_AUTO_REJ_CONSUMER},
                                                       {CM_MRA_REQ_SENT, CM_AUTO_REJ_CONSUMER},
                                                       {CM_REP_SENT, CM_AUTO_REJ_CONSUMER},
                                                       {CM_MRA_REP_RCVD, CM_AUTO_REJ_CONSUMER},
                                                       {CM_REP_RCVD, CM_AUTO_REJ_CONSUMER},
                                                       {CM_MRA_REP_SENT, CM_AUTO_REJ_CONSUMER},
                                                       {CM_ESTABLISHED, CM_AUTO_DREQ},
                                                       {CM_DREQ_RCVD, CM_AUTO_DREP},
                                                       {CM_SIDR_REQ_RCVD, CM_AUTO_SIDR_REJECT},
                                                       {CM_LAP_IDLE, CM_AUTO_DREQ},
                                                       {CM_LAP_SENT, CM_AUTO_DREQ},
                                                       {CM_LAP_RCVD, CM_AUTO_DREQ},
                                                       {CM_MRA_LAP_SENT, CM_AUTO_DREQ},
                                                       {CM_MRA_LAP_RCVD, CM_AUTO_DREQ}};
    const std::set<cm_state> backlog = {CM_REQ_RCVD, CM_MRA_REQ_SENT, CM_REP_RCVD, CM_MRA_REP_SENT};

    each_valid_cell([&](const Visit& v) {
        if (v.input == CM_ABANDON || (v.input == CM_END_BUSY && backlog.contains(v.state))) {
            // Nor may the request be remembered: its resend has to count as new.
            EXPECT_EQ(v.cell.actions & ~(CM_STOP | CM_END_LAP), CM_DEL_REMOTE);
            EXPECT_EQ(v.cell.auto_msg, CM_AUTO_NONE);
        } else if (v.input == CM_END || v.input == CM_END_BUSY) {
            EXPECT_EQ(v.cell.auto_msg,
                      farewells.contains(v.state) ? farewells.at(v.state) : CM_AUTO_NONE);
        }
    });
}

TEST(StateTable, ARepeatedMessageGetsTheAnswerThatWasKeptForIt) {
    const std::set<std::pair<cm_state, cm_input>> answered = {
        {CM_MRA_REQ_SENT, CM_RX_REQUEST_AGAIN}, {CM_REP_SENT, CM_RX_REQUEST_AGAIN},
        {CM_MRA_REP_SENT, CM_RX_REP},           {CM_ESTABLISHED, CM_RX_REP},
        {CM_REQ_SENT, CM_RX_PEER_WAITS},        {CM_MRA_LAP_SENT, CM_RX_LAP_AGAIN},
        {CM_LAP_IDLE, CM_RX_LAP_AGAIN}};
    const std::set<int> owes_answer = {CM_REQ_RCVD, CM_MRA_REQ_SENT};

    each_valid_cell([&](const Visit& v) {
        EXPECT_EQ(v.does(CM_REPEAT), answered.contains({v.state, v.input}));
        EXPECT_EQ(v.does(CM_REPEAT_RTU), v.input == CM_RX_REP && v.state >= CM_LAP_IDLE);
        EXPECT_EQ(v.does(CM_CACHE_REJ),
                  owes_answer.contains(v.state) && v.does(CM_SEND) && v.does(CM_DEL_REMOTE));
    });
}

} // namespace
