// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An id that obeys ib_cm's state table, and keeps track of what the actions take and give back.
#pragma once

#include "fuzz.h"

#include "ib_cm/proto/fsm.h"

// A message goes by the input that it is for the peer.
#define NO_MESSAGE CM_INPUTS

struct model {
    enum cm_state state;
    enum cm_input last_mad;
    bool timer;       // For a resend, or for timewait.
    bool claimed;     // It is in the tables of peers.
    bool proposed_av; // It holds an alternate path that no APR has answered.
    bool ended;
};

#define NEW_MODEL ((struct model){.state = CM_IDLE, .last_mad = NO_MESSAGE})

static inline bool allows(const struct model* id, enum cm_input input) {
    return cm_fsm_lookup(id->state, input).valid;
}

static inline enum cm_input message_of(enum cm_state state, enum cm_input call, u8 auto_msg) {
    static const enum cm_input auto_msgs[] = {
        [CM_AUTO_REJ_TIMEOUT] = CM_RX_REJ,
        [CM_AUTO_REJ_CONSUMER] = CM_RX_REJ,
        [CM_AUTO_DREQ] = CM_RX_DREQ,
        [CM_AUTO_DREP] = CM_RX_DREP,
        [CM_AUTO_SIDR_REJECT] = CM_RX_SIDR_REP,
    };
    static const enum cm_input calls[CM_INPUTS] = {
        [CM_SEND_REQ] = CM_RX_REQ,           [CM_SEND_REP] = CM_RX_REP,
        [CM_SEND_RTU] = CM_RX_RTU,           [CM_SEND_REJ] = CM_RX_REJ,
        [CM_SEND_DREQ] = CM_RX_DREQ,         [CM_SEND_DREP] = CM_RX_DREP,
        [CM_SEND_SIDR_REQ] = CM_RX_SIDR_REQ, [CM_SEND_SIDR_REP] = CM_RX_SIDR_REP,
        [CM_SEND_LAP] = CM_RX_LAP,           [CM_SEND_APR] = CM_RX_APR,
    };
    if (auto_msg != CM_AUTO_NONE) {
        return auto_msgs[auto_msg];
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
        REQUIRE(cell.next == id->state && !todo && !cell.auto_msg);
        return 0;
    }

    // The code around the table takes these before it applies the input.
    const bool meets_peer = input == CM_RX_REQ || input == CM_RX_SIDR_REQ ||
                            input == CM_RX_PEER_REQ ||
                            (input == CM_RX_REP && cell.next != id->state);
    const bool offers = input == CM_SEND_LAP || input == CM_RX_LAP;
    REQUIRE(!(meets_peer && id->claimed) && !(offers && id->proposed_av));
    id->claimed |= meets_peer;
    id->proposed_av |= offers;
    id->ended |= input == CM_END || input == CM_END_BUSY || input == CM_ABANDON;

    if (todo & CM_STOP) {
        id->timer = false;
    }
    if (todo & (CM_SAVE | CM_SEND | CM_AWAIT)) {
        REQUIRE(!id->timer || id->state == CM_TIMEWAIT);
        id->last_mad = message_of(id->state, input, cell.auto_msg);
    }
    if (todo & (CM_AWAIT | CM_START_TIMEWAIT)) {
        REQUIRE(!id->timer);
        id->timer = true;
    }
    REQUIRE(!(todo & (CM_EXTEND | CM_FEW_RETRIES | CM_NO_RETRIES)) || id->timer);
    REQUIRE(!(todo & (CM_REPEAT | CM_CACHE_REJ)) || id->last_mad != NO_MESSAGE);
    REQUIRE(!(todo & CM_NOTIFY) || (!id->ended && !(todo & CM_DUPLICATE)));
    id->claimed &= !(todo & CM_DEL_REMOTE);
    id->proposed_av &= !(todo & CM_END_LAP);
    id->state = cell.next;

    REQUIRE(id->timer == allows(id, CM_TIMEOUT));
    REQUIRE(id->ended == (id->state == CM_CLOSING || id->state == CM_DEAD));
    if (id->ended || id->state == CM_IDLE || id->state == CM_TIMEWAIT) {
        REQUIRE(!id->claimed && !id->proposed_av);
    }
    return todo;
}
