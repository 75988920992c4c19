// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Calling the handler. Events of a connection arrive in the transport's own
 * callback. All others are posted as a bit, which needs no memory and works in
 * any context, and the id's work item turns that into the event.
 */
#include "conn.h"
#include "rdma_cm/core/trace.h"

int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->handler_lock);

	trace_cm_event(id, event);
	if (unlikely(event->status))
		cma_event_failed(id, event);
	return id->pub.event_handler(&id->pub, event);
}

/* The same for a connection event. Any but CONNECT_RESPONSE and ESTABLISHED ends it. */
int cma_call_conn_handler(struct cma_id *id, struct rdma_cm_event *event)
{
	bool accepted = event->event == RDMA_CM_EVENT_CONNECT_RESPONSE ||
			event->event == RDMA_CM_EVENT_ESTABLISHED;

	if (!accepted)
		WRITE_ONCE(id->finished, true);
	if (id->connecting)
		cma_connect_ended(id, accepted);
	return cma_call_handler(id, event);
}

/*
 * End a transport's callback: release the handler lock, destroy @id if the handler's
 * result @ret is not 0, and return @ret. In that case the transport destroys its own id.
 * Doing so from its callback would deadlock.
 */
int cma_conn_event_done(struct cma_id *id, int ret)
{
	if (ret) {
		cma_lock(id);
		cma_set_conn(id, NULL);
		cma_unlock(id);
		cma_destroy_unlock(id);
	} else {
		rdma_unlock_handler(&id->pub);
	}
	return ret;
}

/* Apply one pending result to the id. Returns true if @event is to be delivered. */
static bool cma_report(struct cma_id *id, enum cma_pending kind,
		       struct rdma_cm_event *event)
{
	switch (kind) {
	case CMA_PENDING_ADDR:
		return cma_resolve_report(id, event);
	case CMA_PENDING_SERVICE:
		return cma_service_report(id, event);
	case CMA_PENDING_ROUTE:
		return cma_route_report(id, event);
	case CMA_PENDING_GROUP:
		return cma_group_report(id, event);
	case CMA_PENDING_ADDR_CHANGE:
		event->event = RDMA_CM_EVENT_ADDR_CHANGE;
		break;
	default:
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = -ETIMEDOUT;
	}
	/* A change in the network cannot harm a connection that is over. */
	return !READ_ONCE(id->finished);
}

/* The event is picked under the handler lock, so that two callers keep the order. */
static void cma_deliver(struct cma_id *id)
{
	struct rdma_cm_event event = {};
	enum cma_pending kind = 0;
	int ret = 0;
	bool wanted;

	rdma_lock_handler(&id->pub);
	cma_lock(id);
	while (kind < CMA_PENDING_KINDS && !test_and_clear_bit(kind, &id->pending))
		kind++;
	wanted = kind < CMA_PENDING_KINDS && !cma_is_dead(id) && cma_report(id, kind, &event);
	cma_unlock(id);

	if (wanted) {
		ret = cma_call_handler(id, &event);
		if (kind == CMA_PENDING_GROUP)
			cma_group_reported(id, &event);
	}

	if (ret)
		cma_destroy_unlock(id);
	else
		rdma_unlock_handler(&id->pub);
}

void cma_deliver_all(struct cma_id *id)
{
	while (READ_ONCE(id->pending))
		cma_deliver(id);
}

void cma_event_work(struct work_struct *work)
{
	struct cma_id *id = container_of(work, struct cma_id, pub.net_work);

	cma_deliver_all(id);
	cma_id_put(id);
}

/**
 * rdma_cm_report_directly() - run an id's handler where the event arises, not in a worker
 * @cm_id: a new id that will have no QP; a listener passes this on
 *
 * Except for a request, the handler must return 0 and wait for nothing.
 * rdma_resolve_addr() and rdma_resolve_route() must then not be called from the
 * handler, under rdma_lock_handler(), or under a lock that the handler takes.
 */
void rdma_cm_report_directly(struct rdma_cm_id *cm_id)
{
	to_cma_id(cm_id)->direct = true;
}
EXPORT_SYMBOL_NS_GPL(rdma_cm_report_directly, HAWSER_INTERNAL);
