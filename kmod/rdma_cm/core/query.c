// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Calls that only read an id or an event. */
#include "core.h"

/**
 * rdma_reject_msg() - put the status of a REJECTED event in words
 * @cm_id: the id of that event
 * @reason: the status
 *
 * Context: Any.
 * Return: a constant string.
 */
const char *rdma_reject_msg(struct rdma_cm_id *cm_id, int reason)
{
	const struct cma_transport *transport = to_cma_id(cm_id)->transport;

	return transport ? transport->reject_msg(reason) : "unrecognized transport";
}
EXPORT_SYMBOL(rdma_reject_msg);

/**
 * rdma_consumer_reject_data() - get what the peer's consumer said in a rejection
 * @cm_id: the id of a REJECTED event
 * @ev: that event
 * @data_len: set to the length of the result
 *
 * Context: Any.
 * Return: the private data, or NULL if it was not the consumer that refused.
 */
const void *rdma_consumer_reject_data(struct rdma_cm_id *cm_id,
				      struct rdma_cm_event *ev, u8 *data_len)
{
	const struct cma_transport *transport = to_cma_id(cm_id)->transport;
	bool consumer = transport && ev->status == transport->consumer_reject;

	*data_len = consumer ? ev->param.conn.private_data_len : 0;
	return consumer ? ev->param.conn.private_data : NULL;
}
EXPORT_SYMBOL(rdma_consumer_reject_data);

/**
 * rdma_get_service_id() - get the InfiniBand service id that an address stands for
 * @cm_id: supplies the port space
 * @addr: supplies the port, or for AF_IB the whole service id
 *
 * Context: Any.
 * Return: the service id.
 */
__be64 rdma_get_service_id(struct rdma_cm_id *cm_id, struct sockaddr *addr)
{
	union cma_addr copy;

	cma_addr_copy(&copy, addr);
	if (addr->sa_family == AF_IB)
		return copy.ib.sib_sid;
	return cpu_to_be64((u64)cm_id->ps << 16 | cma_addr_port(&copy));
}
EXPORT_SYMBOL(rdma_get_service_id);

/**
 * rdma_read_gids() - get the GIDs of an id's two ends
 * @cm_id: the id; both are zero while it has no device
 * @sgid: set to ours, unless NULL
 * @dgid: set to the peer's, unless NULL
 *
 * Context: Any.
 */
void rdma_read_gids(struct rdma_cm_id *cm_id, union ib_gid *sgid, union ib_gid *dgid)
{
	struct cma_id *id = to_cma_id(cm_id);
	union ib_gid ours = {}, theirs = {};

	if (cm_id->device && rdma_protocol_roce(cm_id->device, cm_id->port_num)) {
		rdma_ip2gid(&cma_src(id)->sa, &ours);
		rdma_ip2gid(&cma_dst(id)->sa, &theirs);
	} else if (cm_id->device) {
		rdma_addr_get_sgid(cma_link(id), &ours);
		rdma_addr_get_dgid(cma_link(id), &theirs);
	}

	if (sgid)
		*sgid = ours;
	if (dgid)
		*dgid = theirs;
}
EXPORT_SYMBOL(rdma_read_gids);

/**
 * rdma_iw_cm_id() - get the iWARP id behind an id
 * @cm_id: the id
 *
 * Context: Any.
 * Return: that id, or NULL if it has none.
 */
struct iw_cm_id *rdma_iw_cm_id(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = to_cma_id(cm_id);
	void *conn = cma_conn(id);

	return conn && cma_is_iwarp(id) ? conn : NULL;
}
EXPORT_SYMBOL(rdma_iw_cm_id);
