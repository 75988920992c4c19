// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An application's ids: their handles, their files, and their end. */
#include <linux/file.h>
#include <linux/slab.h>

#include "ucma.h"

/* Handles are global, since an id can change files. */
DEFINE_XARRAY_ALLOC(ucma_handles);

/* Ids whose device is going, and the number of removals that are adding to them. */
static LLIST_HEAD(ucma_orphans);
static atomic_t ucma_evictions;

static void ucma_ctx_free(struct kref *kref)
{
	struct ucma_ctx *ctx = container_of(kref, struct ucma_ctx, kref);

	mutex_destroy(&ctx->mutex);
	kfree_rcu(ctx, rcu);
	ucma_object_add(UCMA_OBJ_CONTEXT, -1);
}

static void ucma_ctx_put(struct ucma_ctx *ctx)
{
	kref_put(&ctx->kref, ucma_ctx_free);
}

void ucma_ctx_lock(struct ucma_ctx *ctx)
{
	kref_get(&ctx->kref);
	mutex_lock(&ctx->mutex);
}

void ucma_ctx_unlock(struct ucma_ctx *ctx)
{
	mutex_unlock(&ctx->mutex);
	ucma_ctx_put(ctx);
}

/* After this, the id gets no more events and holds no device or port. */
static void ucma_ctx_close(struct ucma_ctx *ctx)
{
	lockdep_assert_held(&ctx->mutex);

	if (ctx->cm_id)
		rdma_destroy_id(ctx->cm_id);
	ctx->cm_id = NULL;
}

static void ucma_close_work(struct work_struct *work)
{
	struct ucma_ctx *ctx = container_of(work, struct ucma_ctx, close);

	mutex_lock(&ctx->mutex);
	ucma_ctx_close(ctx);
	ucma_ctx_unlock(ctx);
	cond_resched();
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

	llist_for_each_entry_safe(ctx, next, orphans, orphan)
		queue_work(ucma_wq, &ctx->close);
}

/* The id's device is going. Only DESTROY_ID works on it from now on. */
void ucma_ctx_orphan(struct ucma_ctx *ctx)
{
	WRITE_ONCE(ctx->removed, true);
	kref_get(&ctx->kref);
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

/* The new context has a handle, but no command can reach it yet. */
struct ucma_ctx *ucma_ctx_create(void)
{
	struct ucma_ctx *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL);

	if (!ctx)
		return NULL;

	kref_init(&ctx->kref);
	mutex_init(&ctx->mutex);
	spin_lock_init(&ctx->lock);
	INIT_WORK(&ctx->close, ucma_close_work);
	INIT_LIST_HEAD(&ctx->groups);
	INIT_LIST_HEAD(&ctx->events);
	if (xa_alloc(&ucma_handles, &ctx->handle, ctx, xa_limit_31b, GFP_KERNEL)) {
		kfree(ctx);
		return NULL;
	}
	ucma_object_add(UCMA_OBJ_CONTEXT, 1);
	return ctx;
}

void ucma_ctx_publish(struct ucma_ctx *ctx, struct ucma_file *file)
{
	lockdep_assert_held(&file->lock);

	list_add_tail(&ctx->file_item, &file->contexts);
	/* Pairs with ucma_ctx_owner(). */
	smp_store_release(&ctx->file, file);
}

static int ucma_ctx_owner(struct ucma_ctx *ctx, struct ucma_file *file)
{
	/* Pairs with ucma_ctx_publish(). */
	struct ucma_file *owner = smp_load_acquire(&ctx->file);

	if (!owner)
		return -ENOENT;
	return owner == file ? 0 : -EINVAL;
}

/* Returns the id that @table has for @handle, locked, if it belongs to @file. */
struct ucma_ctx *ucma_ctx_find(struct xarray *table, struct ucma_file *file, u32 handle)
{
	struct ucma_ctx *ctx;
	int ret;

	/* Ask before locking too, so that one file cannot hold up another's ids. */
	rcu_read_lock();
	ctx = xa_load(table, handle);
	ret = ctx ? ucma_ctx_owner(ctx, file) : -ENOENT;
	if (!ret && !kref_get_unless_zero(&ctx->kref))
		ret = -ENOENT;
	rcu_read_unlock();
	if (ret)
		return ERR_PTR(ret);

	mutex_lock(&ctx->mutex);
	ret = xa_load(table, handle) == ctx ? ucma_ctx_owner(ctx, file) : -ENOENT;
	if (!ret)
		return ctx;
	ucma_ctx_unlock(ctx);
	return ERR_PTR(ret);
}

