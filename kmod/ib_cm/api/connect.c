// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that send a message. Each checks everything before it changes anything. */
#include <linux/slab.h>

#include "ib_cm/conn/conn.h"

/* An exponent of 4.096 us. */
#define CM_PREPARED_MRA_TIME 24

/**
 * struct cm_request_args - what is stored in an id as it sends a request
 * @service_id: the service that it asks for
 * @av: the primary path
 * @alt_av: the alternate path, or zero
 * @p2p: for a peer-to-peer REQ, its entry; otherwise NULL
 * @params: its connection parameters
 * @timeout_ms: the wait for an answer
 * @max_retries: the number of resends
 */
struct cm_request_args {
	__be64 service_id;
	struct cm_av av;
	struct cm_av alt_av;
	struct cm_p2p_req *p2p;
	struct cm_conn_params params;
	u32 timeout_ms;
	u8 max_retries;
};

/*
 * Resolve the paths and send a REQ or SIDR_REQ. cm_id_enter() keeps the device from
 * being removed meanwhile. An id may be used again once it is idle.
 */
static int cm_send_request(struct cm_id *id, struct cm_msg *msg, struct cm_request_args *args,
			   const struct ib_gid_attr *sgid, struct sa_path_rec *primary,
			   struct sa_path_rec *alternate)
{
	enum cm_input input = msg->kind == CM_REQ ? CM_SEND_REQ : CM_SEND_SIDR_REQ;
	int ret;

	if (!cm_id_enter(id))
		return -EINVAL;
	/* The handler may get the answer and end the id before we return. */
	cm_id_ref(id);

	ret = cm_av_from_path(id->dev, primary, sgid, &args->av);
	if (!ret && alternate)
		ret = cm_av_from_path(id->dev, alternate, NULL, &args->alt_av);

	spin_lock_irq(&id->lock);
	if (!cm_allows(id, input))
		ret = -EINVAL;
	if (!ret)
		ret = cm_source_save(id, &args->av);
	if (!ret) {
		swap(id->av, args->av);
		swap(id->alt_av, args->alt_av);
		id->pub.service_id = args->service_id;
		id->pub.remote_id = 0;
		id->pub.lap_state = IB_CM_LAP_UNINIT;
		id->passive = false;
		id->migrated = false;
		id->lap_digest = 0;
		id->params = args->params;
		id->resend.timeout_ms = args->timeout_ms;
		id->resend.max_retries = args->max_retries;
		if (args->p2p)
			cm_p2p_insert(id, args->p2p);
		cm_step(id, input, msg);
	}
	spin_unlock_irq(&id->lock);

	cm_av_release(&args->av);
	cm_av_release(&args->alt_av);
	cm_id_leave(id);
	cm_id_unref(id);
	return ret;
}

static int cm_compose_req(struct cm_id *id, struct ib_cm_req_param *param,
			  struct cm_msg *req)
{
	struct sa_path_rec *primary = param->primary_path;
	struct sa_path_rec *alternate = param->alternate_path;

	*req = (struct cm_msg) {
		.kind = CM_REQ,
		.attr_mod = param->ece.attr_mod,
		.vendor_id = param->ece.vendor_id,
		.qpn = param->qp_num,
		.psn = param->starting_psn,
		.pkey = be16_to_cpu(primary->pkey),
		.mtu = primary->mtu,
		.initiator_depth = param->initiator_depth,
		.flow_control = param->flow_control,
		.local_timeout = param->local_cm_response_timeout,
		.remote_timeout = param->remote_cm_response_timeout,
		.max_cm_retries = param->max_cm_retries,
	};

	switch (param->qp_type) {
	case IB_QPT_XRC_INI:
		/* It only ever sends, so it has no responder to describe. */
		req->transport = CM_TRANSPORT_EXTENDED;
		req->extended_transport = CM_EXTENDED_XRC;
		break;
	case IB_QPT_UC:
		req->transport = CM_TRANSPORT_UC;
		fallthrough;
	case IB_QPT_RC:
		req->responder_resources = param->responder_resources;
		req->retry_count = param->retry_count;
		req->rnr_retry_count = param->rnr_retry_count;
		req->srq = param->srq;
		break;
	default:
		return -EINVAL;
	}

	cm_path_to_wire(primary, id->dev->ack_delay, &req->primary);
	if (param->primary_path_inbound && !req->primary.subnet_local)
		req->primary.local_lid =
			be16_to_cpu(param->primary_path_inbound->ib.dlid);

	if (alternate) {
		/* A REQ has one P_Key and one MTU for both paths. */
		if (alternate->pkey != primary->pkey || alternate->mtu != primary->mtu)
			return -EINVAL;
		cm_path_to_wire(alternate, id->dev->ack_delay, &req->alternate);
	}

	return cm_wire_set_data(req, param->private_data, param->private_data_len) ?
	       0 : -EINVAL;
}

