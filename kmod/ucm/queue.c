// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events on their way to an application. Each is on its file's list, for the
 * order, and on its id's, so that destroying or moving an id never has to look
 * at the events of others.
 */
#include <linux/slab.h>

#include "ucm.h"

struct ucm_event *ucm_event_alloc(gfp_t gfp)
{
	return kzalloc(sizeof(struct ucm_event) + ucm_abi.report_size, gfp);
}

struct ucm_event *ucm_event_init(struct ucm_event *ev, struct ucm_ctx *ctx)
{
	ev->ctx = ctx;
	ucm_object_add(UCM_OBJ_EVENT, 1);
	return ev;
}

void ucm_event_free(struct ucm_event *ev)
{
	kfree(ev);
	ucm_object_add(UCM_OBJ_EVENT, -1);
}

/*
 * For a command that leads to an event: check the limits, and allocate the event now,
 * while the command can still fail.
 */
int ucm_event_reserve(struct ucm_ctx *ctx)
{
	int ret = ucm_event_check_limit(ctx);
	struct ucm_event *ev;

	lockdep_assert_held(&ctx->mutex);
	if (ret || READ_ONCE(ctx->reserved))
		return ret;

	ev = fallible_alloc(ucm_event_alloc(hawser_gfp()));
	if (!ev)
		return -ENOMEM;
	/* Pairs with xchg() in ucm_event_create(). */
	smp_store_release(&ctx->reserved, ev);
	return 0;
}

/*
 * This cannot fail, or the application would wait for ever for a lost event. Nor may a
 * port's MAD thread wait for reclaim in a cgroup. So if the cgroup is at its limit, the
 * event is not charged.
 */
struct ucm_event *ucm_event_create(struct ucm_ctx *ctx)
{
	struct ucm_event *ev = xchg(&ctx->reserved, NULL);
	struct mem_cgroup *outer;

	if (!ev) {
		outer = set_active_memcg(ctx->memcg);
		ev = ucm_event_alloc((hawser_gfp() & ~__GFP_DIRECT_RECLAIM) | __GFP_NOWARN);
		set_active_memcg(outer);
	}
	return ucm_event_init(ev ?: ucm_event_alloc(GFP_KERNEL | __GFP_NOFAIL), ctx);
}

/* Count @ev as joining or leaving the queues of its id and of @file, which may be NULL. */
static void ucm_event_count(struct ucm_file *file, struct ucm_event *ev, int sign)
{
	struct ucm_usage usage = { .ids = !!ev->child, .events = 1 };

	ucm_usage_count(ev->ctx, file, &usage, sign);
}

static void ucm_ctx_append(struct ucm_file *file, struct ucm_event *ev)
{
	lockdep_assert_held(&ev->ctx->lock);

	list_add_tail(&ev->ctx_item, &ev->ctx->events);
	/* A request has counted since ucm_request_create(). */
	if (!ev->child)
		ucm_event_count(file, ev, 1);
}

static void ucm_file_append(struct ucm_file *file, struct ucm_event *ev)
{
	lockdep_assert_held(&file->lock);

	ev->serial = ++file->serial;
	list_add_tail(&ev->file_item, &file->events);
}

void ucm_event_queue(struct ucm_event *ev)
{
	struct ucm_ctx *ctx = ev->ctx;
	struct ucm_file *file;
	bool merged;

	spin_lock(&ctx->lock);
	file = ctx->file;
	if (file) {
		spin_lock(&file->lock);
		merged = ucm_notice_merge(file, ev);
		if (!merged) {
			ucm_ctx_append(file, ev);
			ucm_file_append(file, ev);
		}
		spin_unlock(&file->lock);

		/* After the unlock, since a reader that wakes takes that lock at once. */
		if (merged)
			ucm_event_free(ev);
		else
			ucm_file_wake(file, ctx);
	} else {
		ucm_ctx_append(NULL, ev);
	}
	spin_unlock(&ctx->lock);
}

/* @taken is the room in @to that has been counted for the id already. */
static u32 __ucm_events_move(struct ucm_ctx *ctx, struct ucm_file *to, struct ucm_usage taken)
{
	struct ucm_file *from = ctx->file;
	struct ucm_event *ev;
	u32 reported = 0;

	/* Between the files, no reader can reach the events and no handler can add any. */
	lockdep_assert_held(&ctx->lock);
	if (from) {
		lockdep_assert_held(&ctx->mutex);
		spin_lock(&from->lock);
		list_del(&ctx->file_item);
		list_for_each_entry(ev, &ctx->events, ctx_item)
			list_del(&ev->file_item);
		if (from == to)
			taken = ctx->usage;
		else
			ucm_usage_add(&from->usage, &ctx->usage, -1);
		reported = ctx->reported;
		spin_unlock(&from->lock);
	}

	if (to) {
		spin_lock(&to->lock);
		list_add_tail(&ctx->file_item, &to->contexts);
		ucm_usage_add(&to->usage, &ctx->usage, 1);
		ucm_usage_add(&to->usage, &taken, -1);
		list_for_each_entry(ev, &ctx->events, ctx_item)
			ucm_file_append(to, ev);
		if (!list_empty(&ctx->events))
			ucm_file_wake(to, ctx);
		/* Pairs with ucm_ctx_owner(). */
		smp_store_release(&ctx->file, to);
		spin_unlock(&to->lock);
	} else {
		WRITE_ONCE(ctx->file, NULL);
	}
	return reported;
}

