// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Incoming messages: decode each, find its id, and tell which input of the state table it is. */
#include <linux/jhash.h>

#include "ib_cm/core/trace.h"
#include "rx.h"

static const enum ib_cm_event_type cm_event_types[CM_KINDS] = {
	[CM_REQ]	= IB_CM_REQ_RECEIVED,
	[CM_MRA]	= IB_CM_MRA_RECEIVED,
	[CM_REJ]	= IB_CM_REJ_RECEIVED,
	[CM_REP]	= IB_CM_REP_RECEIVED,
	[CM_RTU]	= IB_CM_RTU_RECEIVED,
	[CM_DREQ]	= IB_CM_DREQ_RECEIVED,
	[CM_DREP]	= IB_CM_DREP_RECEIVED,
	[CM_SIDR_REQ]	= IB_CM_SIDR_REQ_RECEIVED,
	[CM_SIDR_REP]	= IB_CM_SIDR_REP_RECEIVED,
	[CM_LAP]	= IB_CM_LAP_RECEIVED,
	[CM_APR]	= IB_CM_APR_RECEIVED,
};

static void cm_dispatch(struct cm_event *ev);

static void cm_discard(struct cm_event *ev)
{
	cm_dropped(CM_DROP_UNEXPECTED);
	cm_event_free(ev);
}

/* A peer that gives up on its REQ may not know our id, and sends its GUID. */
static bool cm_rej_has_guid(const struct cm_msg *msg)
{
	return msg->kind == CM_REJ && msg->status == IB_CM_REJ_TIMEOUT;
}

static struct cm_id *cm_find_recipient(struct cm_device *dev,
				       const struct cm_msg *msg)
{
	__be64 guid;

	if (!cm_rej_has_guid(msg))
		return cm_id_find(dev, msg->remote_id);

	memcpy(&guid, msg->info, sizeof(guid));
	return cm_remote_find(dev, be64_to_cpu(guid), msg->local_id);
}

/* Whether @msg comes from the peer that @id is talking to. */
static bool cm_from_peer(struct cm_id *id, const struct cm_msg *msg)
{
	u32 known = be32_to_cpu(id->pub.remote_id);

	lockdep_assert_held(&id->lock);

	/* Only answers to a request may come before we know the peer's id. */
	switch (msg->kind) {
	case CM_REP:
		return id->state != CM_IDLE && (!known || known == msg->local_id);
	case CM_SIDR_REP:
		return !known;
	case CM_REJ:
		if (msg->subject == CM_ABOUT_REQ && !cm_rej_has_guid(msg))
			return !known;
		break;
	case CM_MRA:
		if (msg->subject == CM_ABOUT_REQ && !known)
			return id->state != CM_IDLE && id->state != CM_TIMEWAIT;
		break;
	default:
		break;
	}
	return known == msg->local_id;
}

/* Take the connection parameters from the first REP. Fails if its remote id or QP is in use. */
static int cm_accept_rep(struct cm_id *id, const struct cm_msg *rep,
			 struct cm_id **stale)
{
	struct cm_conn_params *params = &id->params;
	u32 qpn = params->qp_type == IB_QPT_XRC_INI ? rep->eecn : rep->qpn;
	int ret;

	ret = cm_remote_insert(id, rep, qpn, stale);
	if (ret)
		return ret;

	id->pub.remote_id = cpu_to_be32(rep->local_id);
	params->remote_qpn = qpn;
	params->sq_psn = rep->psn;
	params->initiator_depth = rep->responder_resources;
	params->responder_resources = rep->initiator_depth;
	params->rnr_retry_count = rep->rnr_retry_count;
	id->av.timeout = cm_time_add(id->av.timeout, rep->ack_delay);
	id->alt_av.timeout = cm_time_add(id->alt_av.timeout, rep->ack_delay);
	return 0;
}

