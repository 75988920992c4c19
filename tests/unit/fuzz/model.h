// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An id that obeys ib_cm's state table, and keeps track of what the actions take and give back.
#pragma once

#include "fuzz.h"

#include "ib_cm/proto/fsm.h"

// A message goes by the input that it is for the peer.
#define NO_MESSAGE CM_INPUTS

struct model {
    enum cm_state state;
    enum cm_input kept;
    bool timer;   // For a resend, or for timewait.
    bool claimed; // It is in the tables of peers.
    bool offer;   // It holds an alternate path that is not settled.
    bool ended;
};

#define NEW_MODEL ((struct model){.state = CM_IDLE, .kept = NO_MESSAGE})

static inline bool allows(const struct model* id, enum cm_input input) {
    return cm_fsm_lookup(id->state, input).valid;
}

static inline enum cm_input message_of(enum cm_state state, enum cm_input call, u8 phrase) {
    static const enum cm_input phrases[] = {
        [CM_SAY_REJ_TIMEOUT] = CM_RX_REJ,
        [CM_SAY_REJ_CONSUMER] = CM_RX_REJ,
        [CM_SAY_DREQ] = CM_RX_DREQ,
        [CM_SAY_DREP] = CM_RX_DREP,
        [CM_SAY_SIDR_REJECT] = CM_RX_SIDR_REP,
    };
    static const enum cm_input calls[CM_INPUTS] = {
        [CM_SEND_REQ] = CM_RX_REQ,           [CM_SEND_REP] = CM_RX_REP,
        [CM_SEND_RTU] = CM_RX_RTU,           [CM_SEND_REJ] = CM_RX_REJ,
        [CM_SEND_DREQ] = CM_RX_DREQ,         [CM_SEND_DREP] = CM_RX_DREP,
        [CM_SEND_SIDR_REQ] = CM_RX_SIDR_REQ, [CM_SEND_SIDR_REP] = CM_RX_SIDR_REP,
        [CM_SEND_LAP] = CM_RX_LAP,           [CM_SEND_APR] = CM_RX_APR,
    };
    if (phrase != CM_SAY_NOTHING) {
        return phrases[phrase];
    }
    if (call == CM_SEND_MRA || call == CM_DEFER_MRA) {
        return state == CM_REQ_RCVD   ? CM_RX_MRA_REQ
               : state == CM_REP_RCVD ? CM_RX_MRA_REP
                                      : CM_RX_MRA_LAP;
    }
    REQUIRE(calls[call] >= CM_RX_REQ);
    return calls[call];
}

// Returns the actions, or 0 for an input that is not allowed.
static inline unsigned apply(struct model* id, enum cm_input input) {
    const struct cm_cell cell = cm_fsm_lookup(id->state, input);
    const unsigned todo = cell.actions;
    REQUIRE(cell.next < CM_STATES && cm_state_name(cell.next));
    if (!cell.valid) {
        REQUIRE(cell.next == id->state && !todo && !cell.say);
        return 0;
    }

    // The code around the table takes these before it applies the input.
    const bool meets_peer = input == CM_RX_REQ || input == CM_RX_SIDR_REQ ||
                            input == CM_RX_PEER_REQ ||
                            (input == CM_RX_REP && cell.next != id->state);
    const bool offers = input == CM_SEND_LAP || input == CM_RX_LAP;
    REQUIRE(!(meets_peer && id->claimed) && !(offers && id->offer));
    id->claimed |= meets_peer;
    id->offer |= offers;
    id->ended |= input == CM_END || input == CM_END_BUSY || input == CM_ABANDON;

    if (todo & CM_STOP) {
        id->timer = false;
    }
    if (todo & (CM_KEEP | CM_SEND | CM_AWAIT)) {
        REQUIRE(!id->timer || id->state == CM_TIMEWAIT);
        id->kept = message_of(id->state, input, cell.say);
    }
    if (todo & (CM_AWAIT | CM_LINGER)) {
        REQUIRE(!id->timer);
        id->timer = true;
    }
    REQUIRE(!(todo & (CM_EXTEND | CM_HURRY | CM_LAST_TRY)) || id->timer);
    REQUIRE(!(todo & (CM_REPEAT | CM_REMEMBER)) || id->kept != NO_MESSAGE);
    REQUIRE(!(todo & CM_NOTIFY) || (!id->ended && !(todo & CM_DUPLICATE)));
    id->claimed &= !(todo & CM_FORGET);
    id->offer &= !(todo & CM_SETTLE);
    id->state = cell.next;

    REQUIRE(id->timer == allows(id, CM_TIMEOUT));
    REQUIRE(id->ended == (id->state == CM_CLOSING || id->state == CM_DEAD));
    if (id->ended || id->state == CM_IDLE || id->state == CM_TIMEWAIT) {
        REQUIRE(!id->claimed && !id->offer);
    }
    return todo;
}
