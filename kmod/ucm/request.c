// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connection requests: each is an event that owns a new context until it is read. */
#include "ucm.h"

/* Linux's default limit. Who asks for less gets exactly that. */
#define UCM_LONG_BACKLOG 1024

/* An application that has read no request for this long counts as stopped. */
#define UCM_READING_MS 1000

/* About how long a peer would take to resend a request that is dropped. */
#define UCM_RESEND_MS 4000

/*
 * Whether to queue a request beyond the backlog. Requests from many hosts come faster
 * than one thread accepts them. Linux holds those in its work queue; to drop them would
 * only add their resends to the load, as long as the application is catching up.
 */
static bool ucm_backlog_stretches(struct ucm_ctx *listener)
{
	struct ucm_event *oldest;
	bool stretches = false;

	if (READ_ONCE(listener->backlog) < UCM_LONG_BACKLOG)
		return false;

	spin_lock(&listener->lock);
	if (listener->file) {
		spin_lock(&listener->file->lock);
		oldest = list_first_entry_or_null(&listener->events, struct ucm_event, ctx_item);
		stretches = hawser_stamp_age_ms(listener->request_read) < UCM_READING_MS &&
			    (!oldest || hawser_stamp_age_ms(oldest->created) < UCM_RESEND_MS);
		spin_unlock(&listener->file->lock);
	}
	spin_unlock(&listener->lock);
	return stretches;
}

/* Undo ucm_request_create(), if the child has no id yet. */
void ucm_request_abort(struct ucm_event *ev)
{
	atomic_dec(&ev->ctx->unread_requests);
	if (ev->child)
		ucm_ctx_discard(ev->child);
	ucm_event_free(ev);
}

/*
 * An event with a new context as its child, or NULL if the backlog or the file is
 * full, or memory short. The handler then returns -ENOMEM, and the peer tries again.
 */
struct ucm_event *ucm_request_create(struct ucm_ctx *listener)
{
	u32 unread = atomic_fetch_inc(&listener->unread_requests);
	struct mem_cgroup *outer = set_active_memcg(listener->memcg);
	struct ucm_event *ev = NULL;

	if ((unread < READ_ONCE(listener->backlog) || ucm_backlog_stretches(listener)) &&
	    !ucm_request_check_limit(listener))
		ev = fallible_alloc(ucm_event_alloc(hawser_gfp()));
	if (ev)
		ucm_event_init(ev, listener)->child = ucm_ctx_create();
	set_active_memcg(outer);

	if (!ev) {
		atomic_dec(&listener->unread_requests);
		return NULL;
	}

	ev->created = hawser_stamp();
	if (ev->child)
		return ev;
	ucm_request_abort(ev);
	return NULL;
}