static int cm_send_req(struct cm_id *id, struct ib_cm_req_param *param, bool as_peer)
{
	struct sa_path_rec *path = param->primary_path;
	struct cm_request_args args = {};
	struct cm_msg req;
	int ret;

	if (!path || cm_compose_req(id, param, &req))
		return -EINVAL;

	args.service_id = param->service_id;
	args.timeout_ms = cm_answer_ms(param->remote_cm_response_timeout,
				       path->packet_life_time);
	args.max_retries = param->max_cm_retries;
	args.params = (struct cm_conn_params) {
		.qp_type = param->qp_type,
		.local_qpn = param->qp_num & CM_24_BITS,
		.rq_psn = param->starting_psn & CM_24_BITS,
		.pkey = req.pkey,
		.mtu = req.mtu,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = param->retry_count,
	};
	if (param->primary_path_outbound)
		args.params.data_dlid = be16_to_cpu(param->primary_path_outbound->ib.dlid);

	if (as_peer) {
		args.p2p = cm_p2p_alloc(&req, param->service_id);
		if (!args.p2p)
			return -ENOMEM;
	}

	ret = cm_send_request(id, &req, &args, param->ppath_sgid_attr, path,
			      param->alternate_path);
	if (ret)
		kfree(args.p2p);
	return ret;
}

/**
 * ib_send_cm_req() - ask a peer for a connection
 * @cm_id: an idle id
 * @param: the connection parameters
 *
 * The REQ may wait for pacing, and is resent until it is answered. If it never
 * is, the event is IB_CM_REQ_ERROR.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL for bad parameters or the wrong state; or why a path is unusable.
 */
int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	return cm_send_req(to_cm_id(cm_id), param, false);
}
EXPORT_SYMBOL(ib_send_cm_req);

/**
 * ib_send_cm_peer_req() - connect to a peer that does the same, with no listener
 * @cm_id: an idle id
 * @param: the REQ's contents; the peer's has the same service id and the reverse path
 *
 * The side with the smaller node GUID, or QP number if those are equal, gets
 * IB_CM_REQ_RECEIVED on its own id and answers as a listener's would. The other
 * goes on as after ib_send_cm_req(). Either may start first, by as long as the
 * REQ is resent.
 *
 * Context: May sleep.
 * Return: as for ib_send_cm_req().
 */
int ib_send_cm_peer_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	return cm_send_req(to_cm_id(cm_id), param, true);
}
EXPORT_SYMBOL_GPL(ib_send_cm_peer_req);

/**
 * ib_send_cm_rep() - accept a connection request
 * @cm_id: the id of an unanswered REQ
 * @param: the connection parameters
 *
 * The REP is resent until the RTU arrives. If that never does, the event is
 * IB_CM_REP_ERROR.
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much private data or the wrong state.
 */
int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct cm_id *id = to_cm_id(cm_id);
	struct cm_msg rep = {
		.kind = CM_REP,
		.attr_mod = param->ece.attr_mod,
		.vendor_id = param->ece.vendor_id,
		.psn = param->starting_psn,
		.responder_resources = param->responder_resources,
		.rnr_retry_count = param->rnr_retry_count,
		.failover = param->failover_accepted,
		.ack_delay = id->dev->ack_delay,
	};
	unsigned long flags;
	int ret;

	if (!cm_wire_set_data(&rep, param->private_data, param->private_data_len))
		return -EINVAL;

	spin_lock_irqsave(&id->lock, flags);
	if (id->params.qp_type == IB_QPT_XRC_TGT) {
		rep.eecn = param->qp_num;
		rep.srq = 1;
	} else {
		rep.qpn = param->qp_num;
		rep.srq = param->srq;
		rep.initiator_depth = param->initiator_depth;
		rep.flow_control = param->flow_control;
	}

	ret = min(cm_step(id, CM_SEND_REP, &rep), 0);
	if (!ret) {
		id->params.local_qpn = param->qp_num & CM_24_BITS;
		id->params.rq_psn = param->starting_psn & CM_24_BITS;
		id->params.responder_resources = param->responder_resources;
		id->params.initiator_depth = param->initiator_depth;
	}
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}
EXPORT_SYMBOL(ib_send_cm_rep);

static int cm_send_plain(struct ib_cm_id *cm_id, enum cm_input input,
			 enum cm_kind kind, const void *data, u8 len)
{
	struct cm_msg msg = { .kind = kind };

	if (!cm_wire_set_data(&msg, data, len))
		return -EINVAL;
	return cm_call(to_cm_id(cm_id), input, &msg);
}

/**
 * ib_send_cm_rtu() - confirm a REP, which establishes the connection
 * @cm_id: an id that has received a REP
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_RTU_PRIVATE_DATA_SIZE
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much private data or the wrong state.
 */
int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data,
		   u8 private_data_len)
{
	return cm_send_plain(cm_id, CM_SEND_RTU, CM_RTU, private_data,
			     private_data_len);
}
EXPORT_SYMBOL(ib_send_cm_rtu);

