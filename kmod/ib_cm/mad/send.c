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
void cm_post(struct cm_id *id, const struct cm_mad *mad, bool again)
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
			cm_record_send(id->av.port, mad, CM_UNSENT_SOURCE_GONE);
			return;
		}
		cm_ah_set_source(&attr, renewed);
	}

	/* A REJ is no new attempt, and can leave before the last one's failure is recorded. */
	if (READ_ONCE(id->impaired) && cm_wire_kind(mad) != CM_REJ)
		WRITE_ONCE(id->impaired, 0);
	if (cm_impairing() && cm_impair_send(id, &attr, mad, again))
		goto out;

	buf = cm_mad_alloc(&id->av, id->pub.remote_cm_qpn, mad, again);
	if (buf) {
		/* Only if the id has had a failure does a completion need to look for it. */
		buf->context[1] = READ_ONCE(id->unsent) ? buf : NULL;
		cm_post_to_peer(id->av.peer, &attr, buf);
	} else {
		cm_record_send(id->av.port, mad, CM_UNSENT_NO_ROOM);
	}
out:
	if (renewed)
		rdma_put_gid_attr(renewed);
}

/* The same for @msg, which is addressed already. It does not become cm_id.last_mad. */
void cm_post_msg(struct cm_id *id, const struct cm_msg *msg, bool again)
{
	struct cm_mad mad;

	cm_wire_encode(msg, &mad);
	cm_post(id, &mad, again);
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_mad_send_buf *buf = wc->send_buf;
	bool flushed = wc->status == IB_WC_WR_FLUSH_ERR;
	struct cm_port *port = agent->context;

	if (wc->status == IB_WC_SUCCESS) {
		if (buf->context[1])
			cm_record_send(port, buf->mad, CM_SENT);
	} else if (!flushed || !READ_ONCE(port->dev->gone)) {
		cm_dropped(CM_DROP_TX_FAILED);
		cm_record_send(port, buf->mad, flushed ? CM_UNSENT_QP_ERROR : CM_UNSENT_DRIVER);
	}
	cm_ah_put(buf->context[0]);
	cm_mad_free(port, buf);
}
