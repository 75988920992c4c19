// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The one timer of an id. It resends the kept message until that is answered,
 * gives up its pacing slot, and measures timewait.
 *
 * MADs are posted with no timeout of their own. So nothing has to be found and
 * cancelled in the MAD layer, and a destroy has nothing to wait for.
 */
#include "cm.h"

/*
 * How long an unanswered message counts against its peer's window. After that
 * it is waiting for an application, or was dropped for a full backlog; either
 * way it should not hold up the peer's other services.
 */
#define CM_SLOT_MS 100

/* The longest wait for an answer once the id has ended. */
#define CM_CLOSING_MS 4096

/* The timer holds a reference. It starts by taking the lock, so that is in time. */
static void cm_timer_arm(struct cm_id *id, unsigned long delay)
{
	lockdep_assert_held(&id->lock);

	id->resend.armed = true;
	if (!mod_delayed_work(cm_timer_wq, &id->resend.timer, delay))
		cm_id_ref(id);
}

static void cm_timer_wait(struct cm_id *id, u32 ms)
{
	unsigned long delay = msecs_to_jiffies(ms);

	id->resend.deadline = jiffies + delay;
	if (id->resend.pace == CM_PACE_SLOT)
		delay = min(delay, msecs_to_jiffies(CM_SLOT_MS));
	cm_timer_arm(id, delay);
}

static enum ib_cm_event_type cm_timeout_type(struct cm_id *id)
{
	if (id->state == CM_TIMEWAIT)
		return IB_CM_TIMEWAIT_EXIT;

	switch (cm_wire_kind(&id->kept)) {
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

static void cm_timer_expire(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	unsigned long now = jiffies;
	struct cm_event *ev;

	cm_pace_leave(id);
	if (time_before(now, resend->deadline)) {
		cm_timer_arm(id, resend->deadline - now);
		return;
	}

	if (resend->left) {
		resend->left--;
		cm_send(id, true);
		cm_timer_wait(id, resend->interval_ms);
		return;
	}

	/* The consumer must not miss this one, so wait for memory if need be. */
	ev = cm_event_alloc(GFP_ATOMIC | __GFP_NOWARN);
	if (!ev) {
		cm_timer_wait(id, CM_SLOT_MS);
		return;
	}
	ev->type = cm_timeout_type(id);
	cm_step_event(id, CM_TIMEOUT, ev);
}

static void cm_timer_work(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, resend.timer.work);

	spin_lock_irq(&id->lock);
	if (id->resend.armed)
		cm_timer_expire(id);
	spin_unlock_irq(&id->lock);
	cm_id_unref(id);
}

void cm_resend_init(struct cm_id *id)
{
	INIT_DELAYED_WORK(&id->resend.timer, cm_timer_work);
}

/* Send the kept message as soon as pacing allows, and then until answered. */
void cm_resend_await(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	id->resend.interval_ms = id->resend.timeout_ms;
	id->resend.left = id->resend.max_retries;
	cm_pace_submit(id);
}

/* Pacing has granted the kept message a slot. */
void cm_resend_begin(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	cm_send(id, false);
	cm_timer_wait(id, id->resend.interval_ms);
}

/*
 * Stop the timer. A reply or DREQ that pacing still held is sent now, since the
 * peer depends on it. A request is dropped, and then the result is false: the
 * peer has never heard of this id.
 */
bool cm_resend_stop(struct cm_id *id)
{
	bool heard = true;

	lockdep_assert_held(&id->lock);

	if (id->resend.pace == CM_PACE_QUEUED) {
		heard = !cm_is_request(cm_wire_kind(&id->kept));
		if (heard)
			cm_send(id, false);
	}
	cm_pace_leave(id);

	id->resend.armed = false;
	if (cancel_delayed_work(&id->resend.timer))
		cm_id_unref_held(id);
	return heard;
}

/* The peer has the message, and needs @service_timeout to answer it. */
void cm_resend_extend(struct cm_id *id, u8 service_timeout)
{
	lockdep_assert_held(&id->lock);

	cm_pace_leave(id);
	id->resend.interval_ms = cm_time_to_ms(service_timeout) +
				 cm_time_to_ms(id->av.timeout);
	cm_timer_wait(id, id->resend.interval_ms);
}

/* The id has ended, so bound how long the current message can keep it around. */
void cm_resend_limit(struct cm_id *id, u8 resends)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	resend->left = min(resend->left, resends);
	if (resend->interval_ms <= CM_CLOSING_MS)
		return;
	resend->interval_ms = CM_CLOSING_MS;
	if (resend->armed)
		cm_timer_wait(id, CM_CLOSING_MS);
}

/* Wait until the packets of the old connection have left the network. */
void cm_resend_timewait(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	id->resend.left = 0;
	cm_timer_wait(id, cm_time_to_ms(id->av.timeout));
}