/*
 * Move an id and its unread events to the file @to. If that is NULL, the id is
 * unpublished and keeps the events. Returns how many events have been read.
 *
 * The caller holds the id's mutex, or owns an id that has no file yet. In that
 * case another thread may destroy it from the moment that it has one.
 */
u32 ucm_events_move(struct ucm_ctx *ctx, struct ucm_file *to)
{
	u32 reported;

	spin_lock(&ctx->lock);
	reported = __ucm_events_move(ctx, to, (struct ucm_usage) {});
	spin_unlock(&ctx->lock);
	return reported;
}

/* The same for a published id. Returns -ENOBUFS if @to has no room for all that it brings. */
int ucm_events_migrate(struct ucm_ctx *ctx, struct ucm_file *to, u32 *reported)
{
	struct ucm_usage taken = {};
	int ret = 0;

	lockdep_assert_held(&ctx->mutex);

	spin_lock(&ctx->lock);
	if (ctx->file != to)
		ret = ucm_migration_count(ctx, to, &taken);
	if (!ret)
		*reported = __ucm_events_move(ctx, to, taken);
	spin_unlock(&ctx->lock);
	return ret;
}

/* Drop the unread events that would add to @counter, and return its final value. */
u32 ucm_events_drop(struct ucm_ctx *ctx, const u32 *counter)
{
	struct ucm_event *ev, *next;
	u32 reported;

	lockdep_assert_held(&ctx->mutex);

	spin_lock(&ctx->file->lock);
	list_for_each_entry_safe(ev, next, &ctx->events, ctx_item) {
		if (ev->counter != counter)
			continue;
		list_del(&ev->ctx_item);
		list_del(&ev->file_item);
		ucm_event_count(ctx->file, ev, -1);
		ucm_event_free(ev);
	}
	reported = *counter;
	spin_unlock(&ctx->file->lock);
	return reported;
}

/*
 * Copy the oldest event's report. Returns its serial number, 0 if there is none
 * yet, or -ENXIO if there never will be.
 */
static s64 ucm_event_peek(struct ucm_file *file, void *report)
{
	struct ucm_event *ev;
	s64 serial = 0;

	spin_lock(&file->lock);
	ev = list_first_entry_or_null(&file->events, struct ucm_event, file_item);
	if (ev) {
		memcpy(report, ev->report, ucm_abi.report_size);
		serial = ev->serial;
	} else if (file->hung_up) {
		serial = -ENXIO;
	}
	spin_unlock(&file->lock);
	return serial;
}

/* Dequeue the event and count it as read, unless it has gone meanwhile. */
static bool ucm_event_take(struct ucm_file *file, u64 serial)
{
	struct ucm_event *ev;

	spin_lock(&file->lock);
	ev = list_first_entry_or_null(&file->events, struct ucm_event, file_item);
	if (!ev || ev->serial != serial) {
		spin_unlock(&file->lock);
		return false;
	}

	list_del(&ev->file_item);
	list_del(&ev->ctx_item);
	ucm_event_count(file, ev, -1);
	ev->ctx->reported++;
	if (ev->counter)
		++*ev->counter;
	if (ev->child) {
		ucm_backlog_read(ev->ctx);
		/* Keep the new id's place from other requests until it has moved in. */
		file->usage.ids++;
	}
	spin_unlock(&file->lock);

	if (ev->child) {
		spin_lock(&ev->child->lock);
		__ucm_events_move(ev->child, file, (struct ucm_usage) { .ids = 1 });
		spin_unlock(&ev->child->lock);
	}
	ucm_event_free(ev);
	return true;
}

/*
 * Wait for an event, and have @deliver copy its report from call->out to the
 * application. It leaves the queue only if that works, and no lock is held
 * meanwhile. If another reader or a destroy got there first, the copy is simply
 * overwritten with the next.
 */
int ucm_event_read(struct ucm_call *call, int (*deliver)(struct ucm_call *call))
{
	struct ucm_file *file = call->file;
	s64 serial;
	int ret;

	for (;;) {
		serial = ucm_event_peek(file, call->out);
		if (serial < 0)
			return serial;
		if (serial) {
			ret = deliver(call);
			if (ret || ucm_event_take(file, serial))
				return ret;
			continue;
		}

		if (call->filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		ret = ucm_file_wait(file);
		if (ret)
			return ret;
	}
}
