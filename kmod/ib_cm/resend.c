// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The one timer of an id. It resends the kept message until that is answered,
 * gives up its pacing slot, and measures timewait.
 *
 * MADs are posted with no timeout of their own. So nothing has to be found and
 * cancelled in the MAD layer, and a destroy has nothing to wait for.
 *
 * The two sides agree on an interval and a number of resends. A REQ, REP or DREQ
 * gets that number and the same time in all, but spends its first resends early,
 * where they mend a lost packet, and spreads the rest out. docs/timing.md has the
 * rules.
 */
#include "cm.h"

/* The longest wait for an answer once the id has ended. */
#define CM_CLOSING_MS 4096

/* The longest timer that the kernel does not round up. */
#define CM_EXACT_JIFFIES 62

/* Jiffies can lag behind, so they only wake us, and the clock decides what is due. */
static u32 cm_ms_since(ktime_t then)
{
	return min_t(s64, ktime_ms_delta(ktime_get(), then), INT_MAX);
}

static u32 cm_ms_until(ktime_t then)
{
	return clamp_t(s64, ktime_ms_delta(ktime_add_ns(then, NSEC_PER_MSEC - 1), ktime_get()),
		       0, INT_MAX);
}

/* When the resends that are left would run out at the agreed interval. */
static ktime_t cm_agreed_end(const struct cm_resend *resend)
{
	return ktime_add_ms(ktime_get(), (u64)resend->interval_ms * (resend->left + 1));
}

/* The timer holds a reference. It starts by taking the lock, so that is in time. */
static void cm_timer_arm(struct cm_id *id, u32 ms)
{
	unsigned long delay = msecs_to_jiffies(ms);

	lockdep_assert_held(&id->lock);

	/*
	 * A long timer can be an eighth late, which would undo the jitter and send
	 * resends in bunches that overrun a backlog. So wake early, and wait again.
	 * But a slot is short, and the end of timewait need not be exact.
	 */
	if (delay > CM_EXACT_JIFFIES && !id->lingers_in && id->resend.pace != CM_PACE_SLOT)
		delay -= delay / 8;

	id->resend.armed = true;
	if (!mod_delayed_work(cm_timer_wq, &id->resend.timer, delay))
		cm_id_ref(id);
}

static void cm_timer_wait(struct cm_id *id, u32 ms)
{
	id->resend.due = ktime_add_ms(ktime_get(), ms);
	cm_timer_arm(id, id->resend.pace == CM_PACE_SLOT ? min_t(u32, ms, CM_SLOT_MS) : ms);
}

/* Wait for @ms, but not beyond a deadline. */
static void cm_resend_wait(struct cm_id *id, u32 ms)
{
	cm_timer_wait(id, id->resend.strict ? min(ms, cm_ms_until(id->resend.end)) : ms);
}

/* How long from now the next resend would best come, if nothing else mattered. */
static u32 cm_resend_wish(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	u32 age = cm_ms_since(resend->first_sent);
	u32 ms = cm_setting(id, HAWSER_OPTION_FIRST_RESEND_MS);

	if (!resend->early)
		return resend->provoked ? resend->interval_ms : U32_MAX;
	if (ms && !resend->resent && age < ms)
		return ms - age;

	if (resend->provisional) {
		ms = cm_pace_overdue_ms(id);
	} else {
		/* Messages that were lost together should not return together. */
		u32 backoff = cm_backoff_ms(age);

		ms = max(ms, backoff - reciprocal_scale(get_random_u32(), backoff / 8));
	}
	return max(ms, cm_shortest_wait_ms(cm_ms_until(resend->end), resend->left));
}

/* Wait @ms for the next resend if the schedule allows, or after the last, for the end. */
static void cm_resend_schedule(struct cm_id *id, u32 ms)
{
	struct cm_resend *resend = &id->resend;
	u32 rest = cm_ms_until(resend->end);
	u32 longest = cm_longest_wait_ms(rest, resend->left, resend->interval_ms);

	longest -= min(longest, cm_ms_since(resend->last_sent));
	cm_resend_wait(id, resend->left ? min(ms, longest) : max(rest, longest));
}

/* Returns false, having set the timer, if this is too early after all. */
static bool cm_resend_is_due(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	u32 waited = cm_ms_since(resend->last_sent);
	u32 overdue = resend->provisional ? cm_pace_overdue_ms(id) : 0;

	resend->provisional = false;
	if (!resend->early || waited >= resend->interval_ms)
		return true;

	if (waited < overdue)
		cm_resend_wait(id, min(overdue, resend->interval_ms) - waited);
	else if (!cm_pace_early(id))
		cm_resend_wait(id, min(cm_resend_wish(id), resend->interval_ms - waited));
	else
		return true;
	return false;
}

