// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The commands that send a message. Each has two halves: one copies in what the
 * command points to with no lock held, and the other runs on the id. Programs
 * pass values that are too wide for their fields, such as 20 retries, and rely on
 * their being cut. A time is capped instead, since cutting could make it nothing.
 */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "iucm.h"

#define IUCM_QPN_MASK GENMASK(23, 0)
#define IUCM_QP_RETRIES_MASK GENMASK(2, 0)
#define IUCM_FAILOVER_MASK GENMASK(1, 0)
#define IUCM_TIME_MAX 31

/**
 * struct iucm_pointers - where a command says that its payload is
 * @data: the private data
 * @data_len: its length
 * @info: the additional information
 * @info_len: its length
 * @paths: the paths
 * @path_count: how many of those have to be there
 */
struct iucm_pointers {
	u64 data;
	u8 data_len;
	u64 info;
	u8 info_len;
	u64 paths[2];
	int path_count;
};

static struct iucm_payload *iucm_fetch(const struct iucm_pointers *from)
{
	struct iucm_payload *payload;
	int i, ret = 0;

	if (from->data_len > IUCM_DATA_MAX || from->info_len > IUCM_INFO_MAX)
		return ERR_PTR(-EINVAL);
	payload = fallible_alloc(kzalloc(sizeof(*payload), GFP_KERNEL));
	if (!payload)
		return ERR_PTR(-ENOMEM);

	if (fallible_copy(copy_from_user(payload->data, u64_to_user_ptr(from->data),
					 from->data_len)) ||
	    copy_from_user(payload->info, u64_to_user_ptr(from->info), from->info_len))
		ret = -EFAULT;
	for (i = 0; i < from->path_count; i++)
		ret = ret ?: iucm_path_fetch(&payload->paths[i], from->paths[i]);
	if (!ret)
		return payload;
	kfree(payload);
	return ERR_PTR(ret);
}

#define IUCM_FETCH(...) iucm_fetch(&(struct iucm_pointers) { __VA_ARGS__ })

void *iucm_fetch_req(struct ucm_call *call)
{
	const struct ib_ucm_req *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->len,
			  .paths = { cmd->primary_path, cmd->alternate_path },
			  .path_count = cmd->alternate_path ? 2 : 1);
}

static u8 iucm_time(u8 exponent)
{
	return min_t(u8, exponent, IUCM_TIME_MAX);
}

int iucm_send_req(struct ucm_call *call)
{
	struct iucm_ctx *ctx = to_iucm_ctx(call->ctx);
	struct iucm_payload *payload = call->extra;
	const struct ib_ucm_req *cmd = call->in;
	struct ib_cm_req_param req = {
		.service_id = cmd->sid,
		.primary_path = &payload->paths[0],
		.alternate_path = cmd->alternate_path ? &payload->paths[1] : NULL,
		.private_data = payload->data,
		.private_data_len = cmd->len,
		.qp_type = cmd->qp_type,
		.qp_num = cmd->qpn & IUCM_QPN_MASK,
		.srq = !!cmd->srq,
		.starting_psn = cmd->psn,
		.responder_resources = cmd->responder_resources,
		.initiator_depth = cmd->initiator_depth,
		.flow_control = !!cmd->flow_control,
		.retry_count = cmd->retry_count & IUCM_QP_RETRIES_MASK,
		.rnr_retry_count = cmd->rnr_retry_count & IUCM_QP_RETRIES_MASK,
		.local_cm_response_timeout = iucm_time(cmd->local_cm_response_timeout),
		.remote_cm_response_timeout = iucm_time(cmd->remote_cm_response_timeout),
		.max_cm_retries = cmd->max_cm_retries,
	};
	int ret;

	if (cmd->qp_type > IB_QPT_XRC_INI || !req.primary_path->mtu ||
	    cmd->len > IB_CM_REQ_PRIVATE_DATA_SIZE)
		return -EINVAL;
	if (!iucm_may_use(cmd->sid, IUCM_EXACT))
		return -EPERM;

	req.ppath_sgid_attr = iucm_path_resolve(ctx->dev, req.primary_path);
	if (IS_ERR(req.ppath_sgid_attr))
		return PTR_ERR(req.ppath_sgid_attr);

	if (req.alternate_path && sa_path_is_roce(req.primary_path))
		ret = -EINVAL;
	else if (cmd->peer_to_peer)
		ret = ib_send_cm_peer_req(ctx->cm_id, &req);
	else
		ret = ib_send_cm_req(ctx->cm_id, &req);
	rdma_put_gid_attr(req.ppath_sgid_attr);
	return ret;
}

void *iucm_fetch_rep(struct ucm_call *call)
{
	const struct ib_ucm_rep *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->len);
}

