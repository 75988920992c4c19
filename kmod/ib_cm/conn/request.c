// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A new request, in its id's work item: resolve its paths, which can take a second,
 * and call the listener's handler. Until that has returned zero, the id's only user
 * is ib_cm itself.
 */
#include <rdma/ib_cache.h>

#include "conn.h"

static void cm_set_av(struct cm_id *id, struct cm_av *slot, struct cm_av *av)
{
	spin_lock_irq(&id->lock);
	/* This fails only if the request's address has just gone. The peer will resend. */
	if (slot == &id->av)
		cm_source_save(id, av);
	swap(*slot, *av);
	spin_unlock_irq(&id->lock);
	cm_av_release(av);
}

/*
 * A path of the request failed with @err. Reject it, with a GID that would have
 * worked. But if memory was short, drop it: the peer will resend.
 */
static noinline_for_stack int cm_reject_path(struct cm_id *id, struct cm_port *port, int err,
					     enum ib_cm_rej_reason reason)
{
	struct cm_msg rej = { .kind = CM_REJ, .status = reason };
	union ib_gid gid;

	if (err == -ENOMEM) {
		cm_dropped(CM_DROP_NO_RESOURCES);
		return err;
	}

	if (!rdma_query_gid(port->dev->ib, port->num, 0, &gid))
		cm_wire_set_info(&rej, &gid, sizeof(gid));
	cm_call(id, CM_SEND_REJ, &rej);
	return -EINVAL;
}

/* The primary path that a REQ asks for, completed from the id's AV. */
static void cm_request_primary(struct cm_id *id, const struct cm_event *ev,
			       struct sa_path_rec *path)
{
	const struct ib_global_route *grh = &id->av.ah.grh;

	cm_path_from_wire(&ev->from, &ev->msg.primary, &id->params, path);
	path->service_id = id->pub.service_id;
	path->hop_limit = grh->hop_limit;
	if (id->av.ah.type == RDMA_AH_ATTR_TYPE_ROCE) {
		path->rec_type = sa_conv_gid_to_pathrec_type(grh->sgid_attr->gid_type);
		sa_path_set_dmac(path, id->av.ah.roce.dmac);
		/* If the path has the packet's own addresses, its route is resolved already. */
		path->roce.route_resolved =
			!memcmp(&path->dgid, &grh->dgid, sizeof(path->dgid)) &&
			!memcmp(&path->sgid, &grh->sgid_attr->gid, sizeof(path->sgid));
	} else if (!sa_path_is_opa(path)) {
		/* With a router in between, that is the router's LID. */
		sa_path_set_dlid(path, ev->from.wc.slid);
	}
}

/*
 * Replace the response AV with the paths that the REQ asks for. Rejects the request
 * if one of them does not start at this device.
 */
static int cm_request_paths(struct cm_id *id, struct cm_event *ev,
			    struct sa_path_rec paths[2])
{
	struct cm_origin *from = &ev->from;
	struct cm_msg *req = &ev->msg;
	struct cm_av av;
	int ret;

	cm_request_primary(id, ev, &paths[0]);
	ret = cm_av_from_path(id->dev, &paths[0], id->av.ah.grh.sgid_attr, &av);
	if (ret)
		return cm_reject_path(id, from->port, ret, IB_CM_REJ_INVALID_GID);
	cm_set_av(id, &id->av, &av);

	if (!cm_path_present(&req->alternate))
		return 0;

	/* A message has no MAC address, so RoCE has no alternate paths. */
	cm_path_from_wire(from, &req->alternate, &id->params, &paths[1]);
	paths[1].service_id = id->pub.service_id;
	ret = sa_path_is_roce(&paths[0]) ? -EINVAL :
					   cm_av_from_path(id->dev, &paths[1], NULL, &av);
	if (ret)
		return cm_reject_path(id, from->port, ret, IB_CM_REJ_INVALID_ALT_GID);
	cm_set_av(id, &id->alt_av, &av);
	return 0;
}

/* The P_Key of the packet, which unlike that in the message has been checked. */
static u16 cm_packet_pkey(const struct cm_origin *from)
{
	struct cm_port *port = from->port;
	u16 pkey;

	if (ib_get_cached_pkey(port->dev->ib, port->num, from->wc.pkey_index, &pkey))
		return 0;
	return pkey;
}

static void cm_describe_req(struct cm_id *id, const struct cm_event *ev,
			    struct sa_path_rec paths[2],
			    struct ib_cm_req_event_param *param)
{
	const struct cm_msg *req = &ev->msg;

