// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the state table. Nothing else changes the state of an id. */
#include "ib_cm/core/trace.h"
#include "sm.h"

/* Resends for the DREQ of an id that was destroyed while connected. */
#define CM_CLOSING_RESENDS 3

static_assert((int)CM_ESTABLISHED == IB_CM_ESTABLISHED);
static_assert((int)CM_SIDR_REQ_RCVD == IB_CM_SIDR_REQ_RCVD);
static_assert(CM_MRA_LAP_RCVD - CM_LAP_IDLE == IB_CM_MRA_LAP_RCVD - IB_CM_LAP_IDLE);

static enum cm_subject cm_subject(enum cm_state state)
{
	switch (state) {
	case CM_REQ_RCVD:
	case CM_MRA_REQ_SENT:
		return CM_ABOUT_REQ;
	case CM_REP_RCVD:
	case CM_MRA_REP_SENT:
		return CM_ABOUT_REP;
	default:
		return CM_ABOUT_OTHER;
	}
}

/* Fill in the parts of a message that say which connection it belongs to. */
static void cm_msg_address(struct cm_id *id, struct cm_msg *msg)
{
	lockdep_assert_held(&id->lock);

	if (cm_is_request(msg->kind) || msg->kind == CM_LAP)
		id->tid = cm_new_tid(id->av.port);
	msg->tid = msg->kind == CM_DREQ ? cm_new_tid(id->av.port) : id->tid;
	msg->local_id = be32_to_cpu(id->pub.local_id);
	msg->remote_id = be32_to_cpu(id->pub.remote_id);
	msg->service_id = be64_to_cpu(id->pub.service_id);
	msg->guid = id->dev->guid;
	msg->subject = cm_subject(id->state);

	if (msg->kind == CM_DREQ || msg->kind == CM_LAP)
		msg->qpn = id->params.remote_qpn;
	/* We have not sent our id to the peer, so the REJ has none. */
	if (msg->kind == CM_REJ && id->state == CM_REQ_RCVD)
		msg->local_id = 0;
	if (msg->kind == CM_REJ)
		cm_mra_senders_address(id, msg);
}

static void cm_save(struct cm_id *id, struct cm_msg *msg)
{
	cm_msg_address(id, msg);
	cm_wire_encode(msg, &id->last_mad);
}

static void cm_compose_rej_timeout(struct cm_id *id, struct cm_msg *msg)
{
	__be64 guid = cpu_to_be64(id->dev->guid);

	/* We may not know the peer's id, so it looks us up by GUID. */
	msg->kind = CM_REJ;
	msg->status = IB_CM_REJ_TIMEOUT;
	cm_wire_set_info(msg, &guid, sizeof(guid));
}

/* Tell a peer that may have the id's REQ or REP that we no longer wait for its answer. */
noinline_for_stack void cm_send_withdrawal(struct cm_id *id)
{
	struct cm_msg rej = {};

	lockdep_assert_held(&id->lock);
	if (id->resend.pace == CM_PACE_QUEUED)
		return;

	cm_compose_rej_timeout(id, &rej);
	cm_msg_address(id, &rej);
	cm_post_msg(id, &rej, false);
}

static noinline_for_stack void cm_save_auto_msg(struct cm_id *id,
						enum cm_auto_msg auto_msg)
{
	struct cm_msg msg = {};

	switch (auto_msg) {
	case CM_AUTO_NONE:
		return;
	case CM_AUTO_REJ_TIMEOUT:
		cm_compose_rej_timeout(id, &msg);
		break;
	case CM_AUTO_REJ_CONSUMER:
		msg.kind = CM_REJ;
		msg.status = IB_CM_REJ_CONSUMER_DEFINED;
		break;
	case CM_AUTO_DREQ:
		msg.kind = CM_DREQ;
		break;
	case CM_AUTO_DREP:
		/* An earlier one may carry the consumer's private data. */
		if (cm_wire_kind(&id->last_mad) == CM_DREP)
			return;
		msg.kind = CM_DREP;
		break;
	case CM_AUTO_SIDR_REJECT:
		msg.kind = CM_SIDR_REP;
		msg.status = IB_SIDR_REJECT;
		break;
	}
	cm_save(id, &msg);
}

/* The RTU was lost, and a LAP or APR has replaced it in cm_id.last_mad. */
static noinline_for_stack void cm_repeat_rtu(struct cm_id *id, const struct cm_msg *rep)
{
	struct cm_msg rtu = { .kind = CM_RTU };

	cm_msg_address(id, &rtu);
	rtu.tid = rep->tid;
	cm_post_msg(id, &rtu, true);
}

/*
 * Whether to answer the duplicate in @msg with the id's last MAD.
 *
 * On mlx4, an early resend of a REQ gets no MRA, whose mapping could leak: see
 * mra_senders.c. The id's age is rounded up, since an agreed resend must never count
 * as early.
 */
static bool cm_may_repeat(const struct cm_id *id, const struct cm_msg *msg)
{
	if (id->state == CM_MRA_REQ_SENT && cm_may_map_ids(id->dev))
		return cm_late_ms(hawser_stamp_age_ms(id->created) + HAWSER_STAMP_MS) >=
		       cm_time_to_ms(msg->remote_timeout);
	return id->resend.pace != CM_PACE_QUEUED;
}

