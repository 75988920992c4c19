/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * rdma_ucm's private types.
 *
 * Locks, from the outside in:
 *
 *	ucma_ctx.mutex	one command on an id at a time. Handlers never take it,
 *			and it is never held across an access to user memory,
 *			which an application can stall. So removal can take it.
 *	(rdma_cm's locks)
 *	ucma_ctx.lock	keeps an id from changing files while it gets an event.
 *	ucma_file.lock	a file's ids and events.
 *
 * Lifetime. A context is published by giving it a file, and unpublished by taking
 * that away. Its memory is counted, so a command that lost the race finds out
 * under the mutex.
 */
#ifndef UCMA_H
#define UCMA_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kref.h>
#include <linux/llist.h>
#include <hawser/internal.h>
#include <rdma/rdma_cm.h>
#include <rdma/rdma_user_cm.h>

#include "compat/compat.h"

/* Lines of the "objects" file in debugfs. */
enum ucma_object {
	UCMA_OBJ_FILE,
	UCMA_OBJ_CONTEXT,
	UCMA_OBJ_EVENT,
	UCMA_OBJ_GROUP,
	UCMA_OBJECTS
};

/**
 * struct ucma_file - an event channel
 * @lock: guards the members below
 * @contexts: its ids
 * @events: the unread events of all of them, oldest first
 * @serial: the number of events that have entered @events
 * @wait: for readers
 */
struct ucma_file {
	spinlock_t lock; /* see above */
	struct list_head contexts;
	struct list_head events;
	u64 serial;
	wait_queue_head_t wait;
};

/**
 * struct ucma_ctx - an application's id
 * @kref: held by the table of handles, by commands, and by a removal
 * @rcu: for lookups in that table
 * @handle: the application's name for it; constant
 * @removed: its device has gone; set under rdma_cm's handler lock
 * @orphan: in the list of such ids that await @close
 * @close: releases the device
 * @unread_requests: for a listener, its CONNECT_REQUESTs in @events
 * @mutex: guards the next three members
 * @cm_id: NULL once closed
 * @backlog: the limit of @unread_requests; constant while listening
 * @groups: &struct ucma_group that it has joined
 * @uid: the application's tag, under the handler lock. While 0, events are dropped.
 * @lock: see the top of this file
 * @file: NULL if unpublished. It is set once under the lock of that file alone,
 *	and after that changes under both @mutex and @lock.
 * @file_item: in ucma_file.contexts, under the lock of @file
 * @events: its share of ucma_file.events, under the lock of @file
 * @reported: the events that were read, under the lock of @file
 */
struct ucma_ctx {
	struct kref kref;
	struct rcu_head rcu;
	u32 handle;
	bool removed;
	struct llist_node orphan;
	struct work_struct close;
	atomic_t unread_requests;

	struct mutex mutex; /* see above */
	struct rdma_cm_id *cm_id;
	u32 backlog;
	struct list_head groups;
	u64 uid;

	spinlock_t lock; /* see above */
	struct ucma_file *file;
	struct list_head file_item;
	struct list_head events;
	u32 reported;
};

/**
 * struct ucma_group - an application's multicast membership
 * @item: in ucma_ctx.groups
 * @handle: the application's name for it; constant
 * @uid: its tag; constant
 * @reported: the events that were read, under the lock of the id's file
 */
struct ucma_group {
	struct list_head item;
	u32 handle;
	u64 uid;
	u32 reported;
};

#define UCMA_MAX_PATHS 2

/* A path for CM messages and data alike, in both directions. */
#define UCMA_PATH_FLAGS (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

/**
 * struct ucma_call - one command, on the stack of the task that wrote it
 * @filp: the file that it was written to
 * @file: our side of that
 * @ctx: the id that it names, locked, if its table row asks for that
 * @room: how much reply the application can take
 * @option: SET_OPTION's value, or why it could not be read
 * @reply_to: where @out goes once all locks are released
 * @reply_len: how much of it, or 0
 * @in: the command, padded with zeros
 * @out: the reply, which starts as zeros
 */
struct ucma_call {
	struct file *filp;
	struct ucma_file *file;
	struct ucma_ctx *ctx;
	u16 room;
	void *option;
	u64 reply_to;
	size_t reply_len;
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_destroy_id destroy;
		struct rdma_ucm_migrate_id migrate;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_query query;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_join_ip_mcast join_ip;
		struct rdma_ucm_join_mcast join;
	} in;
	union {
		u32 number;
		struct rdma_ucm_event_resp event;
		struct rdma_ucm_query_route_resp route;
		struct rdma_ucm_query_addr_resp addr;
		struct ib_uverbs_qp_attr qp_attr;
		struct {
			u32 count;
			u32 reserved;
			struct ib_path_rec_data data[UCMA_MAX_PATHS];
		} paths;
	} out;
};

