// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An application's ids, and the commands on them that send nothing. */
#include <linux/moduleparam.h>
#include <rdma/ib_marshall.h>
#include <rdma/rdma_user_cm.h>

#include "iucm.h"

static unsigned int iucm_max_backlog = 1024;

static int iucm_set_backlog(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, INT_MAX);
}

static const struct kernel_param_ops iucm_backlog_ops = {
	.set = iucm_set_backlog,
	.get = param_get_uint,
};

module_param_cb(max_backlog, &iucm_backlog_ops, &iucm_max_backlog, 0644);
MODULE_PARM_DESC(max_backlog, "Unread requests that a new listener may have (default 1024)");

void iucm_ctx_init(struct ucm_ctx *ctx)
{
	INIT_LIST_HEAD(&to_iucm_ctx(ctx)->item);
	to_iucm_ctx(ctx)->service_mask = IUCM_EXACT;
}

/* After this, the id gets no more events and holds no device. */
void iucm_ctx_close(struct ucm_ctx *ucm)
{
	struct iucm_ctx *ctx = to_iucm_ctx(ucm);

	lockdep_assert_held(&ucm->mutex);

	if (ctx->cm_id)
		ib_destroy_cm_id(ctx->cm_id);
	ctx->cm_id = NULL;
	iucm_detach(ctx);
}

/*
 * rdma_cm's service ids are a port space and a port. Whoever can listen on them
 * or send to them directly gets around privileged ports and network namespaces,
 * much as with a raw socket.
 */
bool iucm_may_use(__be64 service_id, __be64 service_mask)
{
	static const u64 spaces[] = { RDMA_PS_IPOIB, RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB };
	u64 space = be64_to_cpu(service_id) >> 16, mask = be64_to_cpu(service_mask) >> 16;
	int i;

	for (i = 0; i < ARRAY_SIZE(spaces); i++)
		if (!((space ^ spaces[i]) & mask))
			return capable(CAP_NET_RAW);
	return true;
}

static int iucm_ctx_open(struct iucm_ctx *ctx, struct iucm_device *dev)
{
	int ret = iucm_attach(ctx, dev);
	struct hawser_owner owner;
	struct ib_cm_id *cm_id;

	lockdep_assert_held(&ctx->ucm.mutex);
	if (ret)
		return ret;

	cm_id = ib_create_cm_id(dev->ib, iucm_event_handler, ctx);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	hawser_owner_set_current(&owner);
	ib_cm_set_label(cm_id, &owner, NULL);
	ctx->cm_id = cm_id;
	return 0;
}

int iucm_create_id(struct ucm_call *call)
{
	const struct ib_ucm_create_id *cmd = call->in;
	int ret = ucm_file_check_limit(call->file, (struct ucm_usage) { .ids = 1 });
	struct ucm_ctx *ctx;

	if (ret)
		return ret;
	ctx = ucm_ctx_create();
	if (!ctx)
		return -ENOMEM;
	to_iucm_ctx(ctx)->uid = cmd->uid;

	ucm_ctx_lock(ctx);
	ret = iucm_ctx_open(to_iucm_ctx(ctx), to_iucm_file(call->file)->dev);
	ucm_ctx_unlock(ctx);
	if (!ret)
		return ucm_ctx_publish(call, ctx, cmd->response);
	ucm_ctx_discard(ctx);
	return ret;
}

int iucm_destroy_id(struct ucm_call *call)
{
	const struct ib_ucm_destroy_id *cmd = call->in;

	return ucm_ctx_destroy(call, cmd->id, cmd->response);
}

int iucm_attr_id(struct ucm_call *call)
{
	const struct ib_ucm_attr_id *cmd = call->in;
	struct ib_ucm_attr_id_resp *resp = ucm_blank_reply(call);
	struct ib_cm_id *cm_id = iucm_id(call);

	resp->local_id = cm_id->local_id;
	resp->remote_id = READ_ONCE(cm_id->remote_id);
	resp->service_id = READ_ONCE(cm_id->service_id);
	resp->service_mask = to_iucm_ctx(call->ctx)->service_mask;
	return ucm_reply(call, cmd->response, sizeof(*resp));
}

int iucm_listen(struct ucm_call *call)
{
	const struct ib_ucm_listen *cmd = call->in;
	struct iucm_ctx *ctx = to_iucm_ctx(call->ctx);
	__be64 mask = cmd->service_mask;
	int ret;

	if (!mask || cmd->service_id == IB_CM_ASSIGN_SERVICE_ID)
		mask = IUCM_EXACT;
	if (!iucm_may_use(cmd->service_id, mask))
		return -EPERM;
	/* It is listening already, and the limit in force must not change. */
	if (ctx->ucm.backlog)
		return -EINVAL;

	/* Requests can arrive before the call returns. */
	ucm_ctx_set_backlog(&ctx->ucm, READ_ONCE(iucm_max_backlog));
	ret = ib_cm_listen_match(ctx->cm_id, cmd->service_id, mask, NULL);
	if (ret)
		WRITE_ONCE(ctx->ucm.backlog, 0);
	else
		ctx->service_mask = mask;
	return ret;
}

int iucm_notify(struct ucm_call *call)
{
	const struct ib_ucm_notify *cmd = call->in;

	return ib_cm_notify(iucm_id(call), cmd->event);
}

int iucm_init_qp_attr(struct ucm_call *call)
{
	const struct ib_ucm_init_qp_attr *cmd = call->in;
	struct ib_qp_attr attr = { .qp_state = cmd->qp_state };
	struct ib_uverbs_qp_attr *resp = ucm_blank_reply(call);
	struct ib_cm_id *cm_id = iucm_id(call);
	int mask, ret;

	ret = ib_cm_init_qp_attr(cm_id, &attr, &mask);
	if (ret)
		return ret;

	ib_copy_qp_attr_to_user(cm_id->device, resp, &attr);
	resp->qp_attr_mask = mask;
	return ucm_reply(call, cmd->response, sizeof(*resp));
}
