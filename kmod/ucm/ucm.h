/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What rdma_ucm and ib_ucm have in common: files, handles, queues of events, and
 * the way from write() to a command. Each module links its own copy, and
 * describes itself in ucm_abi.
 *
 * Locks, from the outside in:
 *
 *	ucm_ctx.mutex	one command on an id at a time. Handlers never take it,
 *			and it is never held across an access to user memory,
 *			which an application can stall. So removal can take it.
 *	(rdma_cm's locks)
 *	ucm_ctx.lock	keeps an id from changing files while it gets an event.
 *	ucm_file.lock	a file's ids and events.
 *
 * Lifetime. A context is published by giving it a file, and unpublished by taking
 * that away. A reference keeps its memory, so a command that races with a destroy
 * can still take the mutex, and then finds the context unpublished.
 */
#ifndef UCM_H
#define UCM_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/poll.h>
#include <linux/workqueue.h>
#include <hawser/charge.h>
#include <hawser/internal.h>

#include "compat/compat.h"

/* The longest command, and the longest event or reply of a fixed size, of either ABI. */
#define UCM_COMMAND_MAX 320
#define UCM_REPLY_MAX 496

/* The first lines of the "objects" file in debugfs; a module may add more. */
enum ucm_object {
	UCM_OBJ_FILE,
	UCM_OBJ_CONTEXT,
	UCM_OBJ_EVENT,
	UCM_OBJECTS
};

/**
 * struct ucm_usage - what counts against the limits of a file
 * @ids: its ids, and those of unread requests
 * @events: unread events. A request counts here and in @ids before it is queued.
 * @groups: multicast memberships
 */
struct ucm_usage {
	unsigned int ids;
	unsigned int events;
	unsigned int groups;
};

static inline void ucm_usage_add(struct ucm_usage *to, const struct ucm_usage *usage, int sign)
{
	to->ids += sign * usage->ids;
	to->events += sign * usage->events;
	to->groups += sign * usage->groups;
}

/**
 * struct ucm_file - an event channel
 * @lock: guards the members below
 * @contexts: its ids
 * @events: the unread events of all of them, oldest first
 * @serial: the number of events that have entered @events
 * @hung_up: no more events will come
 * @usage: the sum of the usage of @contexts, and the room taken for ids that are moving in
 * @wait: for readers
 * @many_waiters: @wait had many entries when the last was added; written under the lock of @wait
 * @wake_work: wakes them in that case
 */
struct ucm_file {
	spinlock_t lock; /* see above */
	struct list_head contexts;
	struct list_head events;
	u64 serial;
	bool hung_up;
	struct ucm_usage usage;
	wait_queue_head_t wait;
	bool many_waiters;
	struct work_struct wake_work;
};

/**
 * struct ucm_ctx - an application's id; the first member of a module's own struct
 * @kref: held by the table of handles, by commands, and by a removal
 * @handle: the application's name for it; constant
 * @memcg: the memory cgroup of its creator or its listener, or NULL; counted and constant
 * @removed: its device has gone, so only DESTROY_ID works; never cleared
 * @unread_requests: for a listener, its requests in @events or on their way there
 * @reserved: memory for the next event, or NULL; set under @mutex, and taken atomically
 * @mutex: guards @backlog, and the module's id
 * @backlog: the limit of @unread_requests; constant while listening
 * @lock: see the top of this file
 * @file: NULL if unpublished. It changes under @lock, and once the context has
 *	been published, under @mutex too.
 * @file_item: in ucm_file.contexts, under the lock of @file
 * @rcu: once it has ended, for lookups in the table of handles
 * @events: its share of ucm_file.events, under the lock of @file. While there is
 *	no file they are held back here, under @lock.
 * @usage: what it adds to ucm_file.usage; locked like @events
 * @reported: the events that were read, under the lock of @file
 * @stretch: what its reads have added to @backlog; written under the lock of @file
 * @stretched: the second in which @stretch was written; likewise
 */
struct ucm_ctx {
	struct kref kref;
	u32 handle;
	struct mem_cgroup *memcg;
	bool removed;
	atomic_t unread_requests;
	struct ucm_event *reserved;

	struct mutex mutex; /* see above */
	u32 backlog;

	spinlock_t lock; /* see above */
	struct ucm_file *file;
	union {
		struct list_head file_item;
		struct rcu_head rcu;
	};
	struct list_head events;
	struct ucm_usage usage;
	u32 reported;
	u32 stretch;
	u32 stretched;
};

/**
 * struct ucm_event - an unread event; under the lock of its id's file
 * @file_item: in ucm_file.events
 * @ctx_item: in ucm_ctx.events
 * @serial: its number in that file
 * @ctx: its id; for a request, the listener
 * @counter: a second count of read events, such as that of a group, or NULL
 * @child: for a request, the new id. That belongs to the event until it is read.
 * @notice: it changes no state, and the network may repeat it, so it may be merged
 * @report: what the application gets, of ucm_abi.report_size bytes
 */
struct ucm_event {
	struct list_head file_item;
	struct list_head ctx_item;
	u64 serial;
	struct ucm_ctx *ctx;
	u32 *counter;
	struct ucm_ctx *child;
	bool notice;
	u64 report[];
};

/**
 * struct ucm_call - one command, on the stack of the task that wrote it
 * @filp: the file that it was written to
 * @file: our side of that
 * @ctx: the id that it names, locked, if its table row asks for that
 * @in: the command, padded with zeros to the size in its row
 * @extra: what it points to, if its row fetches that
 * @out: the buffer for the reply, not cleared; see ucm_blank_reply()
 * @long_out: a reply too long for @out, to be sent in its place and freed; or NULL
 * @out_size: the size of the application's buffer for the reply
 * @reply_to: where @out goes once all locks are released
 * @reply_len: how much of it, or 0
 */
struct ucm_call {
	struct file *filp;
	struct ucm_file *file;
	struct ucm_ctx *ctx;
	void *in;
	void *extra;
	void *out;
	void *long_out;
	u16 out_size;
	u64 reply_to;
	size_t reply_len;
};

/**
 * struct ucm_command - a row of a module's table of commands
 * @run: does the work
 * @valid: checks its arguments before the id is looked up; optional
 * @fetch: copies in what it points to, with no lock held; optional, and only with @on_id.
 *	The result is for kfree(). If it is an ERR_PTR() and the handle is bad too, the
 *	handle's error is returned.
 * @size: the size of the command
 * @short_size: the least that the header may claim, in which case that much is
 *	read. If 0, @size bytes are read whatever the header says.
 * @id_offset: where it has the handle
 * @reply_size: the least ucm_call.out_size that it accepts
 * @on_id: run with the id that the command names, locked
 * @has_event: it leads to an event, which is reserved first; only with @on_id
 * @flags: for ucm_abi.run_on_id
 */
struct ucm_command {
	int (*run)(struct ucm_call *call);
	bool (*valid)(struct ucm_call *call);
	void *(*fetch)(struct ucm_call *call);
	u16 size;
	u16 short_size;
	u16 id_offset;
	u16 reply_size;
	bool on_id;
	bool has_event;
	u8 flags;
};

/**
 * struct ucm_abi - what a module tells the common code
 * @commands: its table, by command number
 * @command_count: the rows of that
 * @ctx_size: the size of its struct around &struct ucm_ctx
 * @report_size: the size of ucm_event.report
 * @objects: its counts, starting with those of &enum ucm_object
 * @init: set up its part of a new, zeroed context; optional
 * @run_on_id: run a command whose id is locked
 * @close: under the mutex, destroy the id behind a context, if that still has one
 * @cleanup: under the mutex, free what else a closed and unpublished context has;
 *	optional
 */
struct ucm_abi {
	const struct ucm_command *commands;
	unsigned int command_count;
	size_t ctx_size;
	size_t report_size;
	struct hawser_stat *objects;
	void (*init)(struct ucm_ctx *ctx);
	int (*run_on_id)(const struct ucm_command *command, struct ucm_call *call);
	void (*close)(struct ucm_ctx *ctx);
	void (*cleanup)(struct ucm_ctx *ctx);
};

extern struct ucm_abi ucm_abi;

static inline void ucm_object_add(unsigned int kind, long n)
{
	atomic_long_add(n, &ucm_abi.objects[kind].value);
}

/* Where to build a reply. Most commands have none, so it is not cleared beforehand. */
static inline void *ucm_blank_reply(struct ucm_call *call)
{
	return memset(call->out, 0, UCM_REPLY_MAX);
}

/* Have @len bytes of the reply sent to the user address @to. */
static inline int ucm_reply(struct ucm_call *call, u64 to, size_t len)
{
	call->reply_to = to;
	call->reply_len = len;
	return 0;
}

/* The same for a reply that is one number. */
static inline int ucm_reply_number(struct ucm_call *call, u64 to, u32 number)
{
	*(u32 *)call->out = number;
	return ucm_reply(call, to, sizeof(number));
}

/* From here on, each file calls only those before it. */

/* abi.c */
int ucm_copy_out(u64 to, const void *from, size_t len);
bool ucm_can_reply_number(u64 to);

/* limit.c */
extern unsigned int ucm_max_groups;
extern struct hawser_stat ucm_refusals[];
void ucm_usage_count(struct ucm_ctx *ctx, struct ucm_file *file, const struct ucm_usage *usage,
		     int sign);
int ucm_file_check_limit(struct ucm_file *file, struct ucm_usage more);
int ucm_event_check_limit(struct ucm_ctx *ctx);
void ucm_backlog_read(struct ucm_ctx *listener);
bool ucm_backlog_add(struct ucm_ctx *listener);
int ucm_request_count(struct ucm_ctx *listener, int sign);
int ucm_migration_count(struct ucm_ctx *ctx, struct ucm_file *to, struct ucm_usage *taken);
void ucm_groups_add(struct ucm_ctx *ctx, int n);
bool ucm_notice_merge(struct ucm_file *file, const struct ucm_event *ev);

/* wait.c */
void ucm_file_init_wait(struct ucm_file *file);
void ucm_file_wake(struct ucm_file *file, struct ucm_ctx *ctx);
int ucm_file_wait(struct ucm_file *file);
void ucm_file_hang_up(struct ucm_file *file);
__poll_t ucm_poll(struct file *filp, poll_table *table);

/* queue.c */
struct ucm_event *ucm_event_alloc(gfp_t gfp);
struct ucm_event *ucm_event_init(struct ucm_event *ev, struct ucm_ctx *ctx);
void ucm_event_free(struct ucm_event *ev);
int ucm_event_reserve(struct ucm_ctx *ctx);
struct ucm_event *ucm_event_create(struct ucm_ctx *ctx);
void ucm_event_queue(struct ucm_event *ev);
u32 ucm_events_move(struct ucm_ctx *ctx, struct ucm_file *to);
int ucm_events_migrate(struct ucm_ctx *ctx, struct ucm_file *to, u32 *reported);
u32 ucm_events_drop(struct ucm_ctx *ctx, const u32 *counter);
int ucm_event_read(struct ucm_call *call, int (*deliver)(struct ucm_call *call));

/* context.c */
extern struct xarray ucm_handles;

/* Marks the handles that have a backlog, so that debugfs need not look at the others. */
#define UCM_LISTENER XA_MARK_1

static inline void ucm_ctx_set_backlog(struct ucm_ctx *ctx, u32 backlog)
{
	WRITE_ONCE(ctx->backlog, backlog);
	xa_set_mark(&ucm_handles, ctx->handle, UCM_LISTENER);
}

struct ucm_ctx *ucm_ctx_create(void);
struct ucm_ctx *ucm_ctx_find(struct xarray *table, struct ucm_file *file, u32 handle);
struct ucm_ctx *ucm_ctx_find_live(struct xarray *table, struct ucm_file *file, u32 handle);
void ucm_ctx_lock(struct ucm_ctx *ctx);
void ucm_ctx_unlock(struct ucm_ctx *ctx);
void ucm_ctx_discard(struct ucm_ctx *ctx);
int ucm_ctx_publish(struct ucm_call *call, struct ucm_ctx *ctx, u64 response);
int ucm_ctx_destroy(struct ucm_call *call, u32 handle, u64 response);

/* request.c */
struct ucm_event *ucm_request_create(struct ucm_ctx *listener);
void ucm_request_abort(struct ucm_event *ev);

/* file.c */
int ucm_file_open(struct ucm_file *file, struct inode *inode, struct file *filp);
void ucm_file_release(struct ucm_file *file);

/* dispatch.c */
ssize_t ucm_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos);

/* debugfs.c */
struct dentry *ucm_debugfs_create(const char *module);

#endif