/* Have @len bytes of the reply sent to the user address @to. */
static inline int ucma_reply(struct ucma_call *call, u64 to, size_t len)
{
	call->reply_to = to;
	call->reply_len = len;
	return 0;
}

/* main.c */
extern const struct file_operations ucma_fops;
extern struct hawser_stat ucma_objects[UCMA_OBJECTS + 1];
extern struct workqueue_struct *ucma_wq;
extern unsigned int ucma_max_backlog;

static inline void ucma_object_add(enum ucma_object kind, long n)
{
	atomic_long_add(n, &ucma_objects[kind].value);
}

/* dispatch.c */
ssize_t ucma_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos);
int ucma_copy_out(struct ucma_call *call, u64 to, size_t len);
bool ucma_can_reply(u64 to, size_t len);

/* context.c */
extern struct xarray ucma_handles;
struct ucma_ctx *ucma_ctx_create(void);
void ucma_ctx_publish(struct ucma_ctx *ctx, struct ucma_file *file);
struct ucma_ctx *ucma_ctx_find(struct xarray *table, struct ucma_file *file, u32 handle);
struct ucma_ctx *ucma_ctx_find_live(struct xarray *table, struct ucma_file *file,
				    u32 handle);
void ucma_ctx_lock(struct ucma_ctx *ctx);
void ucma_ctx_unlock(struct ucma_ctx *ctx);
void ucma_ctx_discard(struct ucma_ctx *ctx);
void ucma_ctx_orphan(struct ucma_ctx *ctx);
void ucma_evict(struct ib_device *device, void *data);
void ucma_file_empty(struct ucma_file *file);
int ucma_create_id(struct ucma_call *call);
int ucma_destroy_id(struct ucma_call *call);
int ucma_migrate_id(struct ucma_call *call);

/* event.c */
int ucma_event_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *event);
u32 ucma_events_move(struct ucma_ctx *ctx, struct ucma_file *to);
void ucma_events_free(struct ucma_ctx *ctx);
u32 ucma_events_drop_group(struct ucma_ctx *ctx, struct ucma_group *group);
int ucma_get_event(struct ucma_call *call);

/* connect.c */
bool ucma_bind_ip_valid(struct ucma_call *call);
int ucma_bind_ip(struct ucma_call *call);
bool ucma_bind_valid(struct ucma_call *call);
int ucma_bind(struct ucma_call *call);
bool ucma_resolve_ip_valid(struct ucma_call *call);
int ucma_resolve_ip(struct ucma_call *call);
bool ucma_resolve_addr_valid(struct ucma_call *call);
int ucma_resolve_addr(struct ucma_call *call);
int ucma_resolve_route(struct ucma_call *call);
int ucma_listen(struct ucma_call *call);
bool ucma_connect_valid(struct ucma_call *call);
int ucma_connect(struct ucma_call *call);
int ucma_accept(struct ucma_call *call);
bool ucma_reject_valid(struct ucma_call *call);
int ucma_reject(struct ucma_call *call);
int ucma_disconnect(struct ucma_call *call);
int ucma_notify(struct ucma_call *call);

/* option.c */
bool ucma_set_option_valid(struct ucma_call *call);
int ucma_set_option(struct ucma_call *call);

/* query.c */
int ucma_query_route(struct ucma_call *call);
int ucma_query(struct ucma_call *call);
bool ucma_init_qp_attr_valid(struct ucma_call *call);
int ucma_init_qp_attr(struct ucma_call *call);

/* multicast.c */
extern struct xarray ucma_group_handles;
int ucma_join_ip(struct ucma_call *call);
int ucma_join(struct ucma_call *call);
int ucma_leave(struct ucma_call *call);
void ucma_groups_free(struct ucma_ctx *ctx);

#endif