/**
 * ib_send_cm_dreq() - ask the peer to disconnect
 * @cm_id: an established id
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_DREQ_PRIVATE_DATA_SIZE
 *
 * The DREQ is resent until it is answered. If it never is, the event is
 * IB_CM_DREQ_ERROR.
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much private data or the wrong state.
 */
int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data,
		    u8 private_data_len)
{
	return cm_send_plain(cm_id, CM_SEND_DREQ, CM_DREQ, private_data,
			     private_data_len);
}
EXPORT_SYMBOL(ib_send_cm_dreq);

/**
 * ib_send_cm_drep() - confirm a disconnect, and enter timewait
 * @cm_id: an id that has received a DREQ
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_DREP_PRIVATE_DATA_SIZE
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much private data or the wrong state.
 */
int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data,
		    u8 private_data_len)
{
	return cm_send_plain(cm_id, CM_SEND_DREP, CM_DREP, private_data,
			     private_data_len);
}
EXPORT_SYMBOL(ib_send_cm_drep);

/**
 * ib_send_cm_rej() - reject or withdraw from a connection that is being set up
 * @cm_id: an id between its REQ and its RTU
 * @reason: why
 * @ari: additional information, or NULL
 * @ari_length: at most IB_CM_REJ_ARI_LENGTH
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_REJ_PRIVATE_DATA_SIZE
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much data or the wrong state.
 */
int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason,
		   void *ari, u8 ari_length, const void *private_data,
		   u8 private_data_len)
{
	struct cm_msg rej = { .kind = CM_REJ, .status = reason };

	if (!cm_wire_set_info(&rej, ari, ari_length) ||
	    !cm_wire_set_data(&rej, private_data, private_data_len))
		return -EINVAL;
	return cm_call(to_cm_id(cm_id), CM_SEND_REJ, &rej);
}
EXPORT_SYMBOL(ib_send_cm_rej);

/**
 * ib_send_cm_mra() - ask the peer for more time to answer
 * @cm_id: an id with an unanswered REQ, REP or LAP
 * @service_timeout: how much, as an exponent of 4.096 us. With
 *	IB_CM_MRA_FLAG_DELAY, the MRA is sent only if the peer repeats itself.
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_MRA_PRIVATE_DATA_SIZE
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much private data or the wrong state.
 */
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout,
		   const void *private_data, u8 private_data_len)
{
	struct cm_msg mra = { .kind = CM_MRA, .service_timeout = service_timeout };
	bool defer = service_timeout & IB_CM_MRA_FLAG_DELAY;

	if (!cm_wire_set_data(&mra, private_data, private_data_len))
		return -EINVAL;
	return cm_call(to_cm_id(cm_id), defer ? CM_DEFER_MRA : CM_SEND_MRA, &mra);
}
EXPORT_SYMBOL(ib_send_cm_mra);

/**
 * ib_prepare_cm_mra() - ask the peer for 69 s more, should it repeat itself
 * @cm_id: an id with an unanswered REQ, REP or LAP
 *
 * Context: Any.
 * Return: 0, or -EINVAL in the wrong state.
 */
int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return ib_send_cm_mra(cm_id, IB_CM_MRA_FLAG_DELAY | CM_PREPARED_MRA_TIME, NULL, 0);
}
EXPORT_SYMBOL(ib_prepare_cm_mra);

/**
 * ib_send_cm_sidr_req() - ask a peer which datagram QP serves a service id
 * @cm_id: an idle id
 * @param: the request's contents
 *
 * The event is IB_CM_SIDR_REP_RECEIVED or IB_CM_SIDR_REQ_ERROR.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL for bad parameters or the wrong state; or why the path is
 * unusable.
 */
int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param)
{
	struct cm_msg req = { .kind = CM_SIDR_REQ };
	struct cm_request_args args = {
		.service_id = param->service_id,
		.timeout_ms = min_t(unsigned long, param->timeout_ms, INT_MAX),
		.max_retries = param->max_cm_retries,
	};

	if (!param->path ||
	    !cm_wire_set_data(&req, param->private_data, param->private_data_len))
		return -EINVAL;

	req.pkey = be16_to_cpu(param->path->pkey);
	return cm_send_request(to_cm_id(cm_id), &req, &args, param->sgid_attr, param->path,
			       NULL);
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

/**
 * ib_send_cm_sidr_rep() - answer a SIDR_REQ
 * @cm_id: the id of that request
 * @param: the answer
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much data or the wrong state.
 */
int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param)
{
	struct cm_msg rep = {
		.kind = CM_SIDR_REP,
		.attr_mod = param->ece.attr_mod,
		.vendor_id = param->ece.vendor_id,
		.status = param->status,
		.qpn = param->qp_num,
		.qkey = param->qkey,
	};

	if (!cm_wire_set_info(&rep, param->info, param->info_length) ||
	    !cm_wire_set_data(&rep, param->private_data, param->private_data_len))
		return -EINVAL;
	return cm_call(to_cm_id(cm_id), CM_SEND_SIDR_REP, &rep);
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);
