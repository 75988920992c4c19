// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An application's ids: their handles, their files, and their end. */
#include <linux/slab.h>

#include "ucm.h"

/* Handles are global, since an id can change files. */
DEFINE_XARRAY_ALLOC(ucm_handles);

static void ucm_ctx_free(struct kref *kref)
{
	struct ucm_ctx *ctx = container_of(kref, struct ucm_ctx, kref);

	kfree(ctx->reserved);
	mem_cgroup_put(ctx->memcg);
	mutex_destroy(&ctx->mutex);
	kfree_rcu(ctx, rcu);
	ucm_object_add(UCM_OBJ_CONTEXT, -1);
}

static void ucm_ctx_put(struct ucm_ctx *ctx)
{
	kref_put(&ctx->kref, ucm_ctx_free);
}

void ucm_ctx_lock(struct ucm_ctx *ctx)
{
	kref_get(&ctx->kref);
	mutex_lock(&ctx->mutex);
}

void ucm_ctx_unlock(struct ucm_ctx *ctx)
{
	mutex_unlock(&ctx->mutex);
	ucm_ctx_put(ctx);
}

/* The new context has a handle, but no command can reach it yet. */
struct ucm_ctx *ucm_ctx_create(void)
{
	struct ucm_ctx *ctx = fallible_alloc(kzalloc(ucm_abi.ctx_size, hawser_gfp()));

	if (!ctx)
		return NULL;

	kref_init(&ctx->kref);
	mutex_init(&ctx->mutex);
	spin_lock_init(&ctx->lock);
	INIT_LIST_HEAD(&ctx->events);
	ctx->usage.ids = 1;
	if (ucm_abi.init)
		ucm_abi.init(ctx);
	if (fallible_int(xa_alloc(&ucm_handles, &ctx->handle, ctx, xa_limit_31b, GFP_KERNEL))) {
		kfree(ctx);
		return NULL;
	}
	ctx->memcg = hawser_memcg_get(hawser_memcg());
	ucm_object_add(UCM_OBJ_CONTEXT, 1);
	return ctx;
}

static int ucm_ctx_owner(struct ucm_ctx *ctx, struct ucm_file *file)
{
	/* Pairs with ucm_events_move(). */
	struct ucm_file *owner = smp_load_acquire(&ctx->file);

	if (!owner)
		return -ENOENT;
	return owner == file ? 0 : -EINVAL;
}

/* Returns the id that @table has for @handle, locked, if it belongs to @file. */
struct ucm_ctx *ucm_ctx_find(struct xarray *table, struct ucm_file *file, u32 handle)
{
	struct ucm_ctx *ctx;
	int ret;

	/* Ask before locking too, so that one file cannot hold up another's ids. */
	rcu_read_lock();
	ctx = xa_load(table, handle);
	ret = ctx ? ucm_ctx_owner(ctx, file) : -ENOENT;
	if (!ret && !kref_get_unless_zero(&ctx->kref))
		ret = -ENOENT;
	rcu_read_unlock();
	if (ret)
		return ERR_PTR(ret);

	mutex_lock(&ctx->mutex);
	/* An id has its own handle for as long as it has a file, but may have left a group. */
	if (table == &ucm_handles || xa_load(table, handle) == ctx)
		ret = ucm_ctx_owner(ctx, file);
	else
		ret = -ENOENT;
	if (!ret)
		return ctx;
	ucm_ctx_unlock(ctx);
	return ERR_PTR(ret);
}

/* The same, for commands that need the id to work. */
struct ucm_ctx *ucm_ctx_find_live(struct xarray *table, struct ucm_file *file, u32 handle)
{
	struct ucm_ctx *ctx = ucm_ctx_find(table, file, handle);

	if (IS_ERR(ctx) || !READ_ONCE(ctx->removed))
		return ctx;
	ucm_ctx_unlock(ctx);
	return ERR_PTR(-ENXIO);
}

/* Free the events of an id that is closed and unpublished. */
static void ucm_events_free(struct ucm_ctx *ctx)
{
	struct ucm_event *ev, *next;

	list_for_each_entry_safe(ev, next, &ctx->events, ctx_item) {
		if (ev->child)
			ucm_ctx_discard(ev->child);
		ucm_event_free(ev);
		cond_resched();
	}
}

/* Destroy a locked context, and unlock it. Returns how many of its events were read. */
static u32 ucm_ctx_end(struct ucm_ctx *ctx)
{
	u32 reported;

	ucm_abi.close(ctx);
	reported = ucm_events_move(ctx, NULL);
	if (ucm_abi.cleanup)
		ucm_abi.cleanup(ctx);
	xa_erase(&ucm_handles, ctx->handle);
	mutex_unlock(&ctx->mutex);

	/* This destroys a listener's unread requests, so it takes their mutexes. */
	ucm_events_free(ctx);

	/* The reference of the lock, and that of the table. */
	ucm_ctx_put(ctx);
	ucm_ctx_put(ctx);
	return reported;
}

/* Destroy a context that no command can reach. */
void ucm_ctx_discard(struct ucm_ctx *ctx)
{
	ucm_ctx_lock(ctx);
	ucm_ctx_end(ctx);
}

/* The end of CREATE_ID: give the application the handle, or else discard the context. */
int ucm_ctx_publish(struct ucm_call *call, struct ucm_ctx *ctx, u64 response)
{
	u32 handle = ctx->handle;
	int ret = ucm_copy_out(response, &handle, sizeof(handle));

	if (ret)
		ucm_ctx_discard(ctx);
	else
		ucm_events_move(ctx, call->file);
	return ret;
}

/* DESTROY_ID. It returns the number of events read, which libraries wait to see acknowledged. */
int ucm_ctx_destroy(struct ucm_call *call, u32 handle, u64 response)
{
	bool can_reply = ucm_can_reply_number(response);
	struct ucm_ctx *ctx = ucm_ctx_find(&ucm_handles, call->file, handle);

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (!can_reply) {
		ucm_ctx_unlock(ctx);
		return -EFAULT;
	}
	return ucm_reply_number(call, response, ucm_ctx_end(ctx));
}