/* The same, for commands that need the id to work. */
struct ucma_ctx *ucma_ctx_find_live(struct xarray *table, struct ucma_file *file,
				    u32 handle)
{
	struct ucma_ctx *ctx = ucma_ctx_find(table, file, handle);

	if (IS_ERR(ctx) || !READ_ONCE(ctx->removed))
		return ctx;
	ucma_ctx_unlock(ctx);
	return ERR_PTR(-ENXIO);
}

/* Destroy a locked context, and unlock it. Returns how many of its events were read. */
static u32 ucma_ctx_destroy(struct ucma_ctx *ctx)
{
	u32 reported = 0;

	ucma_ctx_close(ctx);
	if (ctx->file)
		reported = ucma_events_move(ctx, NULL);
	ucma_groups_free(ctx);
	xa_erase(&ucma_handles, ctx->handle);
	mutex_unlock(&ctx->mutex);

	/* This destroys a listener's unread requests, so it takes their mutexes. */
	ucma_events_free(ctx);

	/* The reference of the lock, and that of the table. */
	ucma_ctx_put(ctx);
	ucma_ctx_put(ctx);
	return reported;
}

/* Destroy a context that no command can reach. */
void ucma_ctx_discard(struct ucma_ctx *ctx)
{
	ucma_ctx_lock(ctx);
	ucma_ctx_destroy(ctx);
}

/* The file is being released, so there are no commands and no readers. */
void ucma_file_empty(struct ucma_file *file)
{
	while (!list_empty(&file->contexts)) {
		ucma_ctx_discard(list_first_entry(&file->contexts, struct ucma_ctx, file_item));
		cond_resched();
	}
}

static int ucma_qp_type(const struct rdma_ucm_create_id *cmd)
{
	if (cmd->ps == RDMA_PS_IB)
		return cmd->qp_type;
	if (cmd->ps == RDMA_PS_TCP)
		return IB_QPT_RC;
	return cmd->ps == RDMA_PS_UDP || cmd->ps == RDMA_PS_IPOIB ? IB_QPT_UD : -EINVAL;
}

int ucma_create_id(struct ucma_call *call)
{
	const struct rdma_ucm_create_id *cmd = &call->in.create;
	int qp_type = ucma_qp_type(cmd);
	struct rdma_cm_id *cm_id;
	struct ucma_ctx *ctx;
	int ret;

	if (qp_type < 0)
		return qp_type;

	ctx = ucma_ctx_create();
	if (!ctx)
		return -ENOMEM;
	ctx->uid = cmd->uid;

	cm_id = rdma_create_user_id(ucma_event_handler, ctx, cmd->ps, qp_type);
	ret = PTR_ERR_OR_ZERO(cm_id);
	if (!ret) {
		ctx->cm_id = cm_id;
		call->out.number = ctx->handle;
		ret = ucma_copy_out(call, cmd->response, sizeof(u32));
	}
	if (ret) {
		ucma_ctx_discard(ctx);
		return ret;
	}

	spin_lock(&call->file->lock);
	ucma_ctx_publish(ctx, call->file);
	spin_unlock(&call->file->lock);
	return 0;
}

/* librdmacm waits until it has seen this many acknowledged, so it has to be exact. */
int ucma_destroy_id(struct ucma_call *call)
{
	const struct rdma_ucm_destroy_id *cmd = &call->in.destroy;
	bool can_reply = ucma_can_reply(cmd->response, sizeof(u32));
	struct ucma_ctx *ctx = ucma_ctx_find(&ucma_handles, call->file, cmd->id);

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (!can_reply) {
		ucma_ctx_unlock(ctx);
		return -EFAULT;
	}

	call->out.number = ucma_ctx_destroy(ctx);
	return ucma_reply(call, cmd->response, sizeof(u32));
}

static int ucma_migrate_from(struct ucma_call *call, struct ucma_file *from)
{
	const struct rdma_ucm_migrate_id *cmd = &call->in.migrate;
	bool can_reply = ucma_can_reply(cmd->response, sizeof(u32));
	struct ucma_ctx *ctx = ucma_ctx_find_live(&ucma_handles, from, cmd->id);

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (can_reply)
		call->out.number = ucma_events_move(ctx, call->file);
	ucma_ctx_unlock(ctx);
	return can_reply ? ucma_reply(call, cmd->response, sizeof(u32)) : -EFAULT;
}

/* Written to the new file, naming the old. Holding both keeps either from closing. */
int ucma_migrate_id(struct ucma_call *call)
{
	struct file *from = fget(call->in.migrate.fd);
	int ret = -EINVAL;

	if (!from)
		return -ENOENT;
	if (from->f_op == &ucma_fops)
		ret = ucma_migrate_from(call, from->private_data);
	fput(from);
	return ret;
}
