// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The test consumer's side of rdma_cm: handlers and calls. */

#include <linux/nsproxy.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include <hawser/rdma_cm.h>

#include "consumer.h"

/* NULL on the stock modules before Linux 7.0. */
#pragma weak rdma_restrict_node_type

#define CONSUMER_RESOLVE_MS	30000
#define CONSUMER_FULL_MEMBER	1

static void consumer_rdma_describe(const struct rdma_cm_id *rdma,
				   const struct rdma_cm_event *from, struct consumer_event *event)
{
	const void *data;
	size_t len;

	event->type = from->event;
	event->status = from->status;
	if (rdma->device)
		strscpy(event->device, dev_name(&rdma->device->dev), sizeof(event->device));

	if (rdma->qp_type == IB_QPT_UD) {
		event->qp_num = from->param.ud.qp_num;
		event->qkey = from->param.ud.qkey;
		data = from->param.ud.private_data;
		len = from->param.ud.private_data_len;
	} else {
		event->qp_num = from->param.conn.qp_num;
		data = from->param.conn.private_data;
		len = from->param.conn.private_data_len;
	}
	if (data)
		memcpy(event->data, data, min(len, sizeof(event->data)));
}

static int consumer_rdma_event(struct rdma_cm_id *rdma, struct rdma_cm_event *from, u32 handler)
{
	struct consumer_id *id = rdma->context, *listener = NULL;
	struct consumer_event event = { .handler = handler, .context = id->handle };

	consumer_rdma_describe(rdma, from, &event);
	if (from->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		listener = id;
		id = consumer_child(listener, NULL, rdma);
		if (!id)
			return -ECONNREFUSED;
		rdma->context = id;
	}
	return consumer_callback(id, listener, &event);
}

static int consumer_rdma_handler0(struct rdma_cm_id *rdma, struct rdma_cm_event *event)
{
	return consumer_rdma_event(rdma, event, 0);
}

static int consumer_rdma_handler1(struct rdma_cm_id *rdma, struct rdma_cm_event *event)
{
	return consumer_rdma_event(rdma, event, 1);
}

int consumer_rdma_create(const struct consumer_request *req)
{
	bool datagram = req->call->flags & CONSUMER_DATAGRAM;
	struct consumer_id *id = consumer_id_alloc();
	int ret;

	if (!id)
		return -ENOMEM;

	id->rdma = rdma_create_id(current->nsproxy->net_ns,
				  req->call->handler ? consumer_rdma_handler1 :
						       consumer_rdma_handler0,
				  id, datagram ? RDMA_PS_UDP : RDMA_PS_TCP,
				  datagram ? IB_QPT_UD : IB_QPT_RC);
	ret = PTR_ERR_OR_ZERO(id->rdma);
	if (ret)
		goto free;

	spin_lock_irq(&consumer_lock);
	ret = consumer_id_publish(id);
	spin_unlock_irq(&consumer_lock);
	if (ret)
		goto destroy;
	req->reply->id = id->handle;
	return 0;

destroy:
	rdma_destroy_id(id->rdma);
free:
	kfree(id);
	return ret;
}

static int consumer_rdma_query(struct consumer_id *id, struct consumer_reply *reply)
{
	const struct rdma_route *route = &id->rdma->route;
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr = {};
	int ret;

	lockdep_assert_held(&id->qp_lock);

	memcpy(reply->addr, &route->addr.src_addr, sizeof(reply->addr));
	if (id->rdma->device)
		strscpy(reply->device, dev_name(&id->rdma->device->dev), sizeof(reply->device));
	if (route->path_rec)
		reply->traffic_class = route->path_rec->traffic_class;
	if (!id->pd)
		return 0;

	ret = ib_query_qp(id->rdma->qp, &attr, IB_QP_STATE, &init_attr);
	reply->state = attr.qp_state;
	reply->qp_num = id->rdma->qp->qp_num;
	return ret;
}

static int consumer_rdma_qp_call(const struct consumer_request *req)
{
	struct consumer_id *id = req->id;
	int ret;

	mutex_lock(&id->qp_lock);
	if (req->call->op == CONSUMER_RDMA_CREATE_QP)
		ret = consumer_rdma_create_qp(id);
	else if (req->call->op == CONSUMER_RDMA_POST_RECV)
		ret = consumer_rdma_post_recv(id);
	else
		ret = consumer_rdma_query(id, req->reply);
	mutex_unlock(&id->qp_lock);
	return ret;
}

