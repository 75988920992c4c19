// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Arming an id's one timer, and sending a message for the first time, which starts
 * it. sm/timeout.c runs when it fires.
 */
#include "sm.h"

/* The longest timer that the kernel does not round up. */
#define CM_EXACT_JIFFIES 62

ktime_t cm_slot_end(const struct cm_resend *resend)
{
	return resend->pace == CM_PACE_SLOT ? ktime_add_ms(resend->since, CM_SLOT_MS) : KTIME_MAX;
}

/* Only a deadline cuts the agreed resends short. */
ktime_t cm_timeout_due(const struct cm_resend *resend)
{
	return resend->left && !resend->has_deadline ? KTIME_MAX : resend->end;
}

/*
 * Set the timer for whatever is due first. It holds a reference on the id. Its work
 * item takes the id's lock first, so it cannot drop that reference before we have
 * taken it.
 */
void cm_timer_arm(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	ktime_t due = min(min(resend->agreed_due, resend->early_due),
			  min(cm_slot_end(resend), cm_timeout_due(resend)));
	s64 us = ktime_us_delta(due, ktime_get());
	unsigned long delay = usecs_to_jiffies(clamp_t(s64, us, 0, INT_MAX));

	lockdep_assert_held(&id->lock);

	/*
	 * A long timer can fire an eighth late, which would undo the jitter, and send
	 * resends in bursts that overrun a backlog. So wake early, and wait again.
	 * There is no need for that with a slot, which is short, or with timewait,
	 * which need not be exact.
	 */
	if (delay > CM_EXACT_JIFFIES && !id->quota && resend->pace != CM_PACE_SLOT)
		delay -= delay / 8;

	resend->armed = true;
	if (!mod_delayed_work(cm_timer_wq, &resend->timer, delay))
		cm_id_ref(id);
}

/* The timer is to fire once, in @ms, and to send nothing. */
void cm_timer_expire_in(struct cm_id *id, u32 ms)
{
	struct cm_resend *resend = &id->resend;

	resend->left = 0;
	resend->agreed_due = KTIME_MAX;
	resend->early_due = KTIME_MAX;
	resend->end = cm_in_ms(ms);
	cm_timer_arm(id);
}

/* The wait for an answer starts again: as the message leaves, or on an MRA. */
void cm_plan_agreed(struct cm_resend *resend)
{
	u32 ms = resend->left ? resend->interval_ms : resend->probe_ms;

	resend->agreed_due = resend->left || ms ? cm_in_ms(ms) : KTIME_MAX;
}

void cm_plan_early(struct cm_resend *resend, u32 ms)
{
	resend->early_due = resend->early_left ? cm_in_ms(ms) : KTIME_MAX;
}

void cm_send_first(struct cm_id *id)
{
	if (id->resend.in_dreqs)
		cm_dreq_send(id);
	else
		cm_send(id, false);
}

/* Pacing has let the id's last MAD through. Send it, and start the timer. */
void cm_resend_begin(struct cm_id *id)
{
	enum cm_kind kind = cm_wire_kind(&id->last_mad);
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	resend->since = ktime_get();
	resend->last_sent = resend->since;
	if (!resend->has_deadline)
		resend->end = cm_in_ms(resend->interval_ms);
	cm_plan_agreed(resend);
	/* Linux forgets a SIDR_REQ or LAP once answered, and would take a copy for a new one. */
	if (kind == CM_REQ || kind == CM_REP || kind == CM_DREQ)
		cm_plan_early(resend, cm_setting(id, HAWSER_OPTION_FIRST_RESEND_MS) ?: CM_EARLY_MS);
	cm_send_first(id);
	cm_timer_arm(id);
}
