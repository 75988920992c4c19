// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iWARP, through the kernel's iw_cm. The adapter's TCP stack does the routing. */
#include <rdma/iw_cm.h>

#include "transport.h"

struct cma_iw_incoming {
	struct iw_cm_id *conn;
	struct iw_cm_event *ev;
};

static void cma_iw_describe(const struct iw_cm_event *ev, struct rdma_cm_event *event)
{
	struct rdma_conn_param *param = &event->param.conn;

	event->status = ev->status;
	param->private_data = ev->private_data;
	param->private_data_len = ev->private_data_len;
	if (ev->event != IW_CM_EVENT_CLOSE && !ev->status) {
		param->initiator_depth = ev->ird;
		param->responder_resources = ev->ord;
	}
}

/* Port mapping or the adapter may have chosen other addresses than we asked for. */
static void cma_iw_take_addresses(struct cma_id *id, struct iw_cm_event *ev)
{
	union cma_addr addr;

	cma_addr_copy(&addr, (struct sockaddr *)&ev->local_addr);
	if (addr.sa.sa_family)
		cma_port_set_addr(id, cma_src(id), &addr);
	cma_addr_copy(&addr, (struct sockaddr *)&ev->remote_addr);
	if (addr.sa.sa_family)
		cma_port_set_addr(id, cma_dst(id), &addr);
}

static enum rdma_cm_event_type cma_iw_outcome(int status)
{
	if (!status)
		return RDMA_CM_EVENT_ESTABLISHED;
	if (status == -ECONNREFUSED || status == -ECONNRESET)
		return RDMA_CM_EVENT_REJECTED;
	return status == -ETIMEDOUT ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_CONNECT_ERROR;
}

static int cma_iw_event(struct iw_cm_id *conn, struct iw_cm_event *ev)
{
	struct cma_id *id = conn->context;
	struct rdma_cm_event event = {};

	rdma_lock_handler(&id->pub);
	if (READ_ONCE(id->state) != CMA_CONNECT)
		return cma_conn_event_done(id, 0);

	if (ev->event == IW_CM_EVENT_CONNECT_REPLY) {
		cma_lock(id);
		cma_iw_take_addresses(id, ev);
		cma_unlock(id);
		event.event = cma_iw_outcome(ev->status);
	} else if (ev->event == IW_CM_EVENT_ESTABLISHED) {
		event.event = RDMA_CM_EVENT_ESTABLISHED;
	} else if (ev->event == IW_CM_EVENT_CLOSE) {
		event.event = RDMA_CM_EVENT_DISCONNECTED;
	} else {
		return cma_conn_event_done(id, 0);
	}

	cma_iw_describe(ev, &event);
	return cma_conn_event_done(id, cma_call_conn_handler(id, &event));
}

static int cma_iw_fill(struct cma_id *id, struct cma_id *listener, void *arg)
{
	struct cma_iw_incoming *in = arg;
	u32 port;
	int ret;

	id->pub.ps = RDMA_PS_TCP;
	cma_iw_take_addresses(id, in->ev);
	ret = rdma_translate_ip(&cma_src(id)->sa, cma_link(id));
	if (ret)
		return ret;

	/* A wildcard socket also accepts for other devices, but iw_cm's id is on this one. */
	ret = -ENODEV;
	rdma_for_each_port(listener->pub.device, port)
		if (ret)
			ret = cma_acquire_port_by_src(id, listener->dev, port);
	if (ret)
		return ret;

	id->unanswered = true;
	in->conn->cm_handler = cma_iw_event;
	in->conn->context = id;
	cma_set_conn(id, in->conn);
	return 0;
}

/* The listener is valid here, since destroying its iw_cm id waits for us. */
static int cma_iw_request(struct iw_cm_id *conn, struct iw_cm_event *ev)
{
	struct cma_iw_incoming in = { conn, ev };
	struct rdma_cm_event event = {};

	cma_iw_describe(ev, &event);
	return cma_deliver_request(conn->context, IB_QPT_RC, cma_iw_fill, &in, &event);
}

static struct iw_cm_id *cma_iw_create(struct cma_id *id, iw_cm_handler handler)
{
	struct iw_cm_id *conn = fallible_ptr(iw_create_cm_id(id->pub.device, handler, id));

	if (!IS_ERR(conn)) {
		conn->local_addr = id->pub.route.addr.src_addr;
		conn->tos_set = id->options.tos >= 0;
		conn->tos = conn->tos_set ? id->options.tos : 0;
	}
	return conn;
}

