// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Admitting incoming requests. A request is pending on its port from its arrival
 * until it is established or has failed. Before its callback, it may also have to
 * wait in its listener's backlog. Both have a limit.
 *
 * The sender of a REQ chooses how long we wait for its RTU, up to days. If a full
 * port only dropped new requests, one flood would shut everyone out. So the oldest
 * request is evicted if it is older than grace_ms, or if its requester has far more
 * pending requests than the new one's. A requester is one source address asking one
 * listener. An MRA for its REP renews a request: that peer is real, and only busy.
 * On mlx4, where that MRA comes later, so does the accept, for a shorter time.
 */
#include <linux/jhash.h>
#include <linux/mm.h>
#include <hawser/limit.h>

#include "table.h"

/*
 * The requests of one listener that may be active, which means being resolved or in
 * the handler. Each takes a worker, and a listener whose handler sleeps must not take
 * them all. For requesters with few pending requests the limit is twice this, so that
 * a flood cannot make them wait.
 */
#define CM_ACTIVE_MAX 16

/* A pending request takes about 3 KiB, so by default a port's can have 5% of the memory. */
#define CM_MEMORY_PER_PENDING SZ_64K
#define CM_PENDING_LEAST 32768

/* The renewed requests that one new request considers for eviction. */
#define CM_RENEWED_TRIES 16

static unsigned int cm_max_pending;
hawser_limit_param(max_pending, cm_max_pending);
MODULE_PARM_DESC(max_pending, "Requests per port that are not yet established (default: by memory)");

static unsigned int cm_max_waiting = 16384;
hawser_limit_param(max_waiting, cm_max_waiting);
MODULE_PARM_DESC(max_waiting, "Requests per listener that wait for its handler (default 16384)");

static unsigned int cm_grace_ms = 5000;
hawser_limit_param(grace_ms, cm_grace_ms);
MODULE_PARM_DESC(grace_ms, "The age at which a request gives way to any new one (default 5000)");

void cm_backlog_init(void)
{
	u64 fit = div_u64((u64)totalram_pages() << PAGE_SHIFT, CM_MEMORY_PER_PENDING);

	if (!cm_max_pending)
		cm_max_pending = clamp_t(u64, fit, CM_PENDING_LEAST, HAWSER_LIMIT_MAX);
}

static u32 cm_requester_address(const struct cm_origin *from)
{
	const union rdma_network_hdr *header = (const void *)&from->grh;

	if (!rdma_protocol_roce(from->port->dev->ib, from->port->num))
		return from->wc.slid;

	return cm_origin_is_ipv4(from) ? be32_to_cpu(header->roce4grh.saddr) :
					 jhash(&from->grh.sgid, sizeof(from->grh.sgid), 0);
}

/* Requesters whose hashes collide share a count. */
static unsigned int *cm_requester_count(const struct cm_event *ev)
{
	const __be64 *service = &ev->listener->pub.service_id;
	u32 hash = jhash(service, sizeof(*service), cm_requester_address(&ev->from));

	return &ev->from.port->requesters[hash % CM_REQUESTERS];
}

static bool cm_grace_expired(const struct cm_id *id)
{
	return time_after(jiffies, id->pending.since + msecs_to_jiffies(READ_ONCE(cm_grace_ms)));
}

static bool cm_may_evict(const struct cm_id *old, const unsigned int *requester)
{
	return !old->pending.port || cm_grace_expired(old) ||
	       *old->pending.requester > 2 * (*requester + 1);
}

/*
 * The request to evict from a full port, if cm_may_evict() allows it. Renewed requests
 * may stay for long, so they come after the oldest of the others, and take turns.
 */
static struct cm_id *cm_next_to_evict(struct cm_port *port, const unsigned int *requester)
{
	struct cm_id *id;
	int tries;

	lockdep_assert_held(&port->dev->lock);

	id = list_first_entry_or_null(&port->pending, struct cm_id, pending.port_item);
	for (tries = 0; tries < CM_RENEWED_TRIES && !list_empty(&port->renewed); tries++) {
		if (id && cm_may_evict(id, requester))
			break;
		id = list_first_entry(&port->renewed, struct cm_id, pending.port_item);
		list_rotate_left(&port->renewed);
	}
	return id;
}

static void cm_backlog_remove(struct cm_id *id)
{
	lockdep_assert_held(&id->dev->lock);

	list_del(&id->pending.backlog_item);
	id->pending.listener->backlog.waiting_count--;
	id->pending.listener = NULL;
}

static struct cm_victim cm_pick_victim(struct cm_id *old)
{
	struct cm_victim victim = { old, old->pending.listener };

	cm_id_ref(old);
	if (victim.backlogged)
		cm_backlog_remove(old);
	return victim;
}

