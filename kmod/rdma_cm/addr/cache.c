// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The address cache: the results of recent IPv4 lookups. ib_core answers every lookup
 * from a work queue, even when it knows the neighbour, and cancels by a linear search.
 * With the cache, a burst of connections to one peer shares a few lookups.
 *
 * IPv6 has no count of routing changes that could tell when a result is stale.
 */
#include <linux/jhash.h>
#include <net/net_namespace.h>

#include "addr.h"

#define CMA_CACHE_SLOTS 64

/**
 * struct cma_cache_entry - the last result for the keys that hash to this slot
 * @lock: guards the rest
 * @key: its inputs; all zero in an empty slot
 * @found: when it was answered, in jiffies
 * @src: the source address that was chosen
 * @link: the link-layer addresses; its pointers are not to be followed
 */
static struct cma_cache_entry {
	spinlock_t lock; /* see above */
	struct cma_cache_key key;
	unsigned long found;
	struct in_addr src;
	struct rdma_dev_addr link;
} cma_cache[CMA_CACHE_SLOTS];

void cma_cache_init(void)
{
	int i;

	for (i = 0; i < CMA_CACHE_SLOTS; i++)
		spin_lock_init(&cma_cache[i].lock);
}

static struct cma_cache_entry *cma_cache_slot(const struct cma_cache_key *key)
{
	return &cma_cache[jhash_2words((__force u32)key->src, (__force u32)key->dst,
				       key->ifindex) % CMA_CACHE_SLOTS];
}

/* Make the key for the lookup that @id is about to begin. */
void cma_cache_make_key(struct cma_id *id, struct cma_cache_key *key)
{
	struct rdma_dev_addr *link = cma_link(id);

	lockdep_assert_held(&id->lock);

	memset(key, 0, sizeof(*key));
	if (cma_family(id) != AF_INET)
		return;

	key->net = link->net;
	key->src = cma_src(id)->in.sin_addr.s_addr;
	key->dst = cma_dst(id)->in.sin_addr.s_addr;
	key->ifindex = link->bound_dev_if;
	key->routes = rt_genid_ipv4(link->net);
	key->links = ib_cm_link_changes();
}

/* On a hit, fill in @src and @link as the lookup would. */
bool cma_cache_find(const struct cma_cache_key *key, union cma_addr *src,
		    struct rdma_dev_addr *link)
{
	struct cma_cache_entry *entry = cma_cache_slot(key);
	bool found;

	if (!key->net)
		return false;

	spin_lock(&entry->lock);
	found = !memcmp(&entry->key, key, sizeof(*key)) &&
		time_in_range_open(jiffies, entry->found, entry->found + HAWSER_CACHE_TTL);
	if (found) {
		struct rdma_dev_addr own = *link;

		src->in.sin_addr = entry->src;
		*link = entry->link;
		link->transport = own.transport;
		link->sgid_attr = own.sgid_attr;
	}
	spin_unlock(&entry->lock);
	return found;
}

void cma_cache_add(const struct cma_cache_key *key, const union cma_addr *src,
		   const struct rdma_dev_addr *link)
{
	struct cma_cache_entry *entry = cma_cache_slot(key);

	if (!key->net)
		return;

	spin_lock(&entry->lock);
	memcpy(&entry->key, key, sizeof(*key));
	entry->found = jiffies;
	entry->src = src->in.sin_addr;
	entry->link = *link;
	spin_unlock(&entry->lock);
}
