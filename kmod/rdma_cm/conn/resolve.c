// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that resolve an address and a route. addr/ does the work, but the call
 * itself delivers the event of a direct id if the result is there at once.
 */
#include "conn.h"

static void cma_unlock_and_deliver(struct cma_id *id)
{
	cma_id_get(id);
	cma_unlock(id);
	if (id->direct)
		cma_deliver_all(id);
	cma_id_put(id);
}

/**
 * rdma_resolve_addr() - find the device and the link address for a destination
 * @cm_id: an idle or bound id
 * @src_addr: what to bind an idle id to; NULL or of family 0 to let routing choose
 * @dst_addr: the destination
 * @timeout_ms: how long to wait for the neighbour
 *
 * The event is ADDR_RESOLVED or ADDR_ERROR. If there is no route, the id is left
 * bound, and may try again.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno and there will be no event.
 */
int rdma_resolve_addr(struct rdma_cm_id *cm_id, struct sockaddr *src_addr,
		      const struct sockaddr *dst_addr, unsigned long timeout_ms)
{
	struct cma_id *id = to_cma_id(cm_id);
	union cma_addr dst;
	int ret;

	cma_addr_copy(&dst, dst_addr);
	cma_lock(id);
	ret = cma_resolve_addr(id, src_addr, &dst, timeout_ms);
	cma_unlock_and_deliver(id);
	return ret;
}
EXPORT_SYMBOL(rdma_resolve_addr);

/**
 * rdma_resolve_route() - find the path to an id's destination
 * @cm_id: an id whose address or service is resolved
 * @timeout_ms: how long to wait for the subnet administrator; not 0
 *
 * The event is ROUTE_RESOLVED or ROUTE_ERROR.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno and there will be no event.
 */
int rdma_resolve_route(struct rdma_cm_id *cm_id, unsigned long timeout_ms)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret = -EINVAL;

	cma_lock(id);
	if (timeout_ms && (id->state == CMA_ADDR_RESOLVED || id->state == CMA_ADDRINFO_RESOLVED))
		ret = id->transport->resolve_route(id, timeout_ms);
	if (!ret)
		cma_set_state(id, CMA_ROUTE_QUERY);
	else if (ret == -ENODEV && cma_addr_is_any(cma_dst(id)))
		cma_id_failed(id, HAWSER_WHY(NO_DEVICE, "local_stack", "loopback"), ret);
	else
		cma_call_failed(id, "resolve_route", ret);
	cma_unlock_and_deliver(id);
	return ret;
}
EXPORT_SYMBOL(rdma_resolve_route);
