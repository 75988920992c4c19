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

void cm_time_out(struct cm_id *id)
{
	struct cm_event *ev;

	lockdep_assert_held(&id->lock);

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
	cm_step_event(id, CM_TIMEOUT, ev);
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
