// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What one file may hold. The limits are tested before an operation starts, so the event
 * that completes it is always queued. Requests and migrations take their room with the test,
 * since peers decide how many requests come at once, and a migration may bring thousands.
 * Other commands do not, so each of an application's threads can add one more.
 */
#include <hawser/limit.h>

#include "ucm.h"

static unsigned int ucm_max_ids = 1048576;
hawser_limit_param(max_ids, ucm_max_ids);
MODULE_PARM_DESC(max_ids, "Ids per file, with those of unread requests (default 1048576)");

static unsigned int ucm_max_events = 2097152;
hawser_limit_param(max_events, ucm_max_events);
MODULE_PARM_DESC(max_events, "Unread events at which a file starts nothing new (default 2097152)");

/* Moving an id walks its events under a lock that a port's MAD thread takes. */
#define UCM_ID_MAX_EVENTS 16384

/*
 * Requests from many hosts come faster than one thread accepts them. Linux holds those
 * in its work queue, and to drop them would only add their resends to the load. So each
 * request that is read stretches the backlog, and the stretch halves every second. What
 * is queued that way is at most eight seconds' work.
 */
#define UCM_STRETCH_PER_READ 4
#define UCM_STRETCH_MAX (UCM_ID_MAX_EVENTS - UCM_LONG_BACKLOG - 1)

/* Linux's default limit. Who asks for less gets exactly that. */
#define UCM_LONG_BACKLOG 1024

/* Only rdma_ucm has groups, and makes this a parameter. */
unsigned int ucm_max_groups = 16384;

/* The lines of the "counters" file in debugfs. */
enum ucm_refusal {
	UCM_IDS_FULL,
	UCM_EVENTS_FULL,
	UCM_GROUPS_FULL,
	UCM_NOTICES_MERGED,
	UCM_REFUSALS
};

struct hawser_stat ucm_refusals[UCM_REFUSALS + 1] = {
	[UCM_IDS_FULL]		= { "ids_full" },
	[UCM_EVENTS_FULL]	= { "events_full" },
	[UCM_GROUPS_FULL]	= { "groups_full" },
	[UCM_NOTICES_MERGED]	= { "notices_merged" },
};

static int ucm_refuse(enum ucm_refusal why)
{
	atomic_long_inc(&ucm_refusals[why].value);
	return -ENOBUFS;
}

/* Count @usage for or against @ctx and its @file, which may be NULL. */
void ucm_usage_count(struct ucm_ctx *ctx, struct ucm_file *file, const struct ucm_usage *usage,
		     int sign)
{
	lockdep_assert_held(file ? &file->lock : &ctx->lock);

	ucm_usage_add(&ctx->usage, usage, sign);
	if (file)
		ucm_usage_add(&file->usage, usage, sign);
}

static int __ucm_file_check_limit(struct ucm_file *file, struct ucm_usage more)
{
	lockdep_assert_held(&file->lock);

	if (more.ids && file->usage.ids + more.ids > READ_ONCE(ucm_max_ids))
		return ucm_refuse(UCM_IDS_FULL);
	if (more.events && file->usage.events + more.events > READ_ONCE(ucm_max_events))
		return ucm_refuse(UCM_EVENTS_FULL);
	if (more.groups && file->usage.groups + more.groups > READ_ONCE(ucm_max_groups))
		return ucm_refuse(UCM_GROUPS_FULL);
	return 0;
}

/* Returns 0 if @file has room for @more, or else counts a refusal and returns -ENOBUFS. */
int ucm_file_check_limit(struct ucm_file *file, struct ucm_usage more)
{
	int ret;

	spin_lock(&file->lock);
	ret = __ucm_file_check_limit(file, more);
	spin_unlock(&file->lock);
	return ret;
}

/* The same for one more event of the published @ctx. */
int ucm_event_check_limit(struct ucm_ctx *ctx)
{
	lockdep_assert_held(&ctx->mutex);

	if (READ_ONCE(ctx->usage.events) >= UCM_ID_MAX_EVENTS)
		return ucm_refuse(UCM_EVENTS_FULL);
	return ucm_file_check_limit(ctx->file, (struct ucm_usage) { .events = 1 });
}

