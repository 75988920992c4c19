// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The state table. It follows chapter 12 of the InfiniBand specification, and
 * Linux where that leaves a choice. A cell that is not listed is not valid.
 */
#include "fsm.h"

#define SAME CM_STATES

#define SAY(phrase, state, todo) \
	{ .valid = true, .next = (state), .say = (phrase), .actions = (todo) }
#define GO(state, todo) SAY(CM_SAY_NOTHING, state, todo)

/* A connection that existed is over. */
#define TIMEWAIT(todo) GO(CM_TIMEWAIT, CM_FORGET | CM_LINGER | (todo))

/* A request has had its final answer. Only a REQ has early resends that can cross it. */
#define ANSWER (CM_SEND | CM_FORGET)
#define REFUSE (ANSWER | CM_REMEMBER)

/* All the states of an alternate path, which make no difference to most inputs. */
#define ANY_LAP CM_LAP_IDLE ... CM_MRA_LAP_RCVD

/* A disconnect overtakes whatever was going on about that path. */
#define OVER_LAP(phrase, state, todo)						\
	[CM_LAP_IDLE]		= SAY(phrase, state, todo),			\
	[CM_LAP_RCVD]		= SAY(phrase, state, CM_SETTLE | (todo)),	\
	[CM_MRA_LAP_SENT]	= SAY(phrase, state, CM_SETTLE | (todo)),	\
	[CM_LAP_SENT]		= SAY(phrase, state, CM_STOP | CM_SETTLE | (todo)), \
	[CM_MRA_LAP_RCVD]	= SAY(phrase, state, CM_STOP | CM_SETTLE | (todo))