static int cma_iw_keep(struct cma_id *id, struct iw_cm_id *conn, int ret)
{
	if (ret)
		iw_destroy_cm_id(conn);
	else
		cma_set_conn(id, conn);
	return ret;
}

static int cma_iw_listen(struct cma_id *id)
{
	struct iw_cm_id *conn = cma_iw_create(id, cma_iw_request);

	if (IS_ERR(conn))
		return PTR_ERR(conn);
	conn->afonly = id->options.afonly;
	return cma_iw_keep(id, conn, fallible_int(iw_cm_listen(conn, id->backlog)));
}

static struct iw_cm_conn_param cma_iw_conn_param(struct cma_id *id,
						 const struct rdma_conn_param *param)
{
	return (struct iw_cm_conn_param) {
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
		.ord = param->initiator_depth,
		.ird = param->responder_resources,
		.qpn = id->qp_num,
	};
}

static int cma_iw_attr(struct cma_id *id, struct iw_cm_id *conn,
		       struct ib_qp_attr *attr, int *mask)
{
	int ret = 0;

	if (conn) {
		ret = iw_cm_init_qp_attr(conn, attr, mask);
	} else {
		attr->qp_access_flags = 0;
		*mask = IB_QP_STATE | IB_QP_ACCESS_FLAGS;
	}
	attr->port_num = id->pub.port_num;
	*mask |= IB_QP_PORT;
	return ret;
}

static int cma_iw_qp_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	return cma_iw_attr(id, id->conn, attr, mask);
}

static int cma_iw_move_qp(struct cma_id *id, struct iw_cm_id *conn, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask = 0;

	return cma_iw_attr(id, conn, &attr, &mask) ?: ib_modify_qp(cma_qp(id), &attr, mask);
}

/* Take our QP as far as RTR. The driver does the rest once TCP has connected. */
static int cma_iw_prepare_qp(struct cma_id *id, struct iw_cm_id *conn)
{
	if (!cma_qp(id))
		return 0;
	return cma_iw_move_qp(id, conn, IB_QPS_INIT) ?: cma_iw_move_qp(id, conn, IB_QPS_RTR);
}

static int cma_iw_connect(struct cma_id *id, const struct rdma_conn_param *param,
			  const struct rdma_ucm_ece *ece)
{
	struct iw_cm_conn_param iw_param = cma_iw_conn_param(id, param);
	struct iw_cm_id *conn;
	int ret;

	/* A TCP connect can block for minutes, and a removal would wait for each in turn. */
	if (cma_device_closed(id->dev, id))
		return -ENODEV;

	conn = cma_iw_create(id, cma_iw_event);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	conn->remote_addr = id->pub.route.addr.dst_addr;

	ret = cma_iw_prepare_qp(id, conn) ?: iw_cm_connect(conn, &iw_param);
	return cma_iw_keep(id, conn, ret);
}

static int cma_iw_accept(struct cma_id *id, const struct rdma_conn_param *param,
			 const struct rdma_ucm_ece *ece)
{
	struct iw_cm_conn_param iw_param;
	int ret;

	if (!param || !id->unanswered)
		return -EINVAL;

	iw_param = cma_iw_conn_param(id, param);
	ret = cma_iw_prepare_qp(id, id->conn) ?: iw_cm_accept(id->conn, &iw_param);
	if (!ret)
		id->unanswered = false;
	return ret;
}

static int cma_iw_resolve_route(struct cma_id *id, unsigned long timeout_ms)
{
	cma_post(id, CMA_PENDING_ROUTE);
	return 0;
}

static int cma_iw_reject(struct cma_id *id, const void *data, u8 len, u8 reason)
{
	bool unanswered;

	cma_lock(id);
	unanswered = id->unanswered;
	id->unanswered = false;
	cma_unlock(id);
	return unanswered ? iw_cm_reject(id->conn, data, len) : -EINVAL;
}

static int cma_iw_disconnect(struct cma_id *id)
{
	return iw_cm_disconnect(id->conn, 0);
}

static void cma_iw_release(struct cma_id *id)
{
	iw_destroy_cm_id(id->conn);
}

const struct cma_transport cma_transport_iw = {
	.resolve_route = cma_iw_resolve_route,
	.listen = cma_iw_listen,
	.connect = cma_iw_connect,
	.accept = cma_iw_accept,
	.qp_attr = cma_iw_qp_attr,
	.reject = cma_iw_reject,
	.disconnect = cma_iw_disconnect,
	.release = cma_iw_release,
	.reject_msg = iwcm_reject_msg,
	.consumer_reject = -ECONNREFUSED,
	.max_accept_data = U8_MAX,
	.max_datagram_accept_data = U8_MAX,
};
