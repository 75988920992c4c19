// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Resending an id's last MAD until it is answered.
 *
 * MADs are posted with no timeout of their own. So nothing has to be found and
 * cancelled in the MAD layer, and a destroy has nothing to wait for.
 *
 * The REQ sets a CM response timeout and a number of retries. The resends on that
 * schedule are called agreed, and only an MRA can delay them. Early resends come in
 * between, to recover from a loss sooner. docs/tuning.md has the rules.
 */
#include "sm.h"

/* The longest wait for an answer once the id has ended. */
#define CM_CLOSING_MS 4096

/* A little longer than an MRA of rdma_cm's can put off the resend that draws the next. */
#define CM_RENEWAL_MS 35000

/* The interval that rdma_cm asks for between the copies of a REP. */
#define CM_USUAL_INTERVAL_MS 4096

/* So that messages that were lost together are not resent together. */
static u32 cm_jitter_ms(u32 wait_ms)
{
	return reciprocal_scale(get_random_u32(), wait_ms / 8);
}

static void cm_plan_backoff(struct cm_id *id, u32 least_ms)
{
	u32 ms = max(cm_backoff_ms(cm_ms_since(id->resend.since)), least_ms);

	ms -= cm_jitter_ms(ms);
	cm_plan_early(&id->resend, max(ms, cm_setting(id, HAWSER_OPTION_FIRST_RESEND_MS)));
}

static void cm_resend_now(struct cm_id *id, enum cm_copy copy)
{
	struct cm_resend *resend = &id->resend;

	/* The slot is still held only if first_resend_ms or the interval is short. */
	cm_pace_release_slot(id, false);
	resend->total++;
	resend->copy = copy;
	resend->last_sent = ktime_get();
	cm_send(id, true);
	cm_plan_backoff(id, 0);
}

static void cm_resend_agreed(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	if (resend->left && !--resend->left && !resend->has_deadline)
		resend->end = max(resend->end, cm_in_ms(resend->interval_ms));
	cm_plan_agreed(resend);
	cm_resend_now(id, CM_COPY_AGREED);
}

static void cm_resend_early(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	u32 age = cm_ms_since(resend->since), overdue = 0, turn_ms;

	/* By now, other answers may have shown that this one is not late yet. */
	if (resend->copy == CM_COPY_FIRST && !cm_setting(id, HAWSER_OPTION_FIRST_RESEND_MS))
		overdue = cm_pace_overdue_ms(id);

	if (age < overdue) {
		cm_plan_early(resend, overdue - age + cm_jitter_ms(overdue));
		return;
	}

	turn_ms = cm_pace_early(id);
	if (turn_ms) {
		cm_plan_backoff(id, reciprocal_scale(get_random_u32(), turn_ms));
		return;
	}
	resend->early_left--;
	cm_resend_now(id, CM_COPY_EARLY);
}

/* The timer has fired. Resend if that is due, and arm it again; or return false to time out. */
bool cm_resend_continue(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	ktime_t now = ktime_get();

	lockdep_assert_held(&id->lock);

	if (now >= cm_slot_end(resend))
		cm_pace_release_slot(id, true);

	if (now >= cm_timeout_due(resend))
		return false;
	if (now >= resend->agreed_due)
		cm_resend_agreed(id);
	else if (now >= resend->early_due)
		cm_resend_early(id);
	cm_timer_arm(id);
	return true;
}

/*
 * An early copy of a REQ or REP can draw a REJ that Linux's later one would not, which
 * cm_resend_ignore_rej() then drops. On mlx4 that is too late: the driver has seen the REJ,
 * and releases the id's mapping, without which no DREQ would get through.
 */
static bool cm_early_is_unsafe(const struct cm_id *id)
{
	enum cm_kind kind = cm_wire_kind(&id->last_mad);

	return cm_may_map_ids(id->dev) && (kind == CM_REQ || kind == CM_REP);
}

