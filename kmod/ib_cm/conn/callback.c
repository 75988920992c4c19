// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each id's queue of events, and their delivery to its handler. */
#include <linux/slab.h>

#include "ib_cm/cm.h"

struct cm_event *cm_event_alloc(gfp_t gfp)
{
	struct cm_event *ev = fallible_alloc(kzalloc(sizeof(*ev), gfp));

	if (ev)
		cm_object_add(CM_OBJ_EVENT, 1);
	return ev;
}

/* Any context, unless the event has a listener. */
void cm_event_free(struct cm_event *ev)
{
	if (ev->listener)
		cm_id_unref(ev->listener);
	cm_object_add(CM_OBJ_EVENT, -1);
	kfree(ev);
}

void cm_event_kick(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	if (id->held || id->draining || list_empty(&id->events))
		return;
	id->draining = true;
	cm_id_ref(id);
	queue_work(cm_event_wq, &id->work);
}

/* Only a change of state makes an event, so a peer cannot grow the queue. */
void cm_event_queue(struct cm_id *id, struct cm_event *ev)
{
	lockdep_assert_held(&id->lock);

	list_add_tail(&ev->item, &id->events);
	cm_event_kick(id);
}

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

/* For an id that has ended while it was held, so that its work item never runs. */
void cm_events_discard(struct cm_id *id)
{
	struct cm_event *ev;

	while ((ev = cm_event_next(id)))
		cm_event_free(ev);
}

/* How a handler's non-zero return ends its id. */
enum cm_input cm_handler_verdict(int ret)
{
	return ret == -ENOMEM ? CM_END_BUSY : CM_END;
}

static void cm_describe_rep(struct cm_id *id, const struct cm_msg *msg,
			    struct ib_cm_rep_event_param *rep)
{
	*rep = (struct ib_cm_rep_event_param) {
		.remote_ca_guid = cpu_to_be64(msg->guid),
		.remote_qkey = msg->qkey,
		.remote_qpn = id->terms.remote_qpn,
		.starting_psn = msg->psn,
		/* What the peer may issue is what we have to serve. */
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
		cm_request_describe_own(id, ev, paths, &out->param.req_rcvd);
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
		cm_path_from_wire(&ev->from, &msg->alternate, &id->terms, paths);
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
			.sgid_attr = cm_source_lend(id),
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
		cm_id_finish(id, cm_handler_verdict(ret));
	cm_id_leave(id);
}

/**
 * ib_cm_set_prompt_handler() - let an id's events skip its worker
 * @cm_id: an id that has no events yet, or is in the callback of its request
 * @handler: is offered an event by the thread that receives for the whole port,
 *	unless others are ahead of it. So it must wait for nothing. If it returns
 *	false, the event goes to the usual handler.
 *
 * Context: May sleep.
 */
void ib_cm_set_prompt_handler(struct ib_cm_id *cm_id, ib_cm_prompt_handler handler)
{
	struct cm_id *id = to_cm_id(cm_id);

	spin_lock_irq(&id->lock);
	id->prompt_handler = handler;
	spin_unlock_irq(&id->lock);
}
EXPORT_SYMBOL_NS_GPL(ib_cm_set_prompt_handler, HAWSER_INTERNAL);

/*
 * Like cm_step_event() for a message, but tries the prompt handler before the
 * worker. The caller has a reference. Drops the lock, and takes it again.
 */
void cm_event_prompt(struct cm_id *id, enum cm_input input, struct cm_event *ev)
{
	ib_cm_prompt_handler handler = id->prompt_handler;
	struct ib_cm_event out = {};
	struct sa_path_rec paths[2];
	bool taken;

	lockdep_assert_held(&id->lock);
	if (!handler || id->draining || id->muted) {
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