/* A host that has just booted may not listen yet, and a stale connection is soon closed. */
static bool cm_rej_is_transient(const struct cm_id *id, const struct cm_msg *msg)
{
	if (msg->kind == CM_SIDR_REP)
		return id->state == CM_SIDR_REQ_SENT && msg->status == IB_SIDR_UNSUPPORTED;
	if (id->state == CM_REP_SENT)
		return msg->status == IB_CM_REJ_STALE_CONN;
	/* After an MRA, only a peer that has lost its id leaves that out. */
	return (id->state == CM_REQ_SENT || (id->state == CM_MRA_REQ_RCVD && !msg->local_id)) &&
	       (msg->status == IB_CM_REJ_INVALID_SERVICE_ID || msg->status == IB_CM_REJ_STALE_CONN);
}

static bool cm_ignore_rej(struct cm_id *id, const struct cm_msg *rej)
{
	/* The other side of a peer-to-peer connection has not sent its own REQ yet. */
	if (id->p2p && rej->status == IB_CM_REJ_INVALID_SERVICE_ID)
		return true;
	return cm_rej_is_transient(id, rej) && cm_resend_ignore_rej(id);
}

/* Returns the input that @msg is for @id, or a negative value to drop it. */
static int cm_classify(struct cm_id *id, const struct cm_msg *msg,
		       struct cm_id **stale)
{
	lockdep_assert_held(&id->lock);

	switch (msg->kind) {
	case CM_MRA:
		if (msg->subject == CM_ABOUT_OTHER)
			return CM_RX_MRA_LAP;
		return msg->subject == CM_ABOUT_REQ ? CM_RX_MRA_REQ :
						      CM_RX_MRA_REP;
	case CM_REJ:
		if (cm_ignore_rej(id, msg))
			return -EINVAL;
		return msg->status == IB_CM_REJ_STALE_CONN ? CM_RX_REJ_STALE :
							     CM_RX_REJ;
	case CM_REP:
		if (id->passive)
			return -EINVAL;
		if (id->state != CM_REQ_SENT && id->state != CM_MRA_REQ_RCVD)
			return CM_RX_REP;
		return cm_accept_rep(id, msg, stale) ?: CM_RX_REP;
	case CM_RTU:
		return CM_RX_RTU;
	case CM_DREQ:
		if (msg->qpn != id->params.local_qpn ||
		    !cm_allows(id, CM_RX_DREQ))
			return -EINVAL;
		id->tid = msg->tid;
		return CM_RX_DREQ;
	case CM_DREP:
		return CM_RX_DREP;
	case CM_SIDR_REP:
		if (cm_rej_is_transient(id, msg) && cm_resend_ignore_rej(id))
			return -EINVAL;
		return CM_RX_SIDR_REP;
	case CM_APR:
		/* A late answer to one LAP says nothing about the next. */
		return msg->tid == id->tid ? CM_RX_APR : -EINVAL;
	default:
		return -EINVAL;
	}
}

/* Returns false, leaving @ev to the caller, if the message is not for @id. */
static bool cm_receive_for_id(struct cm_id *id, struct cm_event *ev)
{
	struct cm_id *stale;
	int input;

	if (ev->msg.kind == CM_LAP) {
		cm_lap_receive(id, ev);
		return true;
	}

again:
	stale = NULL;
	spin_lock_irq(&id->lock);
	if (id->state == CM_DEAD || !cm_from_peer(id, &ev->msg)) {
		spin_unlock_irq(&id->lock);
		return false;
	}
	input = cm_classify(id, &ev->msg, &stale);
	if (input >= 0)
		cm_step_direct(id, input, ev);
	spin_unlock_irq(&id->lock);

	if (stale && !cm_reject_stale(ev, stale, cm_dispatch))
		goto again;
	if (stale)
		cm_event_free(ev);
	else if (input < 0)
		cm_discard(ev);
	else if (input == CM_RX_REJ || input == CM_RX_REJ_STALE)
		cm_request_withdraw(id);
	return true;
}

/*
 * @msg is for none of our ids. The sender of a REP has taken a late copy of a REQ for a new
 * one, and until it hears otherwise, it rejects every other connection of that QP as stale.
 * The sender of a REQ's MRA may have a mapping to release: see sm/mra_senders.c. But an MRA
 * that names no id of ours answers no REQ of ours, and its sender may be about to connect.
 */