/* Send the id's last MAD as soon as pacing allows, and resend it until it is answered. */
void cm_resend_await(struct cm_id *id)
{
	u32 deadline_ms = cm_setting(id, HAWSER_OPTION_DEADLINE_MS);
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	resend->interval_ms = resend->timeout_ms;
	resend->as_linux = cm_setting(id, HAWSER_OPTION_FIRST_RESEND_MS) >= resend->timeout_ms;
	resend->left = resend->as_linux ? resend->max_retries :
					  cm_resends_to_outlast(resend->max_retries);
	resend->early_left = resend->as_linux || cm_early_is_unsafe(id) ? 0 : CM_EARLY_MAX;
	resend->copy = CM_COPY_FIRST;
	resend->extended = false;
	resend->refused = false;
	resend->has_deadline = deadline_ms;
	resend->probe_ms = deadline_ms ? cm_probe_ms(resend->interval_ms, deadline_ms) : 0;
	resend->since = ktime_get();
	resend->agreed_due = KTIME_MAX;
	resend->early_due = KTIME_MAX;
	resend->end = ktime_add_ms(resend->since,
				   deadline_ms ?: (u64)resend->interval_ms * (resend->left + 1));

	/* A busy peer is saved from eviction by its MRA, which it sends only for a copy. */
	if (cm_early_is_unsafe(id))
		cm_pending_renew(id, min_t(u32, resend->interval_ms, CM_USUAL_INTERVAL_MS));

	if (cm_pace_join(id)) {
		cm_resend_begin(id);
		return;
	}
	if (cm_wire_kind(&id->last_mad) == CM_DREQ)
		cm_dreq_insert(id);
	if (resend->has_deadline)
		cm_timer_arm(id);
}

/* The peer has answered the id's last MAD. */
void cm_resend_answered(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);
	if (resend->pace == CM_PACE_QUEUED)
		return;

	/* An answer soon after a resend answers that copy, and any other the first. */
	cm_pace_answered(id, cm_ms_since(resend->last_sent) < CM_SLOT_MS ? resend->last_sent :
									   resend->since);
}

/*
 * Stop the timer. A REP, DREQ or LAP that pacing still has queued is sent now, since
 * the peer depends on it. A queued request is dropped instead, and only then is the
 * result false: the peer knows nothing of this id.
 */
bool cm_resend_stop(struct cm_id *id)
{
	bool sent = true;

	lockdep_assert_held(&id->lock);

	if (id->resend.pace == CM_PACE_QUEUED) {
		sent = !cm_is_request(cm_wire_kind(&id->last_mad));
		if (sent)
			cm_send_first(id);
	}
	cm_pace_leave(id);

	id->resend.armed = false;
	if (cancel_delayed_work(&id->resend.timer))
		cm_id_unref_held(id);
	return sent;
}

/*
 * Thousands of resends, and their MRAs, would keep a busy peer from catching up. So put off
 * the next by @most_ms at most, leaving time for the remaining ones before @limit.
 */
static void cm_resend_postpone(struct cm_id *id, u32 most_ms, ktime_t limit)
{
	struct cm_resend *resend = &id->resend;
	ktime_t latest = ktime_sub_ms(limit, (resend->left + 1ULL) * resend->interval_ms);
	ktime_t due = cm_in_ms(min(cm_pace_turn_ms(id), most_ms));

	resend->agreed_due = max(resend->agreed_due, min(due, latest));
}

/*
 * @mra has arrived: the peer has our message, and needs its service timeout to answer
 * it. @again is set for a repeated MRA.
 *
 * Linux then waits that long before each resend, so a lost answer or a dead peer
 * costs minutes. We keep the agreed interval, and only put off the timeout. A peer
 * that is still busy answers each resend with an MRA, which puts it off again, up to
 * the total that Linux would wait.
 */
