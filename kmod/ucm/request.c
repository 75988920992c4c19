// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connection requests: each is an event that owns a new context until it is read. */
#include "ucm.h"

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
	struct ucm_event *ev = NULL;
	struct mem_cgroup *outer;

	if (!ucm_backlog_add(listener))
		return NULL;

	outer = set_active_memcg(listener->memcg);
	if (!ucm_request_check_limit(listener))
		ev = fallible_alloc(ucm_event_alloc(hawser_gfp()));
	if (ev)
		ucm_event_init(ev, listener)->child = ucm_ctx_create();
	set_active_memcg(outer);

	if (!ev) {
		atomic_dec(&listener->unread_requests);
		return NULL;
	}

	if (ev->child)
		return ev;
	ucm_request_abort(ev);
	return NULL;
}
