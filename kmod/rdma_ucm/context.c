// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, destroying and migrating an application's ids. */
#include <linux/file.h>

#include "ucma.h"

static int ucma_qp_type(const struct rdma_ucm_create_id *cmd)
{
	if (cmd->ps == RDMA_PS_IB)
		return cmd->qp_type;
	if (cmd->ps == RDMA_PS_TCP)
		return IB_QPT_RC;
	return cmd->ps == RDMA_PS_UDP || cmd->ps == RDMA_PS_IPOIB ? IB_QPT_UD : -EINVAL;
}

int ucma_create_id(struct ucm_call *call)
{
	const struct rdma_ucm_create_id *cmd = call->in;
	int qp_type = ucma_qp_type(cmd);
	struct rdma_cm_id *cm_id;
	struct ucm_ctx *ctx;
	int ret;

	if (qp_type < 0)
		return qp_type;
	ret = ucm_file_check_limit(call->file, (struct ucm_usage) { .ids = 1 });
	if (ret)
		return ret;

	ctx = ucm_ctx_create();
	if (!ctx)
		return -ENOMEM;

	cm_id = rdma_create_user_id(ucma_event_handler, to_ucma_ctx(ctx), cmd->ps, qp_type);
	if (IS_ERR(cm_id)) {
		ucm_ctx_discard(ctx);
		return PTR_ERR(cm_id);
	}
	rdma_cm_report_directly(cm_id);
	to_ucma_ctx(ctx)->cm_id = cm_id;
	to_ucma_ctx(ctx)->uid = cmd->uid;
	return ucm_ctx_publish(call, ctx, cmd->response);
}

int ucma_destroy_id(struct ucm_call *call)
{
	const struct rdma_ucm_destroy_id *cmd = call->in;

	return ucm_ctx_destroy(call, cmd->id, cmd->response);
}

static int ucma_migrate_from(struct ucm_call *call, struct ucm_file *from)
{
	const struct rdma_ucm_migrate_id *cmd = call->in;
	bool can_reply = ucm_can_reply_number(cmd->response);
	struct ucm_ctx *ctx = ucm_ctx_find_live(&ucm_handles, from, cmd->id);
	u32 reported;
	int ret;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	ret = can_reply ? ucm_events_migrate(ctx, call->file, &reported) : -EFAULT;
	if (!ret)
		ret = ucm_reply_number(call, cmd->response, reported);
	ucm_ctx_unlock(ctx);
	return ret;
}

/* Written to the new file, naming the old. Holding both keeps either from closing. */
int ucma_migrate_id(struct ucm_call *call)
{
	const struct rdma_ucm_migrate_id *cmd = call->in;
	struct file *from = fget(cmd->fd);
	int ret = -EINVAL;

	if (!from)
		return -ENOENT;
	if (from->f_op == call->filp->f_op)
		ret = ucma_migrate_from(call, from->private_data);
	fput(from);
	return ret;
}