void cm_resend_extend(struct cm_id *id, const struct cm_msg *mra, bool again)
{
	u32 ms = cm_time_to_ms(mra->service_timeout) + cm_time_to_ms(id->av.timeout);
	struct cm_resend *resend = &id->resend;
	ktime_t limit;

	lockdep_assert_held(&id->lock);
	if (resend->pace == CM_PACE_QUEUED)
		return;
	cm_pending_renew(id, CM_RENEWAL_MS);
	if (again && resend->as_linux)
		return;

	resend->extended |= resend->copy != CM_COPY_EARLY && ms > resend->interval_ms;
	cm_pace_release_slot(id, false);
	if (!again && resend->copy != CM_COPY_FIRST)
		cm_pace_delayed(id, cm_ms_since(resend->since));

	/*
	 * Take the MRA's time as the interval if the settings ask for Linux's timing,
	 * or if it is shorter. But not if one of our resends caused the MRA, since
	 * Linux would not have received that one yet.
	 */
	if (resend->as_linux ||
	    (!again && resend->copy == CM_COPY_FIRST && ms < resend->interval_ms)) {
		resend->interval_ms = ms;
		cm_plan_agreed(resend);
		if (!resend->has_deadline)
			resend->end = cm_in_ms(ms);
	} else if (!resend->has_deadline) {
		limit = ktime_add_ms(resend->since, cm_mra_limit_ms(resend->max_retries,
								    resend->interval_ms, ms));
		resend->end = max(resend->end, min(cm_in_ms(cm_late_ms(ms)), limit));
		resend->probe_ms = cm_probe_ms(resend->interval_ms, ms);
		if (resend->agreed_due == KTIME_MAX)
			cm_plan_agreed(resend);
		cm_resend_postpone(id, ms / 2, limit);
	}
	cm_plan_early(resend, max_t(u32, ms, CM_EARLY_MS));
	cm_timer_arm(id);
}

/*
 * The peer has rejected our request for a reason that may be transient. If it may be
 * answering an early resend, Linux would have asked later, and might have been
 * accepted. In that case end the early resends and return true: the caller drops the
 * REJ, and the answer to the next agreed resend counts.
 */
bool cm_resend_ignore_rej(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);
	if (!resend->armed || resend->copy != CM_COPY_EARLY ||
	    resend->agreed_due >= cm_timeout_due(resend))
		return false;

	resend->refused = true;
	resend->early_left = 0;
	resend->early_due = KTIME_MAX;
	return true;
}

/* Whether the id still waits for an RTU or a DREP, although Linux may have given up by now. */
bool cm_resend_in_overtime(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	if (id->state != CM_REP_SENT && id->state != CM_MRA_REP_RCVD && id->state != CM_DREQ_SENT)
		return false;
	return !resend->has_deadline && !resend->as_linux && !resend->extended &&
	       resend->pace != CM_PACE_QUEUED &&
	       cm_ms_since(resend->since) >= (resend->max_retries + 1ULL) * resend->interval_ms;
}

/*
 * The id has ended. Send its DREQ now, since its address or the whole host may be
 * about to go. Allow at most @resends agreed resends, and as many early ones.
 */
void cm_resend_limit(struct cm_id *id, u8 resends)
{
	struct cm_resend *resend = &id->resend;

	lockdep_assert_held(&id->lock);

	cm_pace_send_now(id);
	resend->interval_ms = min_t(u32, resend->interval_ms, CM_CLOSING_MS);
	resend->left = min(resend->left, resends);
	resend->end = min(resend->end, cm_in_ms(resend->interval_ms * (resend->left + 1)));
	resend->probe_ms = 0;
	resend->early_left = min(resend->early_left, resends);
	if (!resend->early_left)
		resend->early_due = KTIME_MAX;
	cm_plan_agreed(resend);
	cm_timer_arm(id);
}

/* Wait until the packets of the old connection have left the network. */
void cm_resend_timewait(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	cm_timer_expire_in(id, cm_quota_get(id, CM_TIMEWAIT) ?
			       cm_time_to_ms(id->av.timeout) : 0);
}
