/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* rdma_ucm's private types. Locks and lifetimes are those of ucm.h. */
#ifndef UCMA_H
#define UCMA_H

#include <linux/llist.h>

#include "compat/user_cm.h"
#include "ucm/ucm.h"

#define UCMA_OBJ_GROUP UCM_OBJECTS

/**
 * struct ucma_ctx - an application's rdma_cm id
 * @ucm: the common part
 * @cm_id: NULL once closed; under ucm_ctx.mutex, and constant for its handler
 * @groups: &struct ucma_group that it has joined; under ucm_ctx.mutex
 * @uid: the application's value for its events, under the handler lock. While 0, events
 *	are dropped.
 * @removed_item: in the list of ids whose device has gone, and that await @close
 * @close: then releases the device
 */
struct ucma_ctx {
	struct ucm_ctx ucm;
	struct rdma_cm_id *cm_id;
	struct hlist_head groups;
	u64 uid;
	union {
		struct llist_node removed_item;
		struct work_struct close;
	};
};

/* On a usual 64-bit kernel this comes to 192 bytes. For any more, kmalloc() takes 256. */
static_assert(sizeof(spinlock_t) > 4 ||
	      sizeof(struct ucma_ctx) <= 128 + sizeof(struct mutex) + sizeof(struct work_struct));

/**
 * struct ucma_group - an application's multicast membership
 * @item: in ucma_ctx.groups
 * @handle: the application's name for it; constant
 * @uid: the application's value for its events; constant
 * @reported: the events that were read, under the lock of the id's file
 */
struct ucma_group {
	struct hlist_node item;
	u32 handle;
	u64 uid;
	u32 reported;
};

/* A path for CM messages and data alike, in both directions. */
#define UCMA_PATH_FLAGS (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

static inline struct ucma_ctx *to_ucma_ctx(struct ucm_ctx *ctx)
{
	return container_of(ctx, struct ucma_ctx, ucm);
}

/* The id that a command names. */
static inline struct rdma_cm_id *ucma_id(struct ucm_call *call)
{
	return to_ucma_ctx(call->ctx)->cm_id;
}

/* commands.c */
extern const struct ucm_abi ucma_abi;

/* removal.c */
extern struct workqueue_struct *ucma_wq;
void ucma_ctx_close(struct ucm_ctx *ctx);
void ucma_ctx_mark_removed(struct ucma_ctx *ctx);
void ucma_device_remove(struct ib_device *device, void *data);

/* context.c */
int ucma_create_id(struct ucm_call *call);
int ucma_destroy_id(struct ucm_call *call);
int ucma_migrate_id(struct ucm_call *call);

/* event.c */
int ucma_event_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *event);
int ucma_get_event(struct ucm_call *call);
bool ucma_write_event_valid(struct ucm_call *call);
int ucma_write_event(struct ucm_call *call);

/* connect.c */
extern unsigned int ucma_max_backlog;
bool ucma_bind_ip_valid(struct ucm_call *call);
int ucma_bind_ip(struct ucm_call *call);
bool ucma_bind_valid(struct ucm_call *call);
int ucma_bind(struct ucm_call *call);
bool ucma_resolve_ip_valid(struct ucm_call *call);
int ucma_resolve_ip(struct ucm_call *call);
bool ucma_resolve_addr_valid(struct ucm_call *call);
int ucma_resolve_addr(struct ucm_call *call);
int ucma_resolve_route(struct ucm_call *call);
int ucma_listen(struct ucm_call *call);
bool ucma_connect_valid(struct ucm_call *call);
int ucma_connect(struct ucm_call *call);
int ucma_accept(struct ucm_call *call);
bool ucma_reject_valid(struct ucm_call *call);
int ucma_reject(struct ucm_call *call);
int ucma_disconnect(struct ucm_call *call);
int ucma_notify(struct ucm_call *call);

/* option.c */
bool ucma_set_option_valid(struct ucm_call *call);
void *ucma_fetch_option(struct ucm_call *call);
int ucma_set_option(struct ucm_call *call);

/* query.c */
int ucma_query_route(struct ucm_call *call);
int ucma_query(struct ucm_call *call);
bool ucma_init_qp_attr_valid(struct ucm_call *call);
int ucma_init_qp_attr(struct ucm_call *call);

/* service.c */
int ucma_resolve_service(struct ucm_call *call);
int ucma_query_services(struct ucm_call *call);

/* multicast.c */
extern struct xarray ucma_group_handles;
int ucma_join_ip(struct ucm_call *call);
int ucma_join(struct ucm_call *call);
int ucma_leave(struct ucm_call *call);
void ucma_groups_free(struct ucm_ctx *ctx);

#endif