static bool cm_orphan_needs_rej(const struct cm_msg *msg)
{
	if (msg->kind == CM_MRA)
		return msg->subject == CM_ABOUT_REQ && msg->remote_id;
	return msg->kind == CM_REP;
}

/* Whether a REJ that names @id as its sender could cost a connection its mlx4 id mapping. */
static bool cm_needs_mapping(const struct cm_id *id)
{
	enum ib_cm_state state = READ_ONCE(id->pub.state);

	return cm_may_map_ids(id->dev) && state != IB_CM_IDLE && state != IB_CM_TIMEWAIT;
}

static void cm_dispatch(struct cm_event *ev)
{
	struct cm_id *id = cm_find_recipient(ev->from.port->dev, &ev->msg);
	bool taken = false, anonymous = false;

	if (id) {
		taken = cm_receive_for_id(id, ev);
		anonymous = !taken && cm_needs_mapping(id);
		cm_id_unref(id);
	}
	if (taken)
		return;

	if (cm_orphan_needs_rej(&ev->msg)) {
		if (anonymous)
			ev->msg.remote_id = 0;
		cm_reply(ev, CM_REJ, IB_CM_REJ_INVALID_COMM_ID);
	}

	if (ev->msg.kind != CM_DREQ) {
		cm_discard(ev);
		return;
	}

	/* The connection is gone, which is all that the peer is asking for. */
	cm_count(ev->from.port, CM_RX_DUPLICATES, CM_DREQ);
	cm_reply(ev, CM_DREP, 0);
	cm_event_free(ev);
}

static struct cm_event *cm_decode(struct cm_port *port,
				  const struct ib_mad_recv_wc *recv)
{
	const void *mad = recv->recv_buf.mad;
	struct cm_event *ev;
	u32 len;

	ev = cm_event_alloc(GFP_KERNEL);
	if (!ev) {
		cm_dropped(CM_DROP_NO_RESOURCES);
		return NULL;
	}

	/* recv->mad_len is the size of the buffer. The count has the GRH, except on qedr. */
	len = recv->wc->byte_len;
	if (port->dev->ib->ops.driver_id != RDMA_DRIVER_QEDR || len > CM_MAD_SIZE)
		len -= min_t(u32, len, sizeof(struct ib_grh));
	if (!cm_wire_decode(mad, len, &ev->msg) ||
	    (ev->msg.mtu > CM_MTU_MAX_IB && !rdma_cap_opa_mad(port->dev->ib, port->num))) {
		cm_dropped(CM_DROP_MALFORMED);
		cm_event_free(ev);
		return NULL;
	}

	ev->type = cm_event_types[ev->msg.kind];
	ev->from.port = port;
	ev->from.wc = *recv->wc;
	ev->from.grh = *recv->recv_buf.grh;
	if (cm_is_request(ev->msg.kind) || ev->msg.kind == CM_LAP) {
		ev->key.tid = ev->msg.tid;
		ev->key.id = ev->msg.local_id;
		ev->key.digest = jhash(mad, CM_MAD_SIZE, port->dev->id_salt);
	}
	return ev;
}

static void cm_receive_event(struct cm_event *ev)
{
	trace_icm_receive(ev->from.port, &ev->msg);
	cm_count(ev->from.port, CM_RX_MSGS, ev->msg.kind);
	if (cm_is_request(ev->msg.kind))
		cm_request_receive(ev);
	else if (ev->msg.kind != CM_REJ || !cm_held_withdraw(ev, cm_dispatch))
		cm_dispatch(ev);
}

/* One thread per port calls this, so it must never wait for the network. */
void cm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
		struct ib_mad_recv_wc *recv)
{
	struct cm_port *port = agent->context;
	struct cm_event *ev = NULL;

	/* Pairs with cm_port_open(). Until that has set the agent, we could not reply. */
	if (smp_load_acquire(&port->agent))
		ev = cm_decode(port, recv);
	ib_free_recv_mad(recv);
	if (!ev)
		return;

	if (cm_impairing() &&
	    cm_impair_receive(ev, cm_find_recipient(port->dev, &ev->msg), cm_receive_event))
		cm_event_free(ev);
	else
		cm_receive_event(ev);
}
