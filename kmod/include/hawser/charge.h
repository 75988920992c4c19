/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Who pays for memory. Code that works for an application makes that
 * application's memory cgroup the active one with set_active_memcg(), be it in a
 * command or in a worker. The layers beneath allocate with hawser_gfp(), and need
 * not know who called. Kernel consumers have no payer, and are charged nothing.
 */
#ifndef HAWSER_CHARGE_H
#define HAWSER_CHARGE_H

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

/* Process context only. The result may be NULL, and is not counted. */
static inline struct mem_cgroup *hawser_payer(void)
{
#ifdef CONFIG_MEMCG
	return current->active_memcg;
#else
	return NULL;
#endif
}

/* The same with a reference, for mem_cgroup_put(). */
static inline struct mem_cgroup *hawser_payer_get(void)
{
	return hawser_payer() ? get_mem_cgroup_from_mm(NULL) : NULL;
}

/*
 * A task that charges a cgroup which is over memory.high runs up a debt, and sleeps
 * for it on its way back to user space. It also does in the next charge that may
 * block, if it had a debt before that one. A worker never goes back, and what it
 * owes is some application's, so that is written off here.
 */
static inline bool hawser_in_debt(void)
{
#ifdef CONFIG_MEMCG
	if (current->flags & PF_KTHREAD)
		current->memcg_nr_pages_over_high = 0;
	return current->memcg_nr_pages_over_high;
#else
	return false;
#endif
}

/*
 * The flags for one allocation. At memory.max it fails, so that no request gets a
 * process killed. It never sleeps for memory.high, since others may be waiting for
 * this worker or for a lock: a command in debt runs to its end, and sleeps then.
 */
static inline gfp_t hawser_gfp(void)
{
	if (!hawser_payer())
		return GFP_KERNEL;
	return __GFP_ACCOUNT | __GFP_NOWARN |
	       (hawser_in_debt() ? GFP_ATOMIC : GFP_KERNEL | __GFP_RETRY_MAYFAIL);
}

#endif
