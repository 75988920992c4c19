// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The results of recent IPv4 lookups. ib_core answers every lookup through one
 * ordered queue, even when it knows the neighbour, and cancels by a linear search.
 * With these, a burst of connections to one peer shares a few lookups.
 *
 * IPv6 has no count of routing changes that could tell when a result is stale.
 */
#include <linux/jhash.h>
#include <net/net_namespace.h>

#include "addr.h"

#define CMA_RECENT_SLOTS 64

/**
 * struct cma_recent - the last result for the questions that hash to this slot
 * @lock: guards the rest
 * @question: what was asked; all zero if nothing
 * @found: when it was answered, in jiffies
 * @src: the source address that was chosen
 * @link: what else was found; its pointers are not to be followed
 */
static struct cma_recent {
	spinlock_t lock; /* see above */
	struct cma_question question;
	unsigned long found;
	struct in_addr src;
	struct rdma_dev_addr link;
} cma_recent[CMA_RECENT_SLOTS];

void cma_recent_init(void)
{
	int i;

	for (i = 0; i < CMA_RECENT_SLOTS; i++)
		spin_lock_init(&cma_recent[i].lock);
}

static struct cma_recent *cma_recent_slot(const struct cma_question *question)
{
	return &cma_recent[jhash_2words((__force u32)question->src, (__force u32)question->dst,
					question->ifindex) % CMA_RECENT_SLOTS];
}

/* Describe the lookup that @id is about to begin. */
void cma_recent_ask(struct cma_id *id, struct cma_question *question)
{
	struct rdma_dev_addr *link = cma_link(id);

	lockdep_assert_held(&id->lock);

	memset(question, 0, sizeof(*question));
	if (cma_family(id) != AF_INET)
		return;

	question->net = link->net;
	question->src = cma_src(id)->in.sin_addr.s_addr;
	question->dst = cma_dst(id)->in.sin_addr.s_addr;
	question->ifindex = link->bound_dev_if;
	question->routes = rt_genid_ipv4(link->net);
	question->links = ib_cm_link_changes();
}

/* Complete @src and @link as the lookup would, if it has just been made. */
bool cma_recent_find(const struct cma_question *question, union cma_addr *src,
		     struct rdma_dev_addr *link)
{
	struct cma_recent *recent = cma_recent_slot(question);
	bool found;

	if (!question->net)
		return false;

	spin_lock(&recent->lock);
	found = !memcmp(&recent->question, question, sizeof(*question)) &&
		time_in_range_open(jiffies, recent->found, recent->found + HAWSER_RECENT);
	if (found) {
		struct rdma_dev_addr own = *link;

		src->in.sin_addr = recent->src;
		*link = recent->link;
		link->transport = own.transport;
		link->sgid_attr = own.sgid_attr;
	}
	spin_unlock(&recent->lock);
	return found;
}

void cma_recent_add(const struct cma_question *question, const union cma_addr *src,
		    const struct rdma_dev_addr *link)
{
	struct cma_recent *recent = cma_recent_slot(question);

	if (!question->net)
		return;

	spin_lock(&recent->lock);
	memcpy(&recent->question, question, sizeof(*question));
	recent->found = jiffies;
	recent->src = src->in.sin_addr;
	recent->link = *link;
	spin_unlock(&recent->lock);
}
