// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What every layer does with an id: lock it, change its state, post an event, free it. */
#include <linux/slab.h>

#include "core.h"
#include "trace.h"

struct hawser_stat cma_objects[CMA_OBJECTS + 1] = {
	[CMA_OBJ_DEVICE]	= { "device" },
	[CMA_OBJ_ID]		= { "id" },
	[CMA_OBJ_BOUND_PORT]	= { "bound_port" },
	[CMA_OBJ_LOOKUP]	= { "lookup" },
	[CMA_OBJ_GROUP]		= { "group" },
};

DEFINE_PER_CPU(long [CMA_STATES], cma_ids_in_state);

/* kmalloc() would round an id up, to twice its size if locks are being debugged. */
struct kmem_cache *cma_id_cache;
struct workqueue_struct *cma_wq;

/* Free the id's query, which has been answered, if there is one. */
void cma_sa_free(struct cma_id *id)
{
	if (!id->query)
		return;

	kfree(id->query->records);
	kfree(id->query);
	id->query = NULL;
	cma_object_add(CMA_OBJ_LOOKUP, -1);
}

void cma_route_free(struct cma_id *id)
{
	struct rdma_route *route = &id->pub.route;

	route->num_pri_alt_paths = 0;
	kfree(route->path_rec);
	kfree(route->path_rec_inbound);
	kfree(route->path_rec_outbound);
	route->path_rec = NULL;
	route->path_rec_inbound = NULL;
	route->path_rec_outbound = NULL;
}

void cma_id_free(struct cma_id *id)
{
	cma_sa_free(id);
#ifdef HAVE_SERVICE_RECORDS
	kfree(id->pub.route.service_recs);
#endif
	/* No id keeps the other paths without this one. */
	if (id->pub.route.path_rec)
		cma_route_free(id);
	mem_cgroup_put(id->memcg);
	put_net(cma_link(id)->net);
	mutex_destroy(&id->lock);
	mutex_destroy(&id->handler_lock);
	this_cpu_dec(cma_ids_in_state[id->state]);
	kmem_cache_free(cma_id_cache, id);
	cma_object_add(CMA_OBJ_ID, -1);
}

/**
 * rdma_lock_handler() - wait for an id's running callback, and hold off the next
 * @cm_id: the id
 *
 * Context: May sleep. Not from the id's own handler.
 */
void rdma_lock_handler(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = to_cma_id(cm_id);

	cma_id_get(id);
	mutex_lock_nested(&id->handler_lock, id->passive ? CMA_HANDLER_PASSIVE : CMA_HANDLER_OWN);
}
EXPORT_SYMBOL(rdma_lock_handler);

/**
 * rdma_unlock_handler() - undo rdma_lock_handler()
 * @cm_id: the id
 */
void rdma_unlock_handler(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = to_cma_id(cm_id);

	mutex_unlock(&id->handler_lock);
	cma_id_put(id);
}
EXPORT_SYMBOL(rdma_unlock_handler);

void cma_set_state(struct cma_id *id, enum cma_state state)
{
	lockdep_assert_held(&id->lock);

	trace_cm_state(id, state);
	this_cpu_dec(cma_ids_in_state[id->state]);
	this_cpu_inc(cma_ids_in_state[state]);
	WRITE_ONCE(id->entered, hawser_stamp());
	WRITE_ONCE(id->state, state);
}

/* Queue an event for the handler. Any context; the caller keeps @id from being freed. */
void cma_post(struct cma_id *id, enum cma_pending kind)
{
	set_bit(kind, &id->pending);
	cma_id_get(id);
	if (!queue_work(cma_wq, &id->pub.net_work))
		refcount_dec(&id->refs);
}

/*
 * The same for a result that is ready within the call. For a direct id no work is
 * queued, and conn/resolve.c delivers the event before that call returns.
 */
void cma_post_result(struct cma_id *id, enum cma_pending kind)
{
	lockdep_assert_held(&id->lock);

	if (id->direct)
		set_bit(kind, &id->pending);
	else
		cma_post(id, kind);
}
