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

/* At the cgroup's limit the allocation fails, so that no request gets a process killed. */
static inline gfp_t hawser_gfp(void)
{
	return hawser_payer() ? GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN :
				GFP_KERNEL;
}

#endif
