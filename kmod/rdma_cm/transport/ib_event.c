// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* InfiniBand and RoCE: from the events of an ib_cm id to those of its rdma_cm id. */
#include "transport.h"

/* Linux's value, which peers have come to expect: 65 s. */
#define CMA_MRA_TIME 24

/* If the peer resends while the consumer is still deciding, it gets an MRA. */
void cma_ib_prepare_mra(struct ib_cm_id *conn)
{
	ib_send_cm_mra(conn, IB_CM_MRA_FLAG_DELAY | CMA_MRA_TIME, NULL, 0);
}

static void cma_ib_pass_timing(struct cma_id *id, struct ib_cm_id *conn)
{
	int option;

	lockdep_assert_held(&id->lock);

	for (option = 0; option < HAWSER_OPTIONS; option++)
		ib_cm_set_timing(conn, option, id->options.timing[option]);
}

void cma_ib_set_timing(struct cma_id *id)
{
	cma_ib_pass_timing(id, id->conn);
}

int cma_ib_send_rtu(struct cma_id *id)
{
	return cma_qp_connect(id, NULL) ?: ib_send_cm_rtu(id->conn, NULL, 0);
}

static void cma_ib_on_rep(struct cma_id *id, const struct ib_cm_event *ev,
			  struct rdma_cm_event *event)
{
	const struct ib_cm_rep_event_param *rep = &ev->param.rep_rcvd;

	event->ece = rep->ece;
	event->param.conn = (struct rdma_conn_param) {
		.private_data = ev->private_data,
		.private_data_len = IB_CM_REP_PRIVATE_DATA_SIZE,
		.qp_num = rep->remote_qpn,
		.srq = rep->srq,
		.responder_resources = rep->responder_resources,
		.initiator_depth = rep->initiator_depth,
		.flow_control = rep->flow_control,
		.rnr_retry_count = rep->rnr_retry_count,
	};

	cma_ib_prepare_mra(id->conn);
	if (!cma_qp(id)) {
		event->event = RDMA_CM_EVENT_CONNECT_RESPONSE;
		return;
	}

	event->status = cma_ib_send_rtu(id);
	event->event = event->status ? RDMA_CM_EVENT_CONNECT_ERROR :
				       RDMA_CM_EVENT_ESTABLISHED;
	if (event->status) {
		cma_qp_fail(id);
		ib_cm_set_explained(id->conn);
		ib_send_cm_rej(id->conn, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0);
	}
}

static void cma_ib_on_sidr_rep(struct cma_id *id, const struct ib_cm_event *ev,
			       struct rdma_cm_event *event)
{
	const struct ib_cm_sidr_rep_event_param *rep = &ev->param.sidr_rep_rcvd;
	struct rdma_ud_param *ud = &event->param.ud;

	ud->private_data = ev->private_data;
	ud->private_data_len = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE;
	if (rep->status != IB_SIDR_SUCCESS) {
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = rep->status;
		return;
	}

	event->status = cma_qkey_agree(id, rep->qkey) ?:
			ib_init_ah_attr_from_path(id->pub.device, id->pub.port_num,
						  id->pub.route.path_rec, &ud->ah_attr,
						  rep->sgid_attr);
	if (event->status) {
		event->event = RDMA_CM_EVENT_ADDR_ERROR;
		return;
	}
	event->event = RDMA_CM_EVENT_ESTABLISHED;
	ud->qp_num = rep->qpn;
	ud->qkey = rep->qkey;
}

/* Act on an event of ib_cm. Returns true if @event is to be delivered. */
static bool cma_ib_translate(struct cma_id *id, const struct ib_cm_event *ev,
			     struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->lock);

	if (ev->event == IB_CM_TIMEWAIT_EXIT) {
		event->event = RDMA_CM_EVENT_TIMEWAIT_EXIT;
		return id->state == CMA_DISCONNECT;
	}
	if (id->state != CMA_CONNECT)
		return false;

	switch (ev->event) {
	case IB_CM_REP_RECEIVED:
		cma_ib_on_rep(id, ev, event);
		return true;
	case IB_CM_SIDR_REP_RECEIVED:
		cma_ib_on_sidr_rep(id, ev, event);
		return true;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		event->event = RDMA_CM_EVENT_ESTABLISHED;
		return true;
	case IB_CM_REJ_RECEIVED:
		cma_qp_fail(id);
		event->event = RDMA_CM_EVENT_REJECTED;
		event->status = ev->param.rej_rcvd.reason;
		event->param.conn.private_data = ev->private_data;
		event->param.conn.private_data_len = IB_CM_REJ_PRIVATE_DATA_SIZE;
		return true;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = -ETIMEDOUT;
		return true;
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
		cma_set_state(id, CMA_DISCONNECT);
		event->event = RDMA_CM_EVENT_DISCONNECTED;
		event->status = ev->event == IB_CM_DREQ_ERROR ? -ETIMEDOUT : 0;
		return true;
	default:
		return false;
	}
}

int cma_ib_event(struct ib_cm_id *conn, const struct ib_cm_event *ev)
{
	struct cma_id *id = conn->context;
	struct rdma_cm_event event = {};
	int ret = 0;
	bool wanted;

	rdma_lock_handler(&id->pub);
	cma_lock(id);
	wanted = cma_ib_translate(id, ev, &event);
	cma_unlock(id);

	if (wanted)
		ret = cma_call_conn_handler(id, &event);
	if (ev->event == IB_CM_SIDR_REP_RECEIVED)
		rdma_destroy_ah_attr(&event.param.ud.ah_attr);
	return cma_conn_event_done(id, ret);
}

/*
 * cma_ib_event() for a direct id, on the MAD thread. Returns false if either of the id's
 * locks is busy, and ib_cm then calls cma_ib_event() from a worker.
 */
static bool cma_ib_direct_event(struct ib_cm_id *conn, const struct ib_cm_event *ev)
{
	struct cma_id *id = conn->context;
	struct rdma_cm_event event = {};
	bool taken, wanted;

	/* Destroy waits for this callback, so the locks need no reference. */
	if (!mutex_trylock(&id->handler_lock))
		return false;
	taken = mutex_trylock(&id->lock);
	if (taken) {
		wanted = cma_ib_translate(id, ev, &event);
		mutex_unlock(&id->lock);
		WARN_ON_ONCE(wanted && cma_call_conn_handler(id, &event));
	}
	mutex_unlock(&id->handler_lock);
	return taken;
}

/* Give ib_cm's new id the settings, owner and addresses of @id. */
void cma_ib_configure(struct cma_id *id, struct ib_cm_id *conn)
{
	struct hawser_ends ends;

	cma_ends_of(cma_src(id), cma_dst(id), &ends);
	ib_cm_set_label(conn, &id->owner, &ends);
	cma_ib_pass_timing(id, conn);
	/* The event for a SIDR_REP can need an address lookup, which sleeps. */
	if (id->direct && id->pub.qp_type != IB_QPT_UD)
		ib_cm_set_direct_handler(conn, cma_ib_direct_event);
}
