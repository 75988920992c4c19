// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Closing an application's ids for it, when their device is removed. */
#include "ucma.h"

struct workqueue_struct *ucma_wq;

/* Ids that are yet to be closed, and the number of removals that are adding to them. */
static LLIST_HEAD(ucma_removed);
static atomic_t ucma_removals;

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

/*
 * Release devices on the applications' behalf. Each id has its own work item,
 * because closing one on iWARP can wait for its peer, which may be further down
 * the list.
 */
static void ucma_close_removed(void)
{
	struct llist_node *removed = llist_reverse_order(llist_del_all(&ucma_removed));
	struct ucma_ctx *ctx, *next;

	llist_for_each_entry_safe(ctx, next, removed, removed_item) {
		INIT_WORK(&ctx->close, ucma_close_work);
		queue_work(ucma_wq, &ctx->close);
	}
}

/* The id's device is going. Only DESTROY_ID works on it from now on. */
void ucma_ctx_mark_removed(struct ucma_ctx *ctx)
{
	WRITE_ONCE(ctx->ucm.removed, true);
	kref_get(&ctx->ucm.kref);
	llist_add(&ctx->removed_item, &ucma_removed);

	/* ucma_device_remove() is not called for a removal that began before we were loaded. */
	if (!atomic_read(&ucma_removals))
		ucma_close_removed();
}

/*
 * Notify all ids before closing any, so that each gets DEVICE_REMOVAL and not a local
 * peer's DREQ. If two removals overlap, an id may get both, as it may on Linux.
 */
void ucma_device_remove(struct ib_device *device, void *data)
{
	atomic_inc(&ucma_removals);
	rdma_cm_evict_users(device);
	atomic_dec(&ucma_removals);
	ucma_close_removed();
}
