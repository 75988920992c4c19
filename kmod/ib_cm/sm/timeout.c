// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What runs when an id's timer fires: a resend, or else the input CM_TIMEOUT. */
#include "sm.h"

static enum ib_cm_event_type cm_timeout_type(struct cm_id *id)
{
	if (id->state == CM_TIMEWAIT)
		return IB_CM_TIMEWAIT_EXIT;

	switch (cm_wire_kind(&id->last_mad)) {
	case CM_REQ:
		return IB_CM_REQ_ERROR;
	case CM_REP:
		return IB_CM_REP_ERROR;
	case CM_LAP:
		return IB_CM_LAP_ERROR;
	case CM_SIDR_REQ:
		return IB_CM_SIDR_REQ_ERROR;
	default:
		return IB_CM_DREQ_ERROR;
	}
}

static void cm_time_out(struct cm_id *id)
{
	struct cm_event *ev;

	/* If the REP is still queued, drop it: the peer must not connect to a failed id. */
	if (cm_wire_kind(&id->last_mad) == CM_REP)
		cm_pace_leave(id);

	/* The consumer must not miss this one, so wait for memory if need be. */
	ev = cm_event_alloc(GFP_ATOMIC | __GFP_NOWARN);
	if (!ev) {
		cm_timer_expire_in(id, CM_SLOT_MS);
		return;
	}
	ev->type = cm_timeout_type(id);
	/* One of our extra resends may have just reached the peer, which would keep its QP. */
	if (ev->type == IB_CM_REQ_ERROR && !id->resend.as_linux)
		cm_send_withdrawal(id);
	cm_step_event(id, CM_TIMEOUT, ev);
}

/*
 * End the wait for an RTU or a DREP now, since the peer has begun again and Linux would
 * not be waiting any more. Without memory for the event, nothing changes.
 */
void cm_time_out_early(struct cm_id *id)
{
	struct cm_event *ev = cm_event_alloc(GFP_ATOMIC | __GFP_NOWARN);

	lockdep_assert_held(&id->lock);
	if (!ev)
		return;

	ev->type = cm_timeout_type(id);
	/* The last REP may still be on its way, and must not leave the peer connected. */
	if (ev->type == IB_CM_REP_ERROR)
		cm_send_withdrawal(id);
	if (!id->resend.refused) {
		cm_step_event(id, CM_TIMEOUT, ev);
		return;
	}

	/* The REJ that we ignored was the peer's last word. */
	ev->type = IB_CM_REJ_RECEIVED;
	ev->from.port = id->av.port;
	ev->msg.kind = CM_REJ;
	ev->msg.status = IB_CM_REJ_STALE_CONN;
	cm_step_event(id, CM_RX_REJ_STALE, ev);
}

void cm_timer_work(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, resend.timer.work);

	spin_lock_irq(&id->lock);
	if (id->resend.armed && !cm_resend_continue(id))
		cm_time_out(id);
	spin_unlock_irq(&id->lock);
	cm_id_unref(id);
}
