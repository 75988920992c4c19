/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* sm/: the state machine, and the timer and pacing that its actions drive. */
#ifndef CM_SM_H
#define CM_SM_H

#include "ib_cm/table/table.h"

/*
 * How long an unanswered message counts against its peer's window. After that
 * it is waiting for an application, or was dropped for a full backlog; either
 * way it has left the peer's receive queue.
 */
#define CM_SLOT_MS 100

/* dreq.c */
void cm_dreq_insert(struct cm_id *id);
void cm_dreq_send(struct cm_id *id);
void cm_dreq_send_for_qp(struct cm_device *dev, u32 qpn);
int cm_dreq_init(void);
void cm_dreq_exit(void);

/* timer.c */
ktime_t cm_slot_end(const struct cm_resend *resend);
ktime_t cm_timeout_due(const struct cm_resend *resend);
void cm_timer_arm(struct cm_id *id);
void cm_timer_expire_in(struct cm_id *id, u32 ms);
void cm_plan_agreed(struct cm_resend *resend);
void cm_plan_early(struct cm_resend *resend, u32 ms);
void cm_send_first(struct cm_id *id);
void cm_resend_begin(struct cm_id *id);

static inline ktime_t cm_in_ms(u64 ms)
{
	return ktime_add_ms(ktime_get(), ms);
}

/* Times are taken from ktime, since jiffies can lag. The timer only wakes us. */
static inline u32 cm_ms_since(ktime_t then)
{
	return min_t(s64, ktime_ms_delta(ktime_get(), then), INT_MAX);
}

/* pacing.c */
void cm_pace_send_now(struct cm_id *id);
bool cm_pace_join(struct cm_id *id);
void cm_pace_release_slot(struct cm_id *id, bool expired);
void cm_pace_leave(struct cm_id *id);
u32 cm_pace_turn_ms(struct cm_id *id);
u32 cm_pace_early(struct cm_id *id);
void cm_pace_answered(struct cm_id *id, ktime_t sent);
void cm_pace_delayed(struct cm_id *id, u32 ms);
u32 cm_pace_overdue_ms(struct cm_id *id);

/* resend.c */
bool cm_resend_continue(struct cm_id *id);
void cm_resend_await(struct cm_id *id);
void cm_resend_answered(struct cm_id *id);
bool cm_resend_stop(struct cm_id *id);
void cm_resend_extend(struct cm_id *id, const struct cm_msg *mra, bool again);
bool cm_resend_ignore_rej(struct cm_id *id);
bool cm_resend_in_overtime(struct cm_id *id);
void cm_resend_limit(struct cm_id *id, u8 resends);
void cm_resend_timewait(struct cm_id *id);

/* alt_path.c */
struct cm_av *cm_proposed_av_create(struct cm_id *id, struct sa_path_rec *path);
void cm_proposed_av_free(struct cm_av *av);
void cm_lap_end(struct cm_id *id, bool accepted);

/* mra_senders.c */
void cm_mra_senders_add(struct cm_id *id, u32 sender);
void cm_mra_senders_address(struct cm_id *id, struct cm_msg *rej);
void cm_mra_senders_release(struct cm_id *id);

/* step.c */
void cm_send_withdrawal(struct cm_id *id);
int cm_step(struct cm_id *id, enum cm_input input, struct cm_msg *msg);
int cm_step_event(struct cm_id *id, enum cm_input input, struct cm_event *ev);
int cm_call(struct cm_id *id, enum cm_input input, struct cm_msg *msg);

static inline bool cm_allows(struct cm_id *id, enum cm_input input)
{
	lockdep_assert_held(&id->lock);
	return cm_fsm_lookup(id->state, input).valid;
}

/* timeout.c */
void cm_time_out_early(struct cm_id *id);
void cm_timer_work(struct work_struct *work);

#endif
