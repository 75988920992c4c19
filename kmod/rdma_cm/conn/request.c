// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A connection request, from the point where its transport has found the listener. */
#include "conn.h"

/*
 * Make the id for a request and report it, from within the transport's callback.
 * @fill gives the id its addresses, device and transport id, under its lock. A
 * non-zero result tells the transport to destroy its own id.
 */
int cma_deliver_request(struct cma_id *listener, enum ib_qp_type qp_type,
			int (*fill)(struct cma_id *id, struct cma_id *listener, void *arg),
			void *arg, struct rdma_cm_event *event)
{
	struct cma_id *id = NULL;
	int ret = -ECONNABORTED;

	rdma_lock_handler(&listener->pub);
	if (READ_ONCE(listener->state) == CMA_LISTEN) {
		struct mem_cgroup *outer = set_active_memcg(listener->memcg);

		id = cma_id_create_child(listener, qp_type);
		set_active_memcg(outer);
		ret = -ENOMEM;
	}
	if (!id) {
		rdma_unlock_handler(&listener->pub);
		return ret;
	}

	/* Held from before the id is attached, so a removal waits for the event. */
	cma_id_get(id);
	mutex_lock_nested(&id->handler_lock, CMA_HANDLER_REQUEST);

	cma_lock(id);
	id->passive = true;
	ret = fill(id, listener, arg);
	cma_set_state(id, CMA_CONNECT);
	cma_restrack_add(id);
	cma_unlock(id);

	event->event = RDMA_CM_EVENT_CONNECT_REQUEST;
	ret = ret ?: cma_call_handler(id, event);
	/* ib_cm keeps its own record of this, and iw_cm none. */
	if (ret == -ENOMEM && cma_is_iwarp(listener))
		cma_id_failed(id, HAWSER_WHY(BACKLOG_FULL, "local_application"), 0);
	rdma_unlock_handler(&listener->pub);
	return cma_conn_event_done(id, ret);
}