/*
 * Admit the request in @ev, for which @id was made. Returns false if there is no
 * room. Requests that must make room for it are put in @victims, for cm_evict().
 */
bool cm_admit(struct cm_id *id, const struct cm_event *ev, struct cm_victim victims[CM_VICTIMS_MAX])
{
	struct cm_backlog *backlog = &ev->listener->backlog;
	struct cm_port *port = ev->from.port;
	unsigned int *requester = cm_requester_count(ev);
	struct cm_id *waiting = NULL, *oldest = NULL;
	bool waits, backlog_full;

	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	waits = backlog->active >= (*requester < CM_ACTIVE_MAX ? 2 * CM_ACTIVE_MAX : CM_ACTIVE_MAX);
	if (waits && backlog->waiting_count >= READ_ONCE(cm_max_waiting))
		waiting = list_first_entry(&backlog->waiting, struct cm_id, pending.backlog_item);
	/* A listener serves every port, so evicting its oldest may free nothing on this one. */
	if (port->pending_count >= READ_ONCE(cm_max_pending) &&
	    !(waiting && waiting->pending.port == port))
		oldest = cm_next_to_evict(port, requester);

	backlog_full = waiting && !cm_may_evict(waiting, requester);
	if (backlog_full || (oldest && !cm_may_evict(oldest, requester))) {
		spin_unlock(&id->dev->lock);
		cm_dropped(backlog_full ? CM_DROP_BACKLOG : CM_DROP_PENDING);
		cm_message_failed(ev, backlog_full ? HAWSER_WHY(BACKLOG_FULL, "local_application") :
						     HAWSER_WHY(PORT_FULL, "local_stack"), NULL);
		return false;
	}
	if (waiting)
		*victims++ = cm_pick_victim(waiting);
	if (oldest)
		*victims = cm_pick_victim(oldest);

	id->pending = (struct cm_pending) {
		.port = port, .requester = requester, .since = jiffies
	};
	list_add_tail(&id->pending.port_item, &port->pending);
	WRITE_ONCE(port->pending_count, port->pending_count + 1);
	++*requester;

	if (waits) {
		id->backlogged = true;
		id->pending.listener = ev->listener;
		list_add_tail(&id->pending.backlog_item, &backlog->waiting);
		backlog->waiting_count++;
	} else {
		backlog->active++;
	}
	spin_unlock(&id->dev->lock);
	return true;
}

/* Take a request that is no longer pending out of the backlog. Returns false if it is not there. */
bool cm_backlog_withdraw(struct cm_id *id)
{
	bool backlogged;

	spin_lock_irq(&id->dev->lock);
	backlogged = id->pending.listener && !id->pending.port;
	if (backlogged)
		cm_backlog_remove(id);
	spin_unlock_irq(&id->dev->lock);
	return backlogged;
}

/*
 * An active request has been delivered, so activate the next. The only user of a
 * waiting id is ib_cm, so nothing can free it meanwhile.
 */
void cm_backlog_advance(struct cm_id *listener)
{
	struct cm_backlog *backlog = &listener->backlog;
	struct cm_id *id = NULL;

	spin_lock_irq(&listener->dev->lock);
	if (backlog->active <= CM_ACTIVE_MAX)
		id = list_first_entry_or_null(&backlog->waiting, struct cm_id,
					      pending.backlog_item);
	if (id)
		cm_backlog_remove(id);
	else
		backlog->active--;
	spin_unlock_irq(&listener->dev->lock);
	if (!id)
		return;

	spin_lock_irq(&id->lock);
	id->backlogged = false;
	cm_event_kick(id);
	spin_unlock_irq(&id->lock);
}

/* Let the grace of @id begin anew in @ms. */
void cm_pending_renew(struct cm_id *id, u32 ms)
{
	lockdep_assert_held(&id->lock);
	if (!id->pending.port)
		return;

	spin_lock(&id->dev->lock);
	id->pending.since = jiffies + msecs_to_jiffies(ms);
	list_move_tail(&id->pending.port_item, &id->pending.port->renewed);
	spin_unlock(&id->dev->lock);
}

/* @id is moving to @state, in which it may no longer be pending. */
void cm_pending_update(struct cm_id *id, enum cm_state state)
{
	struct cm_pending *pending = &id->pending;

	lockdep_assert_held(&id->lock);
	if (!pending->port || state == CM_REQ_RCVD || state == CM_MRA_REQ_SENT ||
	    state == CM_REP_SENT || state == CM_MRA_REP_RCVD || state == CM_SIDR_REQ_RCVD)
		return;

	spin_lock(&id->dev->lock);
	list_del(&pending->port_item);
	WRITE_ONCE(pending->port->pending_count, pending->port->pending_count - 1);
	--*pending->requester;
	pending->port = NULL;
	spin_unlock(&id->dev->lock);
}
