// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that bind, resolve, listen, connect and disconnect. */
#include <rdma/ib_cm.h>

#include "ucma.h"

#define UCMA_QPN_MASK GENMASK(23, 0)

unsigned int ucma_max_backlog = 1024;

/* The older commands have room for an IP address; the newer ones state a size. */
bool ucma_bind_ip_valid(struct ucm_call *call)
{
	struct rdma_ucm_bind_ip *cmd = call->in;

	return rdma_addr_size_in6(&cmd->addr);
}

int ucma_bind_ip(struct ucm_call *call)
{
	struct rdma_ucm_bind_ip *cmd = call->in;

	return rdma_bind_addr(ucma_id(call), (struct sockaddr *)&cmd->addr);
}

static bool ucma_has_size(struct __kernel_sockaddr_storage *addr, u16 size)
{
	return size && size == rdma_addr_size_kss(addr);
}

bool ucma_bind_valid(struct ucm_call *call)
{
	struct rdma_ucm_bind *cmd = call->in;

	return !cmd->reserved && ucma_has_size(&cmd->addr, cmd->addr_size);
}

int ucma_bind(struct ucm_call *call)
{
	struct rdma_ucm_bind *cmd = call->in;

	return rdma_bind_addr(ucma_id(call), (struct sockaddr *)&cmd->addr);
}

bool ucma_resolve_ip_valid(struct ucm_call *call)
{
	struct rdma_ucm_resolve_ip *cmd = call->in;

	return rdma_addr_size_in6(&cmd->dst_addr) &&
	       (!cmd->src_addr.sin6_family || rdma_addr_size_in6(&cmd->src_addr));
}

int ucma_resolve_ip(struct ucm_call *call)
{
	struct rdma_ucm_resolve_ip *cmd = call->in;

	return rdma_resolve_addr(ucma_id(call), (struct sockaddr *)&cmd->src_addr,
				 (struct sockaddr *)&cmd->dst_addr, cmd->timeout_ms);
}

bool ucma_resolve_addr_valid(struct ucm_call *call)
{
	struct rdma_ucm_resolve_addr *cmd = call->in;

	return !cmd->reserved && ucma_has_size(&cmd->dst_addr, cmd->dst_size) &&
	       (!cmd->src_size || ucma_has_size(&cmd->src_addr, cmd->src_size));
}

int ucma_resolve_addr(struct ucm_call *call)
{
	struct rdma_ucm_resolve_addr *cmd = call->in;

	return rdma_resolve_addr(ucma_id(call), (struct sockaddr *)&cmd->src_addr,
				 (struct sockaddr *)&cmd->dst_addr, cmd->timeout_ms);
}

int ucma_resolve_route(struct ucm_call *call)
{
	struct rdma_ucm_resolve_route *cmd = call->in;

	return rdma_resolve_route(ucma_id(call), cmd->timeout_ms);
}

int ucma_listen(struct ucm_call *call)
{
	struct rdma_ucm_listen *cmd = call->in;
	unsigned int limit = READ_ONCE(ucma_max_backlog);
	struct ucm_ctx *ctx = call->ctx;
	u32 backlog;
	int ret;

	/* It is listening already, and the limit in force must not change. */
	if (ctx->backlog)
		return -EINVAL;

	/* Requests can arrive before the call returns. */
	backlog = min(cmd->backlog ?: limit, limit);
	ucm_ctx_set_backlog(ctx, backlog);
	ret = rdma_listen(ucma_id(call), backlog);
	if (ret)
		WRITE_ONCE(ctx->backlog, 0);
	return ret;
}

static struct rdma_conn_param ucma_conn_param(struct rdma_cm_id *cm_id,
					      const struct rdma_ucm_conn_param *given)
{
	/* With IP addresses, the port space decides the Q_Key. */
	bool own_qkey = cm_id->route.addr.src_addr.ss_family == AF_IB;

	return (struct rdma_conn_param) {
		.qp_num = given->qp_num & UCMA_QPN_MASK,
		.qkey = own_qkey ? given->qkey : 0,
		.srq = given->srq,
		.private_data = given->private_data,
		.private_data_len = given->private_data_len,
		.responder_resources = given->responder_resources,
		.initiator_depth = given->initiator_depth,
		.flow_control = given->flow_control,
		.retry_count = given->retry_count,
		.rnr_retry_count = given->rnr_retry_count,
	};
}

bool ucma_connect_valid(struct ucm_call *call)
{
	struct rdma_ucm_connect *cmd = call->in;

	return cmd->conn_param.valid;
}

int ucma_connect(struct ucm_call *call)
{
	struct rdma_ucm_connect *cmd = call->in;
	struct rdma_cm_id *cm_id = ucma_id(call);
	struct rdma_conn_param param = ucma_conn_param(cm_id, &cmd->conn_param);

	return rdma_connect_ece(cm_id, &param, &cmd->ece);
}

/* Without parameters, this is the active side accepting a REP. */
int ucma_accept(struct ucm_call *call)
{
	struct rdma_ucm_accept *cmd = call->in;
	struct rdma_cm_id *cm_id = ucma_id(call);
	struct rdma_conn_param param = ucma_conn_param(cm_id, &cmd->conn_param);
	bool passive = cmd->conn_param.valid;
	int ret;

	/* The handler lock keeps ESTABLISHED back until the id has its uid. */
	ret = rdma_accept_ece(cm_id, passive ? &param : NULL, &cmd->ece);
	if (!ret && passive)
		to_ucma_ctx(call->ctx)->uid = cmd->uid;
	return ret;
}

/* The other reasons are for the CM itself to give. */
bool ucma_reject_valid(struct ucm_call *call)
{
	struct rdma_ucm_reject *cmd = call->in;

	return !cmd->reason || cmd->reason == IB_CM_REJ_CONSUMER_DEFINED ||
	       cmd->reason == IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED;
}

int ucma_reject(struct ucm_call *call)
{
	struct rdma_ucm_reject *cmd = call->in;

	return rdma_reject(ucma_id(call), cmd->private_data, cmd->private_data_len,
			   cmd->reason ?: IB_CM_REJ_CONSUMER_DEFINED);
}

int ucma_disconnect(struct ucm_call *call)
{
	return rdma_disconnect(ucma_id(call));
}

int ucma_notify(struct ucm_call *call)
{
	struct rdma_ucm_notify *cmd = call->in;

	return rdma_notify(ucma_id(call), cmd->event);
}
