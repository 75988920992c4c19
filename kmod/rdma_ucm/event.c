// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From rdma_cm's events to the application's. */
#include <rdma/ib_marshall.h>

#include "ucma.h"

static void ucma_describe_conn(const struct rdma_conn_param *from,
			       struct rdma_ucm_conn_param *to)
{
	*to = (struct rdma_ucm_conn_param) {
		.qp_num = from->qp_num,
		.srq = from->srq,
		.responder_resources = from->responder_resources,
		.initiator_depth = from->initiator_depth,
		.flow_control = from->flow_control,
		.retry_count = from->retry_count,
		.rnr_retry_count = from->rnr_retry_count,
		.private_data_len = from->private_data_len,
	};
	if (from->private_data_len)
		memcpy(to->private_data, from->private_data, from->private_data_len);
}

static void ucma_describe_ud(struct ib_device *device, struct rdma_ud_param *from,
			     struct rdma_ucm_ud_param *to)
{
	to->qp_num = from->qp_num;
	to->qkey = from->qkey;
	ib_copy_ah_attr_to_user(device, &to->ah_attr, &from->ah_attr);
	to->private_data_len = from->private_data_len;
	if (from->private_data_len)
		memcpy(to->private_data, from->private_data, from->private_data_len);
}

static void ucma_report(struct ucm_event *ev, struct rdma_cm_id *cm_id,
			struct rdma_cm_event *event)
{
	struct rdma_ucm_event_resp *resp = (void *)ev->report;
	struct ucma_ctx *ctx = to_ucma_ctx(ev->ctx);
	struct ucma_group *group;

	resp->uid = ctx->uid;
	resp->id = (ev->child ?: ev->ctx)->handle;
	if (event->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
	    event->event == RDMA_CM_EVENT_MULTICAST_ERROR) {
		group = (struct ucma_group *)event->param.ud.private_data;
		resp->uid = group->uid;
		resp->id = group->handle;
		ev->counter = &group->reported;
	}

	/* A neighbour or a bond can change any number of times. */
	ev->notice = event->event == RDMA_CM_EVENT_UNREACHABLE ||
		     event->event == RDMA_CM_EVENT_ADDR_CHANGE;
	resp->event = event->event;
	resp->status = event->status;
	resp->ece = event->ece;
	/* For a request too, librdmacm goes by the type of the id that it knows. */
	if (ctx->cm_id->qp_type == IB_QPT_UD)
		ucma_describe_ud(cm_id->device, &event->param.ud, &resp->param.ud);
	else
		ucma_describe_conn(&event->param.conn, &resp->param.conn);
	ucm_event_queue(ev);
}

static int ucma_on_request(struct ucma_ctx *listener, struct rdma_cm_id *cm_id,
			   struct rdma_cm_event *event)
{
	struct ucm_event *ev = ucm_request_create(&listener->ucm);

	if (!ev)
		return -ENOMEM;

	to_ucma_ctx(ev->child)->cm_id = cm_id;
	cm_id->context = to_ucma_ctx(ev->child);
	ucma_report(ev, cm_id, event);
	return 0;
}

int ucma_event_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct ucma_ctx *ctx = cm_id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return ucma_on_request(ctx, cm_id, event);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		ucma_ctx_mark_removed(ctx);

	/* A connection that was not accepted has no uid, and its accept will fail instead. */
	if (ctx->uid)
		ucma_report(ucm_event_create(&ctx->ucm), cm_id, event);
	return 0;
}

static int ucma_deliver(struct ucm_call *call)
{
	const struct rdma_ucm_get_event *cmd = call->in;

	return ucm_copy_out(cmd->response, call->out,
			    min_t(size_t, call->out_size, sizeof(struct rdma_ucm_event_resp)));
}

int ucma_get_event(struct ucm_call *call)
{
	return ucm_event_read(call, ucma_deliver);
}

bool ucma_write_event_valid(struct ucm_call *call)
{
	const struct rdma_ucm_write_cm_event *cmd = call->in;

	return cmd->event == RDMA_CM_EVENT_USER || cmd->event == RDMA_CM_EVENT_INTERNAL;
}

/* An event from the application to itself. The dispatcher has reserved it. */
int ucma_write_event(struct ucm_call *call)
{
	const struct rdma_ucm_write_cm_event *cmd = call->in;
	u64 uid = to_ucma_ctx(call->ctx)->uid;
	struct rdma_ucm_event_resp *resp;
	struct ucm_event *ev;

	if (!uid)
		return -EINVAL;

	ev = ucm_event_create(call->ctx);
	resp = (void *)ev->report;
	*resp = (struct rdma_ucm_event_resp) {
		.uid = uid,
		.id = cmd->id,
		.event = cmd->event,
		.status = cmd->status,
	};
	memcpy(&resp->param, &cmd->param.arg, sizeof(cmd->param.arg));
	ucm_event_queue(ev);
	return 0;
}
