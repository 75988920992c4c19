// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Room for peers' requests. A request is pending on its port from its arrival
 * until it is established or has failed. Early on it may also have to wait for
 * one of its listener's turns. Both have a limit.
 *
 * A requester chooses how long we wait for it, up to days. So if a full port only
 * dropped new requests, one flood would shut everyone out. Instead the oldest
 * request gives way if it has had its time, or if its flow has far more than the
 * newcomer's. A flow is the requests from one address to one listener.
 */
#include <linux/jhash.h>
#include <hawser/limit.h>

#include "table.h"

/*
 * The requests of one listener that may be resolved and offered at once. Each
 * takes a worker, and a listener whose handler sleeps must not take them all.
 * Small flows have as many turns again, which a large one cannot use up.
 */
#define CM_TURNS 16

static unsigned int cm_max_pending = 32768;
hawser_limit_param(max_pending, cm_max_pending);
MODULE_PARM_DESC(max_pending, "Requests per port that are not yet established (default 32768)");

static unsigned int cm_max_waiting = 4096;
hawser_limit_param(max_waiting, cm_max_waiting);
MODULE_PARM_DESC(max_waiting, "Requests per listener that wait for its handler (default 4096)");

static unsigned int cm_grace_ms = 5000;
hawser_limit_param(grace_ms, cm_grace_ms);
MODULE_PARM_DESC(grace_ms, "The age at which a request gives way to any new one (default 5000)");

static u32 cm_source(const struct cm_origin *from)
{
	const union rdma_network_hdr *header = (const void *)&from->grh;

	if (!rdma_protocol_roce(from->port->dev->ib, from->port->num))
		return from->wc.slid;

	return cm_origin_is_ipv4(from) ? be32_to_cpu(header->roce4grh.saddr) :
					 jhash(&from->grh.sgid, sizeof(from->grh.sgid), 0);
}

/* Flows that share a counter are merely taken for one. */
static unsigned int *cm_flow_of(const struct cm_event *ev)
{
	const __be64 *service = &ev->listener->pub.service_id;

	return &ev->from.port->flows[jhash(service, sizeof(*service), cm_source(&ev->from)) %
				     CM_FLOWS];
}

static bool cm_overdue(const struct cm_id *id)
{
	return time_after(jiffies, id->place.since + msecs_to_jiffies(READ_ONCE(cm_grace_ms)));
}

static bool cm_gives_way(const struct cm_id *old, const unsigned int *flow)
{
	return !old->place.port || cm_overdue(old) || *old->place.flow > 2 * (*flow + 1);
}

static void cm_stop_waiting(struct cm_id *id)
{
	lockdep_assert_held(&id->dev->lock);

	list_del(&id->place.waiting_item);
	id->place.waits_for->turns.waiting_count--;
	id->place.waits_for = NULL;
}

static struct cm_ousted cm_pick(struct cm_id *old)
{
	struct cm_ousted ousted = { old, old->place.waits_for };

	cm_id_ref(old);
	if (ousted.unseen)
		cm_stop_waiting(old);
	return ousted;
}

/*
 * Find room for the request in @ev, which is to become that of @id. Returns false
 * if there is none. Requests that have to give way are put in @ousted, for cm_oust().
 */
bool cm_admit(struct cm_id *id, const struct cm_event *ev, struct cm_ousted ousted[CM_OUSTED_MAX])
{
	struct cm_turns *turns = &ev->listener->turns;
	struct cm_port *port = ev->from.port;
	unsigned int *flow = cm_flow_of(ev);
	struct cm_id *waiting = NULL, *pending = NULL;
	bool waits, crowded;

	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	waits = turns->taken >= (*flow < CM_TURNS ? 2 * CM_TURNS : CM_TURNS);
	if (waits && turns->waiting_count >= READ_ONCE(cm_max_waiting))
		waiting = list_first_entry(&turns->waiting, struct cm_id, place.waiting_item);
	/* A listener serves every port, so its oldest may make no room on this one. */
	if (port->pending_count >= READ_ONCE(cm_max_pending) &&
	    !(waiting && waiting->place.port == port))
		pending = list_first_entry(&port->pending, struct cm_id, place.pending_item);

	crowded = waiting && !cm_gives_way(waiting, flow);
	if (crowded || (pending && !cm_gives_way(pending, flow))) {
		spin_unlock(&id->dev->lock);
		cm_dropped(crowded ? CM_DROP_BACKLOG : CM_DROP_PENDING);
		cm_message_failed(ev, crowded ? "backlog_full" : "port_full");
		return false;
	}
	if (waiting)
		*ousted++ = cm_pick(waiting);
	if (pending)
		*ousted = cm_pick(pending);

	id->place = (struct cm_place) { .port = port, .flow = flow, .since = jiffies };
	list_add_tail(&id->place.pending_item, &port->pending);
	port->pending_count++;
	++*flow;

	if (waits) {
		id->held = true;
		id->place.waits_for = ev->listener;
		list_add_tail(&id->place.waiting_item, &turns->waiting);
		turns->waiting_count++;
	} else {
		turns->taken++;
	}
	spin_unlock(&id->dev->lock);
	return true;
}

/* Take a request that is no longer pending out of the backlog. Returns false if it is not there. */
bool cm_admit_withdraw(struct cm_id *id)
{
	bool unseen;

	spin_lock_irq(&id->dev->lock);
	unseen = id->place.waits_for && !id->place.port;
	if (unseen)
		cm_stop_waiting(id);
	spin_unlock_irq(&id->dev->lock);
	return unseen;
}

/* Once the oldest is overdue, the newest is the likeliest to be wanted still. */
static struct cm_id *cm_next_in_turn(struct cm_turns *turns)
{
	struct cm_id *id;

	id = list_first_entry_or_null(&turns->waiting, struct cm_id, place.waiting_item);
	if (id && cm_overdue(id))
		return list_last_entry(&turns->waiting, struct cm_id, place.waiting_item);
	return id;
}

/* A request has had its turn. A waiting id has no user but us, so nothing can free it. */
void cm_admit_next(struct cm_id *listener)
{
	struct cm_turns *turns = &listener->turns;
	struct cm_id *id = NULL;

	spin_lock_irq(&listener->dev->lock);
	if (turns->taken <= CM_TURNS)
		id = cm_next_in_turn(turns);
	if (id)
		cm_stop_waiting(id);
	else
		turns->taken--;
	spin_unlock_irq(&listener->dev->lock);
	if (!id)
		return;

	spin_lock_irq(&id->lock);
	id->held = false;
	cm_event_kick(id);
	spin_unlock_irq(&id->lock);
}

/* @id is moving to @state, in which it may no longer be pending. */
void cm_admit_update(struct cm_id *id, enum cm_state state)
{
	struct cm_place *place = &id->place;

	lockdep_assert_held(&id->lock);
	if (!place->port || state == CM_REQ_RCVD || state == CM_MRA_REQ_SENT ||
	    state == CM_REP_SENT || state == CM_MRA_REP_RCVD || state == CM_SIDR_REQ_RCVD)
		return;

	spin_lock(&id->dev->lock);
	list_del(&place->pending_item);
	place->port->pending_count--;
	--*place->flow;
	place->port = NULL;
	spin_unlock(&id->dev->lock);
}
