// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making, moving and closing an application's ids. */
#include <linux/file.h>

#include "ucma.h"

/* Ids whose device is going, and the number of removals that are adding to them. */
static LLIST_HEAD(ucma_orphans);
static atomic_t ucma_evictions;

/* After this, the id gets no more events and holds no device or port. */
void ucma_ctx_close(struct ucm_ctx *ucm)
{
	struct ucma_ctx *ctx = to_ucma_ctx(ucm);

	lockdep_assert_held(&ucm->mutex);

	if (ctx->cm_id)
		rdma_destroy_id(ctx->cm_id);
	ctx->cm_id = NULL;
}

static void ucma_close_work(struct work_struct *work)
{
	struct ucm_ctx *ctx = &container_of(work, struct ucma_ctx, close)->ucm;

	mutex_lock(&ctx->mutex);
	ucma_ctx_close(ctx);
	ucm_ctx_unlock(ctx);
	cond_resched();
}

void ucma_ctx_init(struct ucm_ctx *ucm)
{
	INIT_LIST_HEAD(&to_ucma_ctx(ucm)->groups);
}

/*
 * Release devices on the applications' behalf. Each id has its own work item,
 * because closing one on iWARP can wait for its peer, which may be further down
 * the list.
 */
static void ucma_orphans_close(void)
{
	struct llist_node *orphans = llist_reverse_order(llist_del_all(&ucma_orphans));
	struct ucma_ctx *ctx, *next;

	llist_for_each_entry_safe(ctx, next, orphans, orphan) {
		INIT_WORK(&ctx->close, ucma_close_work);
		queue_work(ucma_wq, &ctx->close);
	}
}

/* The id's device is going. Only DESTROY_ID works on it from now on. */
void ucma_ctx_orphan(struct ucma_ctx *ctx)
{
	WRITE_ONCE(ctx->ucm.removed, true);
	kref_get(&ctx->ucm.kref);
	llist_add(&ctx->orphan, &ucma_orphans);

	/* We do not hear of a removal that began before we were loaded. */
	if (!atomic_read(&ucma_evictions))
		ucma_orphans_close();
}

/* Tell all ids first, so that none hears from its closing peer instead. */
void ucma_evict(struct ib_device *device, void *data)
{
	atomic_inc(&ucma_evictions);
	rdma_cm_evict_users(device);
	atomic_dec(&ucma_evictions);
	ucma_orphans_close();
}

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
	ret = ucm_file_room(call->file, (struct ucm_load) { .ids = 1 });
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
	return ucm_ctx_announce(call, ctx, cmd->response);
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
	int ret;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	ret = can_reply ? ucm_move_room(ctx, call->file) : -EFAULT;
	if (!ret)
		ret = ucm_reply_number(call, cmd->response, ucm_events_move(ctx, call->file));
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
	if (from->f_op == &ucma_fops)
		ret = ucma_migrate_from(call, from->private_data);
	fput(from);
	return ret;
}
