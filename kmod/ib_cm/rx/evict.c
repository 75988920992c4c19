// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ending a pending request: to make room for a new one, or because its sender has
 * withdrawn it.
 */
#include "rx.h"

/* Evict a request that has left the backlog. To its consumer, the peer seems to have given up. */
static bool cm_evict_active(struct cm_id *id)
{
	struct cm_event *ev = cm_event_alloc(GFP_KERNEL);
	bool evicted;

	if (!ev)
		return false;

	spin_lock_irq(&id->lock);
	evicted = id->pending.port;
	if (evicted)
		cm_record_evicted(id);
	if (!evicted) {
		cm_event_free(ev);
	} else if (id->state == CM_SIDR_REQ_RCVD) {
		ev->msg = (struct cm_msg) { .kind = CM_SIDR_REP, .status = IB_SIDR_REJECT };
		cm_step_event(id, CM_SEND_SIDR_REP, ev);
	} else {
		ev->type = IB_CM_REJ_RECEIVED;
		ev->from.port = id->pending.port;
		ev->msg = (struct cm_msg) { .kind = CM_REJ, .status = IB_CM_REJ_TIMEOUT };
		/* If the REP has not left, it never does, and the peer just tries again. */
		cm_pace_leave(id);
		cm_step_event(id, CM_EVICT, ev);
	}
	spin_unlock_irq(&id->lock);
	return evicted;
}

static void cm_end_backlogged(struct cm_id *id)
{
	cm_id_finish(id, CM_ABANDON);
	cm_events_discard(id);
}

/* End the requests that cm_admit() has picked, but none that was established meanwhile. */
void cm_evict(const struct cm_victim victims[CM_VICTIMS_MAX])
{
	const struct cm_victim *old;

	for (old = victims; old < victims + CM_VICTIMS_MAX && old->id; old++) {
		if (old->backlogged) {
			spin_lock_irq(&old->id->lock);
			cm_record_evicted(old->id);
			spin_unlock_irq(&old->id->lock);
			cm_end_backlogged(old->id);
		}
		if (old->backlogged || cm_evict_active(old->id))
			cm_dropped(CM_DROP_EVICTED);
		cm_id_unref(old->id);
	}
}

/* The peer has rejected its own request. If that is still in the backlog, no callback is made. */
void cm_request_withdraw(struct cm_id *id)
{
	if (cm_backlog_withdraw(id))
		cm_end_backlogged(id);
}
