// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An incoming REQ or SIDR_REQ, in the MAD layer's thread. It gets an id, which is
 * entered in the tables at once, so that whatever the peer sends next finds it. The
 * id's work item does all that may sleep: see conn/request.c.
 */
#include "rx.h"

static enum ib_qp_type cm_requested_qp_type(const struct cm_msg *req)
{
	switch (req->transport) {
	case CM_TRANSPORT_UC:
		return IB_QPT_UC;
	case CM_TRANSPORT_EXTENDED:
		return IB_QPT_XRC_TGT;
	default:
		return IB_QPT_RC;
	}
}

/*
 * Make @id the passive side of the request in @ev, and take the connection parameters
 * from that.
 */
static void cm_init_passive(struct cm_id *id, const struct cm_event *ev)
{
	const struct cm_msg *req = &ev->msg;

	lockdep_assert_held(&id->lock);

	id->pub.remote_id = cpu_to_be32(req->local_id);
	id->pub.service_id = cpu_to_be64(req->service_id);
	id->passive = true;
	id->request = ev->key;
	id->tid = req->tid;
	id->resend.timeout_ms = cm_time_to_ms(req->local_timeout);
	id->resend.max_retries = req->max_cm_retries;
	id->params = (struct cm_conn_params) {
		.qp_type = cm_requested_qp_type(req),
		.remote_qpn = req->qpn,
		.sq_psn = req->psn,
		.data_dlid = req->primary.local_lid,
		.pkey = req->pkey,
		.mtu = req->mtu,
		.responder_resources = req->initiator_depth,
		.initiator_depth = req->responder_resources,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
	};
}

/* Takes over @ev and returns true if the request is one that we have seen. */
static bool cm_request_duplicate(struct cm_event *ev)
{
	struct cm_id *id = cm_remote_find_request(ev->from.port->dev, &ev->msg);
	bool again;

	if (id) {
		spin_lock_irq(&id->lock);
		/* Linux would take it for new by now, and give it all of its resends again. */
		again = !cm_resend_in_overtime(id);
		if (again)
			cm_step_event(id, CM_RX_REQUEST_AGAIN, ev);
		else
			cm_time_out_early(id);
		spin_unlock_irq(&id->lock);
		cm_id_unref(id);
		return again;
	}

	/* An id enters the REJ cache before it leaves the remote table, so one of them has it. */
	if (!cm_rej_cache_crossed(ev))
		return false;
	cm_count(ev->from.port, CM_RX_DUPLICATES, ev->msg.kind);
	cm_event_free(ev);
	return true;
}

static bool cm_p2p_is_passive(struct cm_id *id, const struct cm_msg *req)
{
	return (cm_order(id->dev->guid, req->guid) ?:
		cm_order(id->params.local_qpn, req->qpn) ?:
		cm_order(be32_to_cpu(id->pub.local_id), req->local_id)) < 0;
}

/*
 * Takes over @ev and returns true if its REQ matches a peer-to-peer REQ of ours. The
 * side with the smaller GUID, or else QP number, withdraws its own REQ, and carries
 * on as if it had been listening.
 */
static bool cm_p2p_receive(struct cm_event *ev)
{
	struct cm_id *id, *stale;
	int ret;

again:
	stale = NULL;
	ret = 0;
	id = cm_p2p_find(ev->from.port->dev, &ev->msg);
	if (!id)
		return false;

	spin_lock_irq(&id->lock);
	if (!id->p2p || !cm_p2p_matches(id->p2p, &ev->msg)) {
		ret = -ENOENT;
	} else if (!cm_p2p_is_passive(id, &ev->msg)) {
		cm_step_event(id, CM_RX_PEER_WAITS, ev);
	} else {
		ret = cm_remote_insert(id, &ev->msg, ev->msg.qpn, &stale);
		if (!ret) {
			cm_init_passive(id, ev);
			cm_step_event(id, CM_RX_PEER_REQ, ev);
		}
	}
	spin_unlock_irq(&id->lock);
	cm_id_unref(id);

	if (stale && !cm_reject_stale(ev, stale, cm_request_receive))
		goto again;
	if (ret && !stale)
		cm_dropped(CM_DROP_UNEXPECTED);
	if (ret)
		cm_event_free(ev);
	return true;
}

static void cm_reject_no_listener(const struct cm_event *ev)
{
	cm_message_failed(ev, HAWSER_WHY(NO_LISTENER, "local_stack"), NULL);
	if (ev->msg.kind == CM_SIDR_REQ)
		cm_reply(ev, CM_SIDR_REP, IB_SIDR_UNSUPPORTED);
	else
		cm_reply(ev, CM_REJ, IB_CM_REJ_INVALID_SERVICE_ID);
}

/*
 * Make an id for the new request in @ev, and queue @ev on it or free it. Returns
 * false, with @ev untouched, if a stale connection has ended meanwhile and the caller
 * should try again.
 */
static bool cm_request_new_id(struct cm_event *ev)
{
	struct cm_device *dev = ev->from.port->dev;
	bool sidr = ev->msg.kind == CM_SIDR_REQ;
	struct cm_id *id, *stale = NULL;
	struct cm_victim victims[CM_VICTIMS_MAX] = {};
	int ret;

	/* This thread has no cgroup; the flag lets ib_cm_id_charge() pick one later. */
	id = cm_id_create(dev, NULL, NULL, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(id)) {
		cm_dropped(CM_DROP_NO_RESOURCES);
		cm_event_free(ev);
		return true;
	}

	spin_lock_irq(&id->lock);
	/* Device removal may have disabled the id already. */
	ret = id->disabled ? -ENODEV :
			     cm_remote_insert(id, &ev->msg, ev->msg.qpn, &stale);
	if (!ret)
		ev->listener = cm_listen_find(dev, &ev->msg);
	if (ev->listener && cm_admit(id, ev, victims)) {
		cm_init_passive(id, ev);
		cm_settings_inherit(id, ev->listener);
		id->creator = ev->listener->creator;
		id->owner = ev->listener->owner;
		cm_step_event(id, sidr ? CM_RX_SIDR_REQ : CM_RX_REQ, ev);
		spin_unlock_irq(&id->lock);
		cm_evict(victims);
		return true;
	}
	spin_unlock_irq(&id->lock);
	cm_id_finish(id, CM_ABANDON);

	if (stale && !cm_reject_stale(ev, stale, cm_request_receive))
		return false;
	if (ret && !stale)
		cm_dropped(CM_DROP_UNEXPECTED);
	if (!ret && !ev->listener)
		cm_reject_no_listener(ev);
	cm_event_free(ev);
	return true;
}

void cm_request_receive(struct cm_event *ev)
{
	if (cm_request_duplicate(ev) || (ev->msg.kind == CM_REQ && cm_p2p_receive(ev)))
		return;
	while (!cm_request_new_id(ev))
		;
}