static int consumer_rdma_qp_attr(const struct consumer_request *req)
{
	struct ib_qp_attr attr = { .qp_state = req->call->value };
	int mask = 0, ret;

	ret = rdma_init_qp_attr(req->id->rdma, &attr, &mask);
	if (mask & IB_QP_TIMEOUT)
		req->reply->ack_timeout = attr.timeout;
	if (mask & IB_QP_MIN_RNR_TIMER)
		req->reply->rnr_timer = attr.min_rnr_timer;
	return ret;
}

/* The calls that need the handler lock, which a callback already has. */
static int consumer_rdma_handshake(const struct consumer_request *req)
{
	const struct consumer_call *call = req->call;
	struct rdma_cm_id *rdma = req->id->rdma;
	struct rdma_conn_param param = {
		.private_data = call->data,
		.private_data_len = call->data_len,
		.qp_num = consumer_call_qp_num(call),
	};
	int ret;

	if (call->op == CONSUMER_RDMA_CONNECT)
		return req->in_handler ? rdma_connect_locked(rdma, &param) :
					 rdma_connect(rdma, &param);

	if (!req->in_handler)
		rdma_lock_handler(rdma);
	ret = rdma_accept(rdma, call->op == CONSUMER_RDMA_ACCEPT ? &param : NULL);
	if (!req->in_handler)
		rdma_unlock_handler(rdma);
	return ret;
}

int consumer_rdma_call(const struct consumer_request *req)
{
	const struct consumer_call *call = req->call;
	struct rdma_cm_id *rdma = req->id->rdma;
	struct sockaddr_storage storage = {};
	struct sockaddr *addr = (struct sockaddr *)&storage;
	unsigned long flags;
	int ret;

	memcpy(&storage, call->addr, sizeof(call->addr));

	switch (call->op) {
	case CONSUMER_QUERY:
	case CONSUMER_RDMA_CREATE_QP:
	case CONSUMER_RDMA_POST_RECV:
		return consumer_rdma_qp_call(req);
	case CONSUMER_NOTIFY:
		local_irq_save(flags);
		ret = rdma_notify(rdma, IB_EVENT_COMM_EST);
		WARN_ONCE(!irqs_disabled(), "rdma_notify() turned interrupts on\n");
		local_irq_restore(flags);
		return ret;
	case CONSUMER_RDMA_BIND:
		return rdma_bind_addr(rdma, addr);
	case CONSUMER_RDMA_LISTEN:
		return rdma_listen(rdma, call->value);
	case CONSUMER_RDMA_RESOLVE_ADDR:
		return rdma_resolve_addr(rdma, NULL, addr, CONSUMER_RESOLVE_MS);
	case CONSUMER_RDMA_RESOLVE_ROUTE:
		return rdma_resolve_route(rdma, CONSUMER_RESOLVE_MS);
	case CONSUMER_RDMA_CONNECT:
	case CONSUMER_RDMA_ACCEPT:
	case CONSUMER_RDMA_ESTABLISH:
		return consumer_rdma_handshake(req);
	case CONSUMER_RDMA_REJECT:
		return rdma_reject(rdma, call->data, call->data_len, IB_CM_REJ_CONSUMER_DEFINED);
	case CONSUMER_RDMA_DISCONNECT:
		return rdma_disconnect(rdma);
	case CONSUMER_RDMA_JOIN:
		return rdma_join_multicast(rdma, addr, CONSUMER_FULL_MEMBER, NULL);
	case CONSUMER_RDMA_LEAVE:
		rdma_leave_multicast(rdma, addr);
		return 0;
	case CONSUMER_RDMA_SET_AFONLY:
		return rdma_set_afonly(rdma, call->value);
	case CONSUMER_RDMA_SET_TOS:
		rdma_set_service_type(rdma, call->value);
		return 0;
	case CONSUMER_RDMA_SET_ACK_TIMEOUT:
		return rdma_set_ack_timeout(rdma, call->value);
	case CONSUMER_RDMA_SET_RNR_TIMER:
		return rdma_set_min_rnr_timer(rdma, call->value);
	case CONSUMER_RDMA_RESTRICT:
		return rdma_restrict_node_type ? rdma_restrict_node_type(rdma, call->value) :
						 -EOPNOTSUPP;
	case CONSUMER_RDMA_QP_ATTR:
		return consumer_rdma_qp_attr(req);
	default:
		return -ENOTTY;
	}
}
