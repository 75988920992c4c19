// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Limits on the ids in TIMEWAIT and CLOSING. The peer decides how long timewait lasts
 * and whether a DREQ is answered, so each port has a quota for either state. An id
 * that is over the quota passes through the state at once.
 */
#include <hawser/limit.h>

#include "table.h"

static unsigned int cm_max_timewait = 131072;
hawser_limit_param(max_timewait, cm_max_timewait);
MODULE_PARM_DESC(max_timewait, "Ids per port that are in timewait (default 131072)");

static unsigned int cm_max_closing = 131072;
hawser_limit_param(max_closing, cm_max_closing);
MODULE_PARM_DESC(max_closing, "Destroyed ids per port that await a DREP (default 131072)");

/* Count @id as in @state, TIMEWAIT or CLOSING. Returns false if its port has no room. */
bool cm_quota_get(struct cm_id *id, enum cm_state state)
{
	bool timewait = state == CM_TIMEWAIT;
	struct cm_port *port = id->av.port;
	unsigned int limit;
	atomic_t *count;

	lockdep_assert_held(&id->lock);
	/* Without a path, there is nothing to wait for. */
	if (!port)
		return false;

	count = timewait ? &port->timewait : &port->closing;
	limit = timewait ? READ_ONCE(cm_max_timewait) : READ_ONCE(cm_max_closing);
	if (atomic_inc_return(count) <= limit) {
		id->quota = count;
		return true;
	}
	atomic_dec(count);
	cm_dropped(timewait ? CM_DROP_TIMEWAIT : CM_DROP_CLOSING);
	return false;
}

/* @id is leaving one of those states. */
void cm_quota_put(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	if (id->quota)
		atomic_dec(id->quota);
	id->quota = NULL;
}
