/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Charging memory to an application. Code that works for one, in a command or in a
 * worker, makes its memory cgroup the active one with set_active_memcg(). The layers
 * beneath allocate with hawser_gfp(), and need not know who called. For a kernel
 * consumer no cgroup is active, and nothing is charged.
 */
#ifndef HAWSER_CHARGE_H
#define HAWSER_CHARGE_H

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

/* The active cgroup, or NULL, without a reference. Process context only. */
static inline struct mem_cgroup *hawser_memcg(void)
{
#ifdef CONFIG_MEMCG
	return current->active_memcg;
#else
	return NULL;
#endif
}

/* Take one more reference on @memcg, which may be NULL, for mem_cgroup_put(). */
static inline struct mem_cgroup *hawser_memcg_get(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	if (memcg)
		css_get(&memcg->css);
#endif
	return memcg;
}

/*
 * Whether this task is due to be throttled for charges over a cgroup's memory.high.
 * It would sleep on its return to user space, or in its next charge that may block. A
 * worker never returns there, and made its charges for some application, so its count
 * is cleared instead.
 */
static inline bool hawser_over_high(void)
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
 * this worker or for a lock. A command that is due to be throttled runs to its end,
 * and sleeps then.
 */
static inline gfp_t hawser_gfp(void)
{
	if (!hawser_memcg())
		return GFP_KERNEL;
	return __GFP_ACCOUNT | __GFP_NOWARN |
	       (hawser_over_high() ? GFP_ATOMIC : GFP_KERNEL | __GFP_RETRY_MAYFAIL);
}

#endif