static void cm_set_state(struct cm_id *id, enum cm_state state)
{
	enum ib_cm_state shown = (enum ib_cm_state)state;

	if (state == id->state)
		return;
	if (id->p2p && state != CM_REQ_SENT)
		cm_p2p_remove(id);
	if (id->state == CM_TIMEWAIT || id->state == CM_CLOSING)
		cm_quota_put(id);
	cm_pending_update(id, state);

	if (state >= CM_CLOSING) {
		shown = IB_CM_IDLE;
	} else if (state >= CM_LAP_IDLE) {
		shown = IB_CM_ESTABLISHED;
		id->pub.lap_state = state - CM_LAP_IDLE + IB_CM_LAP_IDLE;
	}
	id->history = id->history << BITS_PER_BYTE | (id->state + 1);
	id->entered = hawser_stamp();
	this_cpu_dec(cm_ids_in_state[id->state]);
	this_cpu_inc(cm_ids_in_state[state]);
	id->state = state;
	WRITE_ONCE(id->pub.state, shown);
}

/*
 * Apply @input. @msg is the message to send, if the input is a call that has
 * one, or the message that arrived. Returns the cell's actions, or -EINVAL if
 * the state does not allow the input, in which case nothing has changed.
 *
 * A message that cannot be posted counts as lost on the wire, which the
 * protocol recovers from. So once an input is allowed, it cannot fail.
 */
int cm_step(struct cm_id *id, enum cm_input input, struct cm_msg *msg)
{
	struct cm_cell cell = cm_fsm_lookup(id->state, input);
	unsigned int todo = cell.actions;

	lockdep_assert_held(&id->lock);
	if (!cell.valid)
		return -EINVAL;
	trace_icm_transition(id, input, cell.next);
	cm_record_step(id, input, cell.auto_msg, msg);

	if ((todo & CM_STOP) && input >= CM_RX_REQ && input < CM_TIMEOUT)
		cm_resend_answered(id);
	/* A request that was never sent needs no REJ. */
	if ((todo & CM_STOP) && !cm_resend_stop(id))
		todo &= ~CM_SEND;

	if (cell.auto_msg)
		cm_save_auto_msg(id, cell.auto_msg);
	else if (todo & (CM_SAVE | CM_SEND | CM_AWAIT))
		cm_save(id, msg);

	if (todo & CM_SEND)
		cm_send(id, todo & CM_DUPLICATE);
	if (input == CM_SEND_REQ || input == CM_SEND_REP)
		cm_dreq_send_for_qp(id->dev, (msg->qpn ?: msg->eecn) & CM_24_BITS);
	if (todo & CM_AWAIT)
		cm_resend_await(id);
	if ((todo & CM_REPEAT) && cm_may_repeat(id, msg))
		cm_send(id, true);
	if (todo & CM_EXTEND)
		cm_resend_extend(id, msg, todo & CM_DUPLICATE);
	if (todo & (CM_FEW_RETRIES | CM_NO_RETRIES))
		cm_resend_limit(id, todo & CM_FEW_RETRIES ? CM_CLOSING_RESENDS : 0);
	if (todo & CM_CACHE_REJ)
		cm_rej_cache_add(id);
	if (todo & CM_DEL_REMOTE)
		cm_remote_remove(id);
	if ((todo & CM_DEL_REMOTE) && id->state == CM_DREQ_RCVD)
		cm_held_release(id);
	if (todo & CM_START_TIMEWAIT)
		cm_resend_timewait(id);
	if (todo & CM_REPEAT_RTU)
		cm_repeat_rtu(id, msg);
	if (todo & CM_END_LAP)
		cm_lap_end(id, msg && msg->kind == CM_APR && !msg->status);
	if (input == CM_RX_MRA_REQ)
		cm_mra_senders_add(id, msg->local_id);
	else if (id->state == CM_MRA_REQ_RCVD && cell.next != id->state)
		cm_mra_senders_release(id);

	cm_set_state(id, cell.next);
	return todo;
}

/* Apply an input, and queue @ev for the consumer if the cell says so. Takes over @ev. */
int cm_step_event(struct cm_id *id, enum cm_input input, struct cm_event *ev)
{
	int todo;

	/* An eviction poses as a message. */
	if (ev->from.port && input != CM_EVICT) {
		id->has_heard = true;
		id->heard = ev->msg.kind;
		id->heard_stamp = hawser_stamp();
	}

	todo = cm_step(id, input, &ev->msg);
	if (todo < 0) {
		if (ev->from.port)
			cm_dropped(CM_DROP_UNEXPECTED);
		cm_event_free(ev);
		return todo;
	}

	if (todo & CM_DUPLICATE)
		cm_count(ev->from.port, CM_RX_DUPLICATES, ev->msg.kind);
	if (todo & CM_NOTIFY)
		cm_event_queue(id, ev);
	else
		cm_event_free(ev);
	return 0;
}

/* Lock the id and apply a consumer's call. Returns 0 or -EINVAL. */
int cm_call(struct cm_id *id, enum cm_input input, struct cm_msg *msg)
{
	unsigned long flags;
	int ret;

	spin_lock_irqsave(&id->lock, flags);
	ret = cm_step(id, input, msg);
	spin_unlock_irqrestore(&id->lock, flags);
	return min(ret, 0);
}