static void cm_resend_now(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	resend->left--;
	resend->total++;
	resend->resent = true;
	resend->last_sent = ktime_get();
	cm_send(id, true);
	cm_resend_schedule(id, cm_resend_wish(id));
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
	u32 early_ms = cm_ms_until(resend->due);
	struct cm_event *ev;

	if (resend->pace == CM_PACE_SLOT) {
		u32 slot_ms = cm_ms_until(ktime_add_ms(resend->first_sent, CM_SLOT_MS));

		if (!slot_ms)
			cm_pace_expire(id);
		else if (!early_ms)
			cm_pace_leave(id);
		else
			early_ms = min(early_ms, slot_ms);
	}
	if (early_ms) {
		cm_timer_arm(id, early_ms);
		return;
	}

	if (resend->left && (!resend->strict || cm_ms_until(resend->end))) {
		if (cm_resend_is_due(id))
			cm_resend_now(id);
		return;
	}

	/* A REP that has not left yet must not promise the peer a connection now. */
	if (cm_wire_kind(&id->kept) == CM_REP)
		cm_pace_leave(id);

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
	u32 deadline_ms = cm_setting(id, HAWSER_OPTION_DEADLINE_MS);
	enum cm_kind kind = cm_wire_kind(&id->kept);
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	resend->interval_ms = resend->timeout_ms;
	resend->left = resend->max_retries;
	/* Linux forgets the other kinds as it answers, and takes a late copy for new. */
	resend->early = kind == CM_REQ || kind == CM_REP || kind == CM_DREQ;
	resend->resent = false;
	resend->provoked = false;
	resend->provisional = false;
	resend->strict = deadline_ms;
	resend->end = ktime_add_ms(ktime_get(), deadline_ms);

	cm_pace_submit(id);
	if (resend->strict && resend->pace == CM_PACE_QUEUED) {
		resend->due = resend->end;
		cm_timer_arm(id, deadline_ms);
	}
}

/* Pacing has granted the kept message a slot. */
void cm_resend_begin(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	resend->first_sent = ktime_get();
	resend->last_sent = resend->first_sent;
	resend->provisional = resend->early && !cm_setting(id, HAWSER_OPTION_FIRST_RESEND_MS);
	if (resend->early && !resend->strict)
		resend->end = cm_agreed_end(resend);
	cm_send(id, false);
	cm_resend_schedule(id, cm_resend_wish(id));
}

/* The peer has answered the kept message. Learn how long it takes. */
void cm_resend_answered(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);
	if (!resend->early || resend->pace == CM_PACE_QUEUED)
		return;

	/* An answer that closely follows a resend is to that, and shows only a loss. */
	if (!resend->resent || cm_ms_since(resend->last_sent) >= CM_SLOT_MS)
		cm_pace_measure(id, cm_ms_since(resend->first_sent), true);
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

	id->resend.early = false;
	id->resend.armed = false;
	if (cancel_delayed_work(&id->resend.timer))
		cm_id_unref_held(id);
	return heard;
}

/*
 * The peer has the message, and needs @service_timeout to answer it. It may be
 * saying so @again.
 *
 * An MRA that only an early resend has provoked must not cost us the resends at
 * the agreed interval, or a lost answer would take far longer to mend than on
 * Linux. If the peer is still busy at the first of those, it says so again.
 */
void cm_resend_extend(struct cm_id *id, u8 service_timeout, bool again)
{
	u32 ms = cm_time_to_ms(service_timeout) + cm_time_to_ms(id->av.timeout);
	struct cm_resend *resend = &id->resend;
	u32 age = cm_ms_since(resend->first_sent);

	lockdep_assert_held(&id->lock);
	if (again && !resend->provoked)
		return;

	cm_pace_leave(id);
	resend->provoked = resend->resent && age < resend->timeout_ms;
	resend->early = false;
	resend->provisional = false;
	if (resend->provoked) {
		cm_pace_measure(id, age, false);
		if (!resend->strict)
			resend->end = max(resend->end, ktime_add_ms(ktime_get(), ms));
		cm_resend_schedule(id, resend->timeout_ms - age);
		return;
	}

	resend->interval_ms = ms;
	resend->last_sent = ktime_get();
	if (!resend->strict)
		resend->end = resend->last_sent;
	cm_resend_schedule(id, ms);
}

/* The id has ended, so bound how long the current message can keep it around. */
void cm_resend_limit(struct cm_id *id, u8 resends)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	resend->left = min(resend->left, resends);
	resend->interval_ms = min_t(u32, resend->interval_ms, CM_CLOSING_MS);
	resend->end = min(resend->end, cm_agreed_end(resend));
	if (resend->armed && resend->pace != CM_PACE_QUEUED &&
	    cm_ms_until(resend->due) > CM_CLOSING_MS)
		cm_timer_wait(id, CM_CLOSING_MS);
}

/* Wait until the packets of the old connection have left the network. */
void cm_resend_timewait(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	id->resend.left = 0;
	cm_timer_wait(id, cm_linger_begin(id, CM_TIMEWAIT) ? cm_time_to_ms(id->av.timeout) : 0);
}
