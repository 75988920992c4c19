/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The connection protocol as data: (state, input) gives (next state, actions). */
#ifndef CM_FSM_H
#define CM_FSM_H

#include "compat/pure.h"

/* Those before CM_LAP_IDLE have the values of enum ib_cm_state. */
enum cm_state {
	CM_IDLE,
	CM_LISTEN,
	CM_REQ_SENT,
	CM_REQ_RCVD,
	CM_MRA_REQ_SENT,
	CM_MRA_REQ_RCVD,
	CM_REP_SENT,
	CM_REP_RCVD,
	CM_MRA_REP_SENT,
	CM_MRA_REP_RCVD,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_DREQ_RCVD,
	CM_TIMEWAIT,
	CM_SIDR_REQ_SENT,
	CM_SIDR_REQ_RCVD,

	/* Established, with an alternate path in play; as in enum ib_cm_lap_state. */
	CM_LAP_IDLE,
	CM_LAP_SENT,
	CM_LAP_RCVD,
	CM_MRA_LAP_SENT,
	CM_MRA_LAP_RCVD,

	CM_CLOSING,		/* ended, but its DREQ is still unanswered */
	CM_DEAD,
	CM_STATES
};

enum cm_input {
	/* Calls */
	CM_START_LISTEN,
	CM_SEND_REQ,
	CM_SEND_REP,
	CM_SEND_RTU,
	CM_SEND_MRA,
	CM_DEFER_MRA,		/* prepare an MRA, to be sent if a duplicate comes */
	CM_SEND_REJ,
	CM_SEND_DREQ,
	CM_SEND_DREP,
	CM_SEND_SIDR_REQ,
	CM_SEND_SIDR_REP,
	CM_SEND_LAP,
	CM_SEND_APR,
	CM_MIGRATE,		/* the QP has moved to its alternate path */
	CM_ESTABLISH,		/* data arrived ahead of the RTU */
	CM_END,			/* destroy, or a handler's non-zero return */
	CM_END_BUSY,		/* a handler's -ENOMEM */
	CM_ABANDON,		/* end, and do not tell the peer's consumer */

	/* Messages */
	CM_RX_REQ,
	CM_RX_SIDR_REQ,
	CM_RX_REQUEST_AGAIN,	/* either of the above, for a known id */
	CM_RX_PEER_REQ,		/* peer to peer, and we become the passive side */
	CM_RX_PEER_WAITS,	/* peer to peer, and we stay the active side */
	CM_RX_MRA_REQ,
	CM_RX_MRA_REP,
	CM_RX_MRA_LAP,
	CM_RX_REJ,
	CM_RX_REJ_STALE,
	CM_RX_REP,
	CM_RX_RTU,
	CM_RX_DREQ,
	CM_RX_DREP,
	CM_RX_SIDR_REP,
	CM_RX_LAP,
	CM_RX_LAP_AGAIN,
	CM_RX_APR,

	/* The last resend went unanswered, or timewait is over. */
	CM_TIMEOUT,
	/* A peer's request is evicted to make room for a new one. */
	CM_EVICT,
	CM_INPUTS
};

/* Carried out in this order. "The message" is the caller's, or the cell's. */
enum cm_action {
	CM_STOP			= 0x0001, /* stop resending, or leave timewait */
	CM_SAVE			= 0x0002, /* save the message, to answer duplicates */
	CM_SEND			= 0x0004, /* save the message, and send it once */
	CM_AWAIT		= 0x0008, /* save it, and resend it until it is answered */
	CM_REPEAT		= 0x0010, /* send the saved message again */
	CM_EXTEND		= 0x0020, /* wait as long as the MRA asked */
	CM_FEW_RETRIES		= 0x0040, /* resend only a few more times */
	CM_NO_RETRIES		= 0x0080, /* do not resend any more */
	CM_CACHE_REJ		= 0x0100, /* drop copies of the REQ that cross this REJ */
	CM_DEL_REMOTE		= 0x0200, /* leave the tables of remote ids and QPs */
	CM_START_TIMEWAIT	= 0x0400, /* start the timewait timer */
	CM_REPEAT_RTU		= 0x0800, /* send a bare RTU, without saving it */
	CM_END_LAP		= 0x1000, /* adopt the proposed path, or drop it */
	CM_DUPLICATE		= 0x2000, /* count the input as a duplicate */
	CM_NOTIFY		= 0x4000, /* tell the consumer */
};

/* An automatic message: one that ib_cm sends without a call of the consumer. */
enum cm_auto_msg {
	CM_AUTO_NONE,
	CM_AUTO_REJ_TIMEOUT,
	CM_AUTO_REJ_CONSUMER,
	CM_AUTO_DREQ,
	CM_AUTO_DREP,
	CM_AUTO_SIDR_REJECT,
};

/**
 * struct cm_cell - what an input does in a state
 * @valid: if false, a call is refused and a message dropped, with no effect
 * @next: an &enum cm_state
 * @auto_msg: an &enum cm_auto_msg
 * @actions: a set of &enum cm_action
 */
struct cm_cell {
	bool valid;
	u8 next;
	u8 auto_msg;
	u16 actions;
};

struct cm_cell cm_fsm_lookup(enum cm_state state, enum cm_input input);
const char *cm_state_name(enum cm_state state);

#endif
