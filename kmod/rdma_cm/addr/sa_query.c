// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's query to the subnet administrator (SA), from its start to its response or cancel. */
#include <linux/slab.h>

#include "addr.h"

struct ib_sa_client cma_sa_client;

/*
 * Outstanding queries. A cancel that races with the response makes ib_sa call back
 * twice. So its context is an index into this table, and only the first call finds a
 * query there.
 */
static DEFINE_XARRAY_ALLOC(cma_sa_queries);
static u32 cma_sa_next_index; /* under the array's lock */

/*
 * Allocate the id's query, of @size bytes, and call @send to pass it to ib_sa. @send
 * gets @arg and the context for ib_sa's callback, and returns what ib_sa returns.
 */
int cma_sa_start(struct cma_id *id, size_t size,
		 int (*send)(struct cma_sa_query *query, void *context, const void *arg),
		 const void *arg)
{
	struct cma_sa_query *query = fallible_alloc(kzalloc(size, hawser_gfp()));
	int ret;

	lockdep_assert_held(&id->lock);
	if (!query)
		return -ENOMEM;

	query->id = id;
	ret = fallible_int(xa_alloc_cyclic(&cma_sa_queries, &query->index, query, xa_limit_32b,
					   &cma_sa_next_index, GFP_KERNEL));
	if (ret < 0) {
		kfree(query);
		return ret;
	}

	cma_id_get(id);
	ret = fallible_int(send(query, (void *)(unsigned long)query->index, arg));
	if (ret < 0) {
		xa_erase(&cma_sa_queries, query->index);
		cma_id_put(id);
		kfree(query);
		return ret;
	}

	query->sa_id = ret;
	id->query = query;
	cma_object_add(CMA_OBJ_LOOKUP, 1);
	return 0;
}

/* For ib_sa's callback: the query to fill in and pass to cma_sa_complete(), or NULL. */
struct cma_sa_query *cma_sa_claim(void *context)
{
	return xa_erase(&cma_sa_queries, (unsigned long)context);
}

void cma_sa_complete(struct cma_sa_query *query, enum cma_pending kind)
{
	struct cma_id *id = query->id;

	/* Pairs with test_and_clear_bit() in cma_deliver(). */
	smp_wmb();
	cma_post(id, kind);
	cma_id_put(id);
}

void cma_sa_cancel(struct cma_id *id)
{
	struct cma_sa_query *query = id->query;

	lockdep_assert_held(&id->lock);
	if (!query)
		return;

	/* ib_sa frees its query after the callback, which this lock holds up. */
	xa_lock(&cma_sa_queries);
	if (xa_load(&cma_sa_queries, query->index) == query)
		ib_sa_cancel_query(query->sa_id, query->sa_query);
	xa_unlock(&cma_sa_queries);
}
