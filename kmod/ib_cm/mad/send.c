// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending a MAD for an id, and the completion of every send. */
#include <rdma/ib_cache.h>

#include "mad.h"

/* Each exchange gets its own, so a peer can tell a new request from a resend. */
u64 cm_new_tid(struct cm_port *port)
{
	return (u64)port->agent->hi_tid << 32 | (u32)atomic_inc_return(&port->tid);
}

/*
 * Send @mad to the peer of @id. The caller keeps the id's AV from changing. Device
 * removal clears that AV before it unregisters the MAD agent.
 */
void cm_post(const struct cm_id *id, const struct cm_mad *mad, bool again)
{
	const struct ib_gid_attr *renewed = NULL;
	struct rdma_ah_attr attr = id->av.ah;
	struct ib_mad_send_buf *buf;

	if (!id->av.port)
		return;

	if (!cm_source_exists(&attr)) {
		renewed = cm_source_lookup(id);
		if (!renewed) {
			cm_dropped(CM_DROP_TX_FAILED);
			return;
		}
		cm_ah_set_source(&attr, renewed);
	}

	buf = cm_mad_alloc(&id->av, id->pub.remote_cm_qpn, mad, again);
	if (buf)
		cm_post_to_peer(id->av.peer, &attr, buf);
	if (renewed)
		rdma_put_gid_attr(renewed);
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR)
		cm_dropped(CM_DROP_TX_FAILED);
	cm_ah_put(wc->send_buf->context[0]);
	cm_mad_free(agent->context, wc->send_buf);
}