/* The ACK delay is the device's own, whatever the application says. */
int iucm_send_rep(struct ucm_call *call)
{
	struct iucm_ctx *ctx = to_iucm_ctx(call->ctx);
	struct iucm_payload *payload = call->extra;
	const struct ib_ucm_rep *cmd = call->in;
	struct ib_cm_rep_param rep = {
		.private_data = payload->data,
		.private_data_len = cmd->len,
		.qp_num = cmd->qpn & IUCM_QPN_MASK,
		.srq = !!cmd->srq,
		.starting_psn = cmd->psn,
		.responder_resources = cmd->responder_resources,
		.initiator_depth = cmd->initiator_depth,
		.flow_control = !!cmd->flow_control,
		.rnr_retry_count = cmd->rnr_retry_count & IUCM_QP_RETRIES_MASK,
		.failover_accepted = cmd->failover_accepted & IUCM_FAILOVER_MASK,
	};
	int ret;

	/* The lock keeps the RTU's event back until the id has its uid. */
	spin_lock(&ctx->ucm.lock);
	ret = ib_send_cm_rep(ctx->cm_id, &rep);
	if (!ret)
		ctx->uid = cmd->uid;
	spin_unlock(&ctx->ucm.lock);
	return ret;
}

void *iucm_fetch_data(struct ucm_call *call)
{
	const struct ib_ucm_private_data *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->len);
}

static int iucm_send_data(struct ucm_call *call,
			  int (*send)(struct ib_cm_id *cm_id, const void *data, u8 len))
{
	const struct ib_ucm_private_data *cmd = call->in;
	struct iucm_payload *payload = call->extra;

	return send(iucm_id(call), payload->data, cmd->len);
}

int iucm_send_rtu(struct ucm_call *call)
{
	return iucm_send_data(call, ib_send_cm_rtu);
}

int iucm_send_dreq(struct ucm_call *call)
{
	return iucm_send_data(call, ib_send_cm_dreq);
}

int iucm_send_drep(struct ucm_call *call)
{
	return iucm_send_data(call, ib_send_cm_drep);
}

void *iucm_fetch_info(struct ucm_call *call)
{
	const struct ib_ucm_info *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->data_len, cmd->info, cmd->info_len);
}

int iucm_send_rej(struct ucm_call *call)
{
	struct iucm_payload *payload = call->extra;
	const struct ib_ucm_info *cmd = call->in;

	return ib_send_cm_rej(iucm_id(call), (u16)cmd->status, payload->info, cmd->info_len,
			      payload->data, cmd->data_len);
}

int iucm_send_apr(struct ucm_call *call)
{
	struct iucm_payload *payload = call->extra;
	const struct ib_ucm_info *cmd = call->in;

	return ib_send_cm_apr(iucm_id(call), (u8)cmd->status, payload->info, cmd->info_len,
			      payload->data, cmd->data_len);
}

void *iucm_fetch_mra(struct ucm_call *call)
{
	const struct ib_ucm_mra *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->len);
}

int iucm_send_mra(struct ucm_call *call)
{
	struct iucm_payload *payload = call->extra;
	const struct ib_ucm_mra *cmd = call->in;
	u8 delay = cmd->timeout & IB_CM_MRA_FLAG_DELAY;

	return ib_send_cm_mra(iucm_id(call), delay | iucm_time(cmd->timeout & ~delay),
			      payload->data, cmd->len);
}

void *iucm_fetch_lap(struct ucm_call *call)
{
	const struct ib_ucm_lap *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->len, .paths = { cmd->path }, .path_count = 1);
}

int iucm_send_lap(struct ucm_call *call)
{
	struct iucm_payload *payload = call->extra;
	const struct ib_ucm_lap *cmd = call->in;

	return ib_send_cm_lap(iucm_id(call), payload->paths, payload->data, cmd->len);
}

void *iucm_fetch_sidr_req(struct ucm_call *call)
{
	const struct ib_ucm_sidr_req *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->len, .paths = { cmd->path }, .path_count = 1);
}

int iucm_send_sidr_req(struct ucm_call *call)
{
	struct iucm_ctx *ctx = to_iucm_ctx(call->ctx);
	const struct ib_ucm_sidr_req *cmd = call->in;
	struct iucm_payload *payload = call->extra;
	struct ib_cm_sidr_req_param req = {
		.service_id = cmd->sid,
		.path = payload->paths,
		.private_data = payload->data,
		.private_data_len = cmd->len,
		.timeout_ms = cmd->timeout,
		.max_cm_retries = cmd->max_cm_retries,
	};
	int ret;

	if (!cmd->timeout || cmd->timeout > INT_MAX)
		return -EINVAL;
	if (!iucm_may_use(cmd->sid, IUCM_EXACT))
		return -EPERM;

	req.sgid_attr = iucm_path_resolve(ctx->dev, req.path);
	if (IS_ERR(req.sgid_attr))
		return PTR_ERR(req.sgid_attr);
	ret = ib_send_cm_sidr_req(ctx->cm_id, &req);
	rdma_put_gid_attr(req.sgid_attr);
	return ret;
}

void *iucm_fetch_sidr_rep(struct ucm_call *call)
{
	const struct ib_ucm_sidr_rep *cmd = call->in;

	return IUCM_FETCH(cmd->data, cmd->data_len, cmd->info, cmd->info_len);
}

int iucm_send_sidr_rep(struct ucm_call *call)
{
	const struct ib_ucm_sidr_rep *cmd = call->in;
	struct iucm_payload *payload = call->extra;
	struct ib_cm_sidr_rep_param rep = {
		.status = (u8)cmd->status,
		.qp_num = cmd->qpn & IUCM_QPN_MASK,
		.qkey = cmd->qkey,
		.private_data = payload->data,
		.private_data_len = cmd->data_len,
		.info = payload->info,
		.info_length = cmd->info_len,
	};

	return ib_send_cm_sidr_rep(iucm_id(call), &rep);
}
