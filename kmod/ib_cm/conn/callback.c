// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Delivering an id's events to its handler, one at a time and in order. */
#include "conn.h"

static struct cm_event *cm_event_next(struct cm_id *id)
{
	struct cm_event *ev;

	spin_lock_irq(&id->lock);
	ev = list_first_entry_or_null(&id->events, struct cm_event, item);
	if (ev)
		list_del(&ev->item);
	else
		id->draining = false;
	spin_unlock_irq(&id->lock);
	return ev;
}

/* For an id that has ended in the backlog, so that its work item never runs. */
void cm_events_discard(struct cm_id *id)
{
	struct cm_event *ev;

	while ((ev = cm_event_next(id)))
		cm_event_free(ev);
}

static void cm_describe_rep(struct cm_id *id, const struct cm_msg *msg,
			    struct ib_cm_rep_event_param *rep)
{
	*rep = (struct ib_cm_rep_event_param) {
		.remote_ca_guid = cpu_to_be64(msg->guid),
		.remote_qkey = msg->qkey,
		.remote_qpn = id->params.remote_qpn,
		.starting_psn = msg->psn,
		/* The peer's initiator depth is our responder resources, and the reverse. */
		.responder_resources = msg->initiator_depth,
		.initiator_depth = msg->responder_resources,
		.target_ack_delay = msg->ack_delay,
		.failover_accepted = msg->failover,
		.flow_control = msg->flow_control,
		.rnr_retry_count = msg->rnr_retry_count,
		.srq = msg->srq,
		.ece = { msg->vendor_id, msg->attr_mod },
	};
}

static void cm_describe(struct cm_id *id, struct cm_event *ev,
			struct ib_cm_event *out, struct sa_path_rec paths[2])
{
	struct cm_msg *msg = &ev->msg;

	lockdep_assert_held(&id->lock);

	out->event = ev->type;
	if (ev->from.port)
		out->private_data = msg->data;

	switch (ev->type) {
	case IB_CM_REQ_RECEIVED:
		cm_describe_p2p_req(id, ev, paths, &out->param.req_rcvd);
		break;
	case IB_CM_REP_RECEIVED:
		cm_describe_rep(id, msg, &out->param.rep_rcvd);
		break;
	case IB_CM_REJ_RECEIVED:
		out->param.rej_rcvd.reason = msg->status;
		out->param.rej_rcvd.ari = msg->info;
		out->param.rej_rcvd.ari_length = msg->info_len;
		break;
	case IB_CM_MRA_RECEIVED:
		out->param.mra_rcvd.service_timeout = msg->service_timeout;
		break;
	case IB_CM_LAP_RECEIVED:
		cm_path_from_wire(&ev->from, &msg->alternate, &id->params, paths);
		out->param.lap_rcvd.alternate_path = paths;
		break;
	case IB_CM_APR_RECEIVED:
		out->param.apr_rcvd.ap_status = msg->status;
		out->param.apr_rcvd.apr_info = msg->info;
		out->param.apr_rcvd.info_len = msg->info_len;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		out->param.sidr_rep_rcvd = (struct ib_cm_sidr_rep_event_param) {
			.status = msg->status,
			.qkey = msg->qkey,
			.qpn = msg->qpn,
			.info = msg->info,
			.info_len = msg->info_len,
			.sgid_attr = cm_source_gid_attr(id),
		};
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_LAP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		out->param.send_status = IB_WC_RESP_TIMEOUT_ERR;
		break;
	default:
		break;
	}
}

static void cm_event_deliver(struct cm_id *id, struct cm_event *ev)
{
	struct ib_cm_event out = {};
	struct sa_path_rec paths[2];
	int ret;

	if (!cm_id_enter(id))
		return;

	spin_lock_irq(&id->lock);
	cm_describe(id, ev, &out, paths);
	spin_unlock_irq(&id->lock);

	ret = id->pub.cm_handler(&id->pub, &out);
	if (ret)
		cm_id_finish(id, cm_end_input(ret));
	cm_id_leave(id);
}

/*
 * Like cm_step_event() for a message, but tries the direct handler before the work
 * item. The caller has a reference. Drops the id's lock, and takes it again.
 */
void cm_step_direct(struct cm_id *id, enum cm_input input, struct cm_event *ev)
{
	ib_cm_direct_handler handler = id->direct_handler;
	struct ib_cm_event out = {};
	struct sa_path_rec paths[2];
	bool taken;

	lockdep_assert_held(&id->lock);
	if (!handler || id->draining || id->disabled) {
		cm_step_event(id, input, ev);
		return;
	}

	/* This keeps the worker away, and @ev at the head of the queue. */
	id->draining = true;
	cm_step_event(id, input, ev);
	if (!list_empty(&id->events)) {
		cm_describe(id, ev, &out, paths);
		id->busy++;
		spin_unlock_irq(&id->lock);

		taken = handler(&id->pub, &out);

		cm_id_leave(id);
		spin_lock_irq(&id->lock);
		if (taken) {
			list_del(&ev->item);
			cm_event_free(ev);
		}
	}
	id->draining = false;
	cm_event_kick(id);
}

void cm_event_work(struct work_struct *work)
{
	struct cm_id *id = container_of(work, struct cm_id, work);
	struct cm_event *ev;

	while ((ev = cm_event_next(id))) {
		if (ev->listener)
			cm_request_deliver(id, ev);
		else
			cm_event_deliver(id, ev);
		cm_event_free(ev);
	}
	cm_id_unref(id);
}
