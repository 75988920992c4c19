// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Destroying an id. This recurses once: destroying a wildcard listener destroys its
 * per-device listeners, which are ids too and have none of their own.
 */
#include "conn.h"

/* Move to DEVICE_REMOVAL or DESTROYING, after which nothing more is reported. */
void cma_mark_dead(struct cma_id *id, enum cma_state state)
{
	lockdep_assert_held(&id->handler_lock);

	cma_set_state(id, state);
	cma_resolve_cancel(id);
	cma_sa_cancel(id);
}

/*
 * Destroy an id whose handler lock the caller holds, and release that lock. It is
 * released early because we wait for the transport's callback, which may be blocked on
 * it. That callback then finds the id dead, and reports nothing.
 */
void cma_destroy_unlock(struct cma_id *id)
{
	cma_lock(id);
	cma_id_withdrawn(id);
	cma_mark_dead(id, CMA_DESTROYING);
	cma_unlock(id);
	rdma_unlock_handler(&id->pub);

	/* First take it out of the tables through which others find it. */
	cma_listen_stop(id);
	cma_neighbour_unwatch(id);
	rdma_restrack_del(&id->res);

	if (id->conn)
		id->transport->release(id);
	cma_groups_leave(id);

	cma_lock(id);
	cma_port_release(id);
	cma_detach(id);
	cma_unlock(id);
	cma_id_put(id);
}

/**
 * rdma_destroy_id() - destroy an id
 * @cm_id: the id; its QP has to be destroyed first
 *
 * This cancels what is in progress, tells the peer, and waits for a running
 * callback. None runs afterwards. It never waits for an InfiniBand or RoCE peer.
 *
 * Context: May sleep. Not from the id's own handler, which returns non-zero
 * instead.
 */
void rdma_destroy_id(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = to_cma_id(cm_id);

	rdma_lock_handler(cm_id);
	/* The handler that we waited for may have destroyed it, by returning non-zero. */
	if (id->state == CMA_DESTROYING)
		rdma_unlock_handler(cm_id);
	else
		cma_destroy_unlock(id);
}
EXPORT_SYMBOL(rdma_destroy_id);
