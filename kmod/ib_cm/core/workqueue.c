// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The work queues. */
#include "core.h"

/* Replies without an id that may wait for a neighbour at once. */
#define CM_REPLY_WORKERS 16

/*
 * Three queues, so that one kind of waiting cannot starve another. Handlers may sleep
 * for as long as they like. Replies wait for neighbour lookups, which any sender can
 * cause. Timers, pacing and AH creation wait for a driver at most.
 */
struct workqueue_struct *cm_event_wq;
struct workqueue_struct *cm_reply_wq;
struct workqueue_struct *cm_timer_wq;

/* Even if this fails, call cm_workqueues_destroy(). */
int cm_workqueues_create(void)
{
	cm_event_wq = fallible_alloc(alloc_workqueue("ib_cm", COMPAT_WQ_HANDLERS | WQ_PERCPU,
						     WQ_MAX_ACTIVE));
	cm_reply_wq = fallible_alloc(alloc_workqueue("ib_cm_reply", WQ_MEM_RECLAIM | WQ_PERCPU,
						     CM_REPLY_WORKERS));
	cm_timer_wq = fallible_alloc(alloc_workqueue("ib_cm_timer", WQ_MEM_RECLAIM | WQ_PERCPU, 0));
	return cm_event_wq && cm_reply_wq && cm_timer_wq ? 0 : -ENOMEM;
}

void cm_workqueues_destroy(void)
{
	if (cm_event_wq)
		destroy_workqueue(cm_event_wq);
	if (cm_reply_wq)
		destroy_workqueue(cm_reply_wq);
	if (cm_timer_wq)
		destroy_workqueue(cm_timer_wq);
}