static const struct cm_cell cm_table[CM_INPUTS][CM_STATES] = {
	[CM_START_LISTEN] = {
		[CM_IDLE]		= GO(CM_LISTEN, 0),
	},
	[CM_SEND_REQ] = {
		[CM_IDLE]		= GO(CM_REQ_SENT, CM_AWAIT),
	},
	[CM_SEND_REP] = {
		[CM_REQ_RCVD]		= GO(CM_REP_SENT, CM_AWAIT),
		[CM_MRA_REQ_SENT]	= GO(CM_REP_SENT, CM_AWAIT),
	},
	[CM_SEND_RTU] = {
		[CM_REP_RCVD]		= GO(CM_ESTABLISHED, CM_SEND),
		[CM_MRA_REP_SENT]	= GO(CM_ESTABLISHED, CM_SEND),
	},
	[CM_SEND_MRA] = {
		[CM_REQ_RCVD]		= GO(CM_MRA_REQ_SENT, CM_SEND),
		[CM_REP_RCVD]		= GO(CM_MRA_REP_SENT, CM_SEND),
		[CM_LAP_RCVD]		= GO(CM_MRA_LAP_SENT, CM_SEND),
	},
	[CM_DEFER_MRA] = {
		[CM_REQ_RCVD]		= GO(CM_MRA_REQ_SENT, CM_KEEP),
		[CM_REP_RCVD]		= GO(CM_MRA_REP_SENT, CM_KEEP),
		[CM_LAP_RCVD]		= GO(CM_MRA_LAP_SENT, CM_KEEP),
	},
	[CM_SEND_REJ] = {
		[CM_REQ_SENT]		= GO(CM_IDLE, CM_STOP | CM_SEND),
		[CM_MRA_REQ_RCVD]	= GO(CM_IDLE, CM_STOP | CM_SEND),
		[CM_REQ_RCVD]		= GO(CM_IDLE, REFUSE),
		[CM_MRA_REQ_SENT]	= GO(CM_IDLE, REFUSE),
		[CM_REP_RCVD]		= GO(CM_IDLE, CM_SEND | CM_FORGET),
		[CM_MRA_REP_SENT]	= GO(CM_IDLE, CM_SEND | CM_FORGET),
		[CM_REP_SENT]		= TIMEWAIT(CM_STOP | CM_SEND),
		[CM_MRA_REP_RCVD]	= TIMEWAIT(CM_STOP | CM_SEND),
	},
	[CM_SEND_DREQ] = {
		[CM_ESTABLISHED]	= GO(CM_DREQ_SENT, CM_AWAIT),
		OVER_LAP(CM_SAY_NOTHING, CM_DREQ_SENT, CM_AWAIT),
	},
	[CM_SEND_DREP] = {
		[CM_DREQ_RCVD]		= TIMEWAIT(CM_SEND),
	},
	[CM_SEND_SIDR_REQ] = {
		[CM_IDLE]		= GO(CM_SIDR_REQ_SENT, CM_AWAIT),
	},
	[CM_SEND_SIDR_REP] = {
		[CM_SIDR_REQ_RCVD]	= GO(CM_IDLE, ANSWER),
	},
	[CM_SEND_LAP] = {
		[CM_ESTABLISHED]	= GO(CM_LAP_SENT, CM_AWAIT),
		[CM_LAP_IDLE]		= GO(CM_LAP_SENT, CM_AWAIT),
	},
	[CM_SEND_APR] = {
		[CM_LAP_RCVD]		= GO(CM_LAP_IDLE, CM_SEND | CM_SETTLE),
		[CM_MRA_LAP_SENT]	= GO(CM_LAP_IDLE, CM_SEND | CM_SETTLE),
	},
	[CM_MIGRATE] = {
		[CM_ESTABLISHED]	= GO(CM_LAP_IDLE, 0),
		[CM_LAP_IDLE]		= GO(SAME, 0),
	},
	[CM_ESTABLISH] = {
		[CM_REP_SENT]		= GO(CM_ESTABLISHED, CM_STOP | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= GO(CM_ESTABLISHED, CM_STOP | CM_NOTIFY),
	},
	[CM_END] = {
		[CM_IDLE]		= GO(CM_DEAD, 0),
		[CM_LISTEN]		= GO(CM_DEAD, 0),
		[CM_REQ_SENT]		= SAY(CM_SAY_REJ_TIMEOUT, CM_DEAD, CM_STOP | CM_SEND),
		[CM_MRA_REQ_RCVD]	= SAY(CM_SAY_REJ_TIMEOUT, CM_DEAD, CM_STOP | CM_SEND),
		[CM_REQ_RCVD]		= SAY(CM_SAY_REJ_CONSUMER, CM_DEAD, REFUSE),
		[CM_MRA_REQ_SENT]	= SAY(CM_SAY_REJ_CONSUMER, CM_DEAD, REFUSE),
		[CM_REP_RCVD]		= SAY(CM_SAY_REJ_CONSUMER, CM_DEAD, CM_SEND | CM_FORGET),
		[CM_MRA_REP_SENT]	= SAY(CM_SAY_REJ_CONSUMER, CM_DEAD, CM_SEND | CM_FORGET),
		[CM_REP_SENT]		= SAY(CM_SAY_REJ_CONSUMER, CM_DEAD,
					      CM_STOP | CM_SEND | CM_FORGET),
		[CM_MRA_REP_RCVD]	= SAY(CM_SAY_REJ_CONSUMER, CM_DEAD,
					      CM_STOP | CM_SEND | CM_FORGET),
		[CM_ESTABLISHED]	= SAY(CM_SAY_DREQ, CM_CLOSING,
					      CM_AWAIT | CM_HURRY | CM_FORGET),
		OVER_LAP(CM_SAY_DREQ, CM_CLOSING, CM_AWAIT | CM_HURRY | CM_FORGET),
		[CM_DREQ_SENT]		= GO(CM_CLOSING, CM_LAST_TRY | CM_FORGET),
		[CM_DREQ_RCVD]		= SAY(CM_SAY_DREP, CM_DEAD, CM_SEND | CM_FORGET),
		[CM_TIMEWAIT]		= GO(CM_DEAD, CM_STOP),
		[CM_SIDR_REQ_SENT]	= GO(CM_DEAD, CM_STOP),
		[CM_SIDR_REQ_RCVD]	= SAY(CM_SAY_SIDR_REJECT, CM_DEAD, ANSWER),
	},
	/* Where the peer is going to resend; anywhere else it is CM_END. */
	[CM_END_BUSY] = {
		[CM_REQ_RCVD]		= GO(CM_DEAD, CM_FORGET),
		[CM_MRA_REQ_SENT]	= GO(CM_DEAD, CM_FORGET),
		[CM_REP_RCVD]		= GO(CM_DEAD, CM_FORGET),
		[CM_MRA_REP_SENT]	= GO(CM_DEAD, CM_FORGET),
	},

	[CM_RX_REQ] = {
		[CM_IDLE]		= GO(CM_REQ_RCVD, CM_NOTIFY),
	},
	[CM_RX_SIDR_REQ] = {
		[CM_IDLE]		= GO(CM_SIDR_REQ_RCVD, CM_NOTIFY),
	},
	[CM_RX_REQUEST_AGAIN] = {
		[CM_REQ_RCVD]		= GO(SAME, CM_DUPLICATE),
		[CM_MRA_REQ_SENT]	= GO(SAME, CM_DUPLICATE | CM_REPEAT),
		[CM_REP_SENT]		= GO(SAME, CM_DUPLICATE | CM_REPEAT),
		[CM_MRA_REP_RCVD]	= GO(SAME, CM_DUPLICATE),
		[CM_ESTABLISHED]	= GO(SAME, CM_DUPLICATE),
		[CM_DREQ_SENT]		= GO(SAME, CM_DUPLICATE),
		[CM_DREQ_RCVD]		= GO(SAME, CM_DUPLICATE),
		[CM_SIDR_REQ_RCVD]	= GO(SAME, CM_DUPLICATE),
		[ANY_LAP]		= GO(SAME, CM_DUPLICATE),
	},
	[CM_RX_PEER_REQ] = {
		[CM_REQ_SENT]		= GO(CM_REQ_RCVD, CM_STOP | CM_NOTIFY),
	},
	/* Our first REQ may have come before the peer was ready for it. */
	[CM_RX_PEER_WAITS] = {
		[CM_REQ_SENT]		= GO(SAME, CM_DUPLICATE | CM_REPEAT),
	},
	[CM_RX_MRA_REQ] = {
		[CM_REQ_SENT]		= GO(CM_MRA_REQ_RCVD, CM_EXTEND | CM_NOTIFY),
		[CM_MRA_REQ_RCVD]	= GO(SAME, CM_EXTEND | CM_DUPLICATE),
	},
	[CM_RX_MRA_REP] = {
		[CM_REP_SENT]		= GO(CM_MRA_REP_RCVD, CM_EXTEND | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= GO(SAME, CM_EXTEND | CM_DUPLICATE),
	},
	[CM_RX_MRA_LAP] = {
		[CM_LAP_SENT]		= GO(CM_MRA_LAP_RCVD, CM_EXTEND | CM_NOTIFY),
		[CM_MRA_LAP_RCVD]	= GO(SAME, CM_EXTEND | CM_DUPLICATE),
	},
	[CM_RX_REJ] = {
		[CM_REQ_SENT]		= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
		[CM_MRA_REQ_RCVD]	= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
		[CM_REQ_RCVD]		= GO(CM_IDLE, CM_FORGET | CM_NOTIFY),
		[CM_MRA_REQ_SENT]	= GO(CM_IDLE, CM_FORGET | CM_NOTIFY),
		[CM_REP_SENT]		= GO(CM_IDLE, CM_STOP | CM_FORGET | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= GO(CM_IDLE, CM_STOP | CM_FORGET | CM_NOTIFY),
		[CM_REP_RCVD]		= TIMEWAIT(CM_NOTIFY),
		[CM_MRA_REP_SENT]	= TIMEWAIT(CM_NOTIFY),
		[CM_ESTABLISHED]	= TIMEWAIT(CM_NOTIFY),
		/* Our own LAP is no sign that the peer has accepted the connection. */
		[CM_LAP_SENT]		= TIMEWAIT(CM_STOP | CM_SETTLE | CM_NOTIFY),
		[CM_DREQ_SENT]		= TIMEWAIT(CM_STOP | CM_NOTIFY),
		[CM_CLOSING]		= GO(CM_DEAD, CM_STOP),
	},
	/* The peer has seen our QP before, so packets for it may be in flight. */
	[CM_RX_REJ_STALE] = {
		[CM_REQ_SENT]		= TIMEWAIT(CM_STOP | CM_NOTIFY),
		[CM_MRA_REQ_RCVD]	= TIMEWAIT(CM_STOP | CM_NOTIFY),
		[CM_REQ_RCVD]		= TIMEWAIT(CM_NOTIFY),
		[CM_MRA_REQ_SENT]	= TIMEWAIT(CM_NOTIFY),
		[CM_REP_SENT]		= TIMEWAIT(CM_STOP | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= TIMEWAIT(CM_STOP | CM_NOTIFY),
	},
	[CM_RX_REP] = {
		[CM_REQ_SENT]		= GO(CM_REP_RCVD, CM_STOP | CM_NOTIFY),
		[CM_MRA_REQ_RCVD]	= GO(CM_REP_RCVD, CM_STOP | CM_NOTIFY),
		[CM_REP_RCVD]		= GO(SAME, CM_DUPLICATE),
		[CM_MRA_REP_SENT]	= GO(SAME, CM_DUPLICATE | CM_REPEAT),
		[CM_ESTABLISHED]	= GO(SAME, CM_DUPLICATE | CM_REPEAT),
		[ANY_LAP]		= GO(SAME, CM_DUPLICATE | CM_RECONFIRM),
		[CM_DREQ_SENT]		= GO(SAME, CM_DUPLICATE),
		[CM_DREQ_RCVD]		= GO(SAME, CM_DUPLICATE),
		[CM_TIMEWAIT]		= GO(SAME, CM_DUPLICATE),
	},
	[CM_RX_RTU] = {
		[CM_REP_SENT]		= GO(CM_ESTABLISHED, CM_STOP | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= GO(CM_ESTABLISHED, CM_STOP | CM_NOTIFY),
		[CM_ESTABLISHED]	= GO(SAME, CM_DUPLICATE),
		[CM_DREQ_SENT]		= GO(SAME, CM_DUPLICATE),
		[CM_DREQ_RCVD]		= GO(SAME, CM_DUPLICATE),
		[CM_TIMEWAIT]		= GO(SAME, CM_DUPLICATE),
		[ANY_LAP]		= GO(SAME, CM_DUPLICATE),
	},
	[CM_RX_DREQ] = {
		[CM_REP_SENT]		= GO(CM_DREQ_RCVD, CM_STOP | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= GO(CM_DREQ_RCVD, CM_STOP | CM_NOTIFY),
		[CM_ESTABLISHED]	= GO(CM_DREQ_RCVD, CM_NOTIFY),
		OVER_LAP(CM_SAY_NOTHING, CM_DREQ_RCVD, CM_NOTIFY),
		[CM_DREQ_SENT]		= GO(CM_DREQ_RCVD, CM_STOP | CM_NOTIFY),
		[CM_DREQ_RCVD]		= GO(SAME, CM_DUPLICATE),
		/* Timewait is shorter than the peer's resend interval. */
		[CM_TIMEWAIT]		= SAY(CM_SAY_DREP, SAME, CM_DUPLICATE | CM_SEND),
		[CM_IDLE]		= SAY(CM_SAY_DREP, SAME, CM_DUPLICATE | CM_SEND),
		[CM_CLOSING]		= SAY(CM_SAY_DREP, CM_DEAD, CM_STOP | CM_SEND),
	},
	[CM_RX_DREP] = {
		[CM_DREQ_SENT]		= TIMEWAIT(CM_STOP | CM_NOTIFY),
		[CM_DREQ_RCVD]		= TIMEWAIT(CM_NOTIFY),
		[CM_CLOSING]		= GO(CM_DEAD, CM_STOP),
	},
	[CM_RX_SIDR_REP] = {
		[CM_SIDR_REQ_SENT]	= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
	},
	[CM_RX_LAP] = {
		[CM_ESTABLISHED]	= GO(CM_LAP_RCVD, CM_NOTIFY),
		[CM_LAP_IDLE]		= GO(CM_LAP_RCVD, CM_NOTIFY),
	},
	[CM_RX_LAP_AGAIN] = {
		[CM_LAP_RCVD]		= GO(SAME, CM_DUPLICATE),
		[CM_MRA_LAP_SENT]	= GO(SAME, CM_DUPLICATE | CM_REPEAT),
		[CM_LAP_IDLE]		= GO(SAME, CM_DUPLICATE | CM_REPEAT),
	},
	[CM_RX_APR] = {
		[CM_LAP_SENT]		= GO(CM_LAP_IDLE, CM_STOP | CM_SETTLE | CM_NOTIFY),
		[CM_MRA_LAP_RCVD]	= GO(CM_LAP_IDLE, CM_STOP | CM_SETTLE | CM_NOTIFY),
		[CM_LAP_IDLE]		= GO(SAME, CM_DUPLICATE),
	},

	[CM_TIMEOUT] = {
		[CM_REQ_SENT]		= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
		[CM_MRA_REQ_RCVD]	= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
		[CM_REP_SENT]		= GO(CM_IDLE, CM_STOP | CM_FORGET | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= GO(CM_IDLE, CM_STOP | CM_FORGET | CM_NOTIFY),
		[CM_DREQ_SENT]		= TIMEWAIT(CM_STOP | CM_NOTIFY),
		[CM_TIMEWAIT]		= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
		[CM_SIDR_REQ_SENT]	= GO(CM_IDLE, CM_STOP | CM_NOTIFY),
		[CM_LAP_SENT]		= GO(CM_LAP_IDLE, CM_STOP | CM_SETTLE | CM_NOTIFY),
		[CM_MRA_LAP_RCVD]	= GO(CM_LAP_IDLE, CM_STOP | CM_SETTLE | CM_NOTIFY),
		[CM_CLOSING]		= GO(CM_DEAD, CM_STOP),
	},
	/* A peer that has no REP will resend. One that has must not take it for good. */
	[CM_OUST] = {
		[CM_REQ_RCVD]		= GO(CM_IDLE, CM_FORGET | CM_NOTIFY),
		[CM_MRA_REQ_SENT]	= GO(CM_IDLE, CM_FORGET | CM_NOTIFY),
		[CM_REP_SENT]		= SAY(CM_SAY_REJ_TIMEOUT, CM_IDLE,
					      CM_STOP | CM_SEND | CM_FORGET | CM_NOTIFY),
		[CM_MRA_REP_RCVD]	= SAY(CM_SAY_REJ_TIMEOUT, CM_IDLE,
					      CM_STOP | CM_SEND | CM_FORGET | CM_NOTIFY),
	},
};

/*
 * Three inputs have more to them than their row. CM_END_BUSY and
 * CM_RX_REJ_STALE list only where they differ from the plain input, and
 * CM_ABANDON is the same everywhere.
 */
struct cm_cell cm_fsm_lookup(enum cm_state state, enum cm_input input)
{
	static const struct cm_cell abandon = GO(CM_DEAD, CM_STOP | CM_FORGET | CM_SETTLE);
	struct cm_cell cell = cm_table[input][state];

	if (input == CM_ABANDON && state != CM_DEAD)
		cell = abandon;
	else if (input == CM_END_BUSY && !cell.valid)
		cell = cm_table[CM_END][state];
	else if (input == CM_RX_REJ_STALE && !cell.valid)
		cell = cm_table[CM_RX_REJ][state];

	if (!cell.valid || cell.next == SAME)
		cell.next = state;
	return cell;
}

const char *cm_state_name(enum cm_state state)
{
	static const char * const names[CM_STATES] = {
		[CM_IDLE]		= "IDLE",
		[CM_LISTEN]		= "LISTEN",
		[CM_REQ_SENT]		= "REQ_SENT",
		[CM_REQ_RCVD]		= "REQ_RCVD",
		[CM_MRA_REQ_SENT]	= "MRA_REQ_SENT",
		[CM_MRA_REQ_RCVD]	= "MRA_REQ_RCVD",
		[CM_REP_SENT]		= "REP_SENT",
		[CM_REP_RCVD]		= "REP_RCVD",
		[CM_MRA_REP_SENT]	= "MRA_REP_SENT",
		[CM_MRA_REP_RCVD]	= "MRA_REP_RCVD",
		[CM_ESTABLISHED]	= "ESTABLISHED",
		[CM_DREQ_SENT]		= "DREQ_SENT",
		[CM_DREQ_RCVD]		= "DREQ_RCVD",
		[CM_TIMEWAIT]		= "TIMEWAIT",
		[CM_SIDR_REQ_SENT]	= "SIDR_REQ_SENT",
		[CM_SIDR_REQ_RCVD]	= "SIDR_REQ_RCVD",
		[CM_LAP_IDLE]		= "LAP_IDLE",
		[CM_LAP_SENT]		= "LAP_SENT",
		[CM_LAP_RCVD]		= "LAP_RCVD",
		[CM_MRA_LAP_SENT]	= "MRA_LAP_SENT",
		[CM_MRA_LAP_RCVD]	= "MRA_LAP_RCVD",
		[CM_CLOSING]		= "CLOSING",
		[CM_DEAD]		= "DEAD",
	};

	return names[state];
}