/*
 * Take room in the file @to for all that @ctx has in its own, and say in @taken how much.
 * Returns -ENOBUFS, with nothing taken, if that does not fit.
 */
int ucm_migration_count(struct ucm_ctx *ctx, struct ucm_file *to, struct ucm_usage *taken)
{
	int ret;

	/* So that the id's usage can only shrink, by reads. */
	lockdep_assert_held(&ctx->mutex);
	lockdep_assert_held(&ctx->lock);

	spin_lock(&ctx->file->lock);
	*taken = ctx->usage;
	spin_unlock(&ctx->file->lock);

	spin_lock(&to->lock);
	ret = __ucm_file_check_limit(to, *taken);
	if (!ret)
		ucm_usage_add(&to->usage, taken, 1);
	spin_unlock(&to->lock);
	return ret;
}

/*
 * From the handler of @listener: take the room of a request if @sign is 1, or give it back
 * if that is -1. Returns -ENOBUFS, with nothing taken, if the file is full.
 */
int ucm_request_count(struct ucm_ctx *listener, int sign)
{
	const struct ucm_usage request = { .ids = 1, .events = 1 };
	struct ucm_file *file;
	int ret = 0;

	spin_lock(&listener->lock);
	file = listener->file;
	if (file) {
		spin_lock(&file->lock);
		if (sign > 0)
			ret = __ucm_file_check_limit(file, request);
		if (!ret)
			ucm_usage_count(listener, file, &request, sign);
		spin_unlock(&file->lock);
	} else {
		ucm_usage_count(listener, NULL, &request, sign);
	}
	spin_unlock(&listener->lock);
	return ret;
}

static u32 ucm_stretch(const struct ucm_ctx *listener, u32 now)
{
	/* A caller with no lock may have read the clock before the last write. */
	s32 seconds = now - READ_ONCE(listener->stretched);

	return READ_ONCE(listener->stretch) >> clamp(seconds, 0, 31);
}

/* The application has read one of the listener's requests. */
void ucm_backlog_read(struct ucm_ctx *listener)
{
	u32 now = ktime_get_seconds();

	lockdep_assert_held(&listener->file->lock);

	atomic_dec(&listener->unread_requests);
	if (READ_ONCE(listener->backlog) < UCM_LONG_BACKLOG)
		return;
	WRITE_ONCE(listener->stretch,
		   min_t(u32, ucm_stretch(listener, now) + UCM_STRETCH_PER_READ, UCM_STRETCH_MAX));
	WRITE_ONCE(listener->stretched, now);
}

/* Count one more unread request of @listener, or return false if its backlog is full. */
bool ucm_backlog_add(struct ucm_ctx *listener)
{
	u32 limit = READ_ONCE(listener->backlog) + ucm_stretch(listener, ktime_get_seconds());
	int unread = atomic_read(&listener->unread_requests);

	do {
		if (unread >= limit)
			return false;
	} while (!atomic_try_cmpxchg(&listener->unread_requests, &unread, unread + 1));
	return true;
}

/* Count @n more groups on @ctx. Once that is unpublished, they count for no file. */
void ucm_groups_add(struct ucm_ctx *ctx, int n)
{
	lockdep_assert_held(&ctx->mutex);
	if (!ctx->file)
		return;

	spin_lock(&ctx->file->lock);
	ctx->usage.groups += n;
	ctx->file->usage.groups += n;
	spin_unlock(&ctx->file->lock);
}

/* Whether to drop @ev, because @file or its id is full and has the same event unread. */
bool ucm_notice_merge(struct ucm_file *file, const struct ucm_event *ev)
{
	const struct ucm_event *other;

	lockdep_assert_held(&file->lock);
	if (!ev->notice || (file->usage.events < READ_ONCE(ucm_max_events) &&
			    ev->ctx->usage.events < UCM_ID_MAX_EVENTS))
		return false;

	list_for_each_entry_reverse(other, &ev->ctx->events, ctx_item) {
		if (other->notice && !memcmp(other->report, ev->report, ucm_abi.report_size)) {
			ucm_refuse(UCM_NOTICES_MERGED);
			return true;
		}
	}
	return false;
}
