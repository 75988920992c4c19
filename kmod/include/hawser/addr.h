/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Cancelling a lookup of rdma_resolve_ip() safely. One file of a module includes this.
 *
 * rdma_addr_cancel() cancels the oldest request that has the given rdma_dev_addr,
 * and ib_core unlists a request only after its callback has returned. By then the
 * memory may serve a new lookup, which one cancel would leave running.
 *
 * Newer kernels run these callbacks in parallel, so each worker can have one such
 * request: the last that it answered. Those are remembered here.
 */
#ifndef HAWSER_ADDR_H
#define HAWSER_ADDR_H

#include <linux/workqueue.h>
#include <rdma/ib_addr.h>

/* Newest first, and under the lock below. The pointers are only compared. */
static struct hawser_addr_answer {
	const struct task_struct *worker;
	const struct rdma_dev_addr *addr;
} hawser_addr_answers[WQ_MAX_ACTIVE];

static DEFINE_SPINLOCK(hawser_addr_lock);

/* For the callback, before it lets anyone free @addr. */
static inline void hawser_addr_answered(const struct rdma_dev_addr *addr)
{
	struct hawser_addr_answer *answers = hawser_addr_answers;
	int i = 0;

	spin_lock(&hawser_addr_lock);
	while (i < WQ_MAX_ACTIVE - 1 && answers[i].worker && answers[i].worker != current)
		i++;
	memmove(answers + 1, answers, i * sizeof(*answers));
	answers[0] = (struct hawser_addr_answer) { current, addr };
	spin_unlock(&hawser_addr_lock);
}

/* Once this returns, ib_core has done with @addr and no callback for it runs. May sleep. */
static inline void hawser_addr_cancel(struct rdma_dev_addr *addr)
{
	int i, requests = 1;

	spin_lock(&hawser_addr_lock);
	for (i = 0; i < WQ_MAX_ACTIVE && hawser_addr_answers[i].worker; i++)
		requests += hawser_addr_answers[i].addr == addr;
	spin_unlock(&hawser_addr_lock);

	while (requests--)
		rdma_addr_cancel(addr);
}

#endif