	*param = (struct ib_cm_req_event_param) {
		.listen_id = &(ev->listener ?: id)->pub,
		.bth_pkey = cm_packet_pkey(&ev->from),
		.port = id->av.port->num,
		.primary_path = &paths[0],
		.alternate_path = cm_path_present(&req->alternate) ? &paths[1] : NULL,
		.ppath_sgid_attr = id->av.ah.grh.sgid_attr,
		.remote_ca_guid = cpu_to_be64(req->guid),
		.remote_qkey = req->qkey,
		.remote_qpn = req->qpn,
		.qp_type = id->params.qp_type,
		.starting_psn = req->psn,
		/* The message is from the peer's point of view, and the event from ours. */
		.responder_resources = req->initiator_depth,
		.initiator_depth = req->responder_resources,
		.local_cm_response_timeout = req->remote_timeout,
		.remote_cm_response_timeout = req->local_timeout,
		.flow_control = req->flow_control,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
		.srq = req->srq,
		.ece = { req->vendor_id, req->attr_mod },
	};
}

/* For the passive side of a peer-to-peer connection. It keeps the AVs of its own REQ. */
void cm_describe_p2p_req(struct cm_id *id, struct cm_event *ev,
			 struct sa_path_rec paths[2],
			 struct ib_cm_req_event_param *param)
{
	lockdep_assert_held(&id->lock);

	cm_request_primary(id, ev, &paths[0]);
	cm_path_from_wire(&ev->from, &ev->msg.alternate, &id->params, &paths[1]);
	cm_describe_req(id, ev, paths, param);
}

static void cm_describe_sidr_req(struct cm_id *id, const struct cm_event *ev,
				 struct ib_cm_sidr_req_event_param *param)
{
	*param = (struct ib_cm_sidr_req_event_param) {
		.listen_id = &ev->listener->pub,
		.service_id = id->pub.service_id,
		.sgid_attr = id->av.ah.grh.sgid_attr,
		.bth_pkey = cm_packet_pkey(&ev->from),
		.port = ev->from.port->num,
		.pkey = ev->msg.pkey,
	};
}

/* The listener was destroyed after the request had been matched to it. */
static noinline_for_stack void cm_reject_listener_gone(struct cm_id *id, bool sidr)
{
	struct cm_msg msg = {
		.kind = sidr ? CM_SIDR_REP : CM_REJ,
		.status = sidr ? IB_SIDR_UNSUPPORTED :
				 IB_CM_REJ_INVALID_SERVICE_ID,
	};

	cm_call(id, sidr ? CM_SEND_SIDR_REP : CM_SEND_REJ, &msg);
}

/* Returns zero if the consumer has taken the id over. */
static int cm_call_listener(struct cm_id *id, struct cm_event *ev)
{
	struct ib_cm_event out = { .event = ev->type, .private_data = ev->msg.data };
	bool sidr = ev->msg.kind == CM_SIDR_REQ;
	struct cm_id *listener = ev->listener;
	struct sa_path_rec paths[2];
	int ret;

	if (sidr) {
		cm_describe_sidr_req(id, ev, &out.param.sidr_req_rcvd);
	} else {
		ret = cm_request_paths(id, ev, paths);
		if (ret)
			return ret;
		cm_describe_req(id, ev, paths, &out.param.req_rcvd);
	}

	if (!cm_id_enter(listener)) {
		cm_reject_listener_gone(id, sidr);
		return -ENOENT;
	}
	id->pub.cm_handler = listener->pub.cm_handler;
	id->pub.context = listener->pub.context;
	ret = id->pub.cm_handler(&id->pub, &out);
	cm_id_leave(listener);

	if (ret == -ENOMEM && !sidr)
		cm_dropped(CM_DROP_BACKLOG);
	return ret;
}

static void cm_request_complete(struct cm_id *id, struct cm_event *ev)
{
	struct cm_av av;
	int ret;

	if (cm_response_av(&ev->from, &av)) {
		cm_message_failed(ev, HAWSER_WHY(NO_ROUTE, "local_stack", "way_back"), NULL);
		cm_id_finish(id, CM_ABANDON);
		return;
	}

	av.peer = cm_peer_get(av.port, &av.ah);
	if (!av.peer) {
		cm_dropped(CM_DROP_NO_RESOURCES);
		cm_av_release(&av);
		cm_id_finish(id, CM_ABANDON);
		return;
	}

	cm_set_av(id, &id->av, &av);
	ret = cm_call_listener(id, ev);
	if (ret)
		cm_id_finish(id, cm_end_input(ret));
}

/*
 * No call can reach the id before its first callback, and device removal waits
 * between cm_id_enter() and cm_id_leave(). So its AVs and parameters can be read here
 * without the lock.
 */
void cm_request_deliver(struct cm_id *id, struct cm_event *ev)
{
	if (!READ_ONCE(id->dev->gone) && cm_id_enter(id)) {
		cm_request_complete(id, ev);
		cm_id_leave(id);
	} else {
		cm_id_finish(id, CM_ABANDON);
	}
	cm_backlog_advance(ev->listener);
}
