// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connection requests: each is an event that owns a new context until it is read. */
#include "ucm.h"

static bool ucm_request_admit(struct ucm_ctx *listener)
{
	if (!ucm_backlog_add(listener))
		return false;
	if (!ucm_request_count(listener, 1))
		return true;
	atomic_dec(&listener->unread_requests);
	return false;
}

static void ucm_request_unadmit(struct ucm_ctx *listener)
{
	ucm_request_count(listener, -1);
	atomic_dec(&listener->unread_requests);
}

/* Undo ucm_request_create(), if the child has no id yet. */
void ucm_request_abort(struct ucm_event *ev)
{
	ucm_request_unadmit(ev->ctx);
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
	struct mem_cgroup *outer;
	struct ucm_event *ev;

	if (!ucm_request_admit(listener))
		return NULL;

	outer = set_active_memcg(listener->memcg);
	ev = fallible_alloc(ucm_event_alloc(hawser_gfp()));
	if (ev)
		ucm_event_init(ev, listener)->child = ucm_ctx_create();
	set_active_memcg(outer);

	if (!ev) {
		ucm_request_unadmit(listener);
		return NULL;
	}

	if (ev->child)
		return ev;
	ucm_request_abort(ev);
	return NULL;
}
