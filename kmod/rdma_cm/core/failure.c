// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What rdma_cm enters in the history of failures, and what its ids wait for. ib_cm does
 * both for the connections that it carries, so those are left out here.
 */
#include <linux/seq_file.h>

#include "core.h"

/* One packet can move a peer under any number of ids. Past this many, one stands for the rest. */
#define CMA_MAC_CHANGE_RECORDS 32

static void cma_record_why(struct hawser_record *rec, struct hawser_why why, int status)
{
	hawser_record_why(rec, KBUILD_MODNAME, why);
	if (status)
		hawser_record_add(rec, "status=%d", status);
}

static void cma_record_subject(struct hawser_record *rec, struct cma_id *id)
{
	enum cma_state state = READ_ONCE(id->state);
	struct hawser_party party;

	cma_id_party(id, &party);
	hawser_record_subject(rec, &party, id->passive || state == CMA_LISTEN);
	hawser_record_add(rec, "id_state=%s\twait_ms=%llu", cma_state_name(state),
			  hawser_stamp_age_ms(READ_ONCE(id->entered)));
}

static void cma_record_netdev(struct hawser_record *rec, const struct net_device *netdev)
{
	if (netdev)
		hawser_record_name(rec, "interface", netdev->name, sizeof(netdev->name));
}

/* Record a failure of @id. Here and below, the caller keeps it from being freed. */
void cma_id_failed(struct cma_id *id, struct hawser_why why, int status)
{
	cma_link_failed(id, why, 0, status);
}

/* The same for one that has to do with an interface. */
void cma_link_failed(struct cma_id *id, struct hawser_why why, int ifindex, int status)
{
	struct hawser_record rec = {};

	cma_record_why(&rec, why, status);
	rcu_read_lock();
	cma_record_netdev(&rec, dev_get_by_index_rcu(cma_link(id)->net, ifindex));
	rcu_read_unlock();
	cma_record_subject(&rec, id);
	hawser_record_failure(&rec, 1);
}

/* @id cannot have the port that @holder has. The caller holds the lock of their bucket. */
void cma_port_clashed(struct cma_id *id, struct cma_id *holder, int status)
{
	struct hawser_record rec = {};
	struct hawser_party party;

	cma_record_why(&rec, HAWSER_WHY(ADDRESS_IN_USE, "local_application"), status);
	cma_record_subject(&rec, id);
	cma_id_party(holder, &party);
	hawser_record_party(&rec, "other_", &party);
	hawser_record_add(&rec, "other_state=%s\tother_age_ms=%llu",
			  cma_state_name(READ_ONCE(holder->state)),
			  hawser_stamp_age_ms(holder->created));
	hawser_record_failure(&rec, 1);
}

static void cma_record_mac_change(const struct cma_mac_change *change, unsigned int count)
{
	bool peers = change->why.cause == HAWSER_PEER_MOVED;
	struct rdma_dev_addr *link = cma_link(change->last);
	int len = change->netdev->addr_len;
	struct hawser_record rec = {};

	cma_record_why(&rec, change->why, peers ? -ETIMEDOUT : 0);
	cma_record_netdev(&rec, change->netdev);
	hawser_record_add(&rec, "old_mac=%*phC\tnew_mac=%*phC",
			  len, peers ? link->dst_dev_addr : link->src_dev_addr, len, change->mac);
	cma_record_subject(&rec, change->last);
	hawser_record_failure(&rec, count);
}

/* @change affects @id. The caller keeps that from being freed until cma_mac_change_end(). */
void cma_mac_change_add(struct cma_mac_change *change, struct cma_id *id)
{
	/* It will get no event. */
	if (READ_ONCE(id->finished) || cma_is_dead(id))
		return;

	change->last = id;
	if (++change->ids <= CMA_MAC_CHANGE_RECORDS)
		cma_record_mac_change(change, 1);
}

void cma_mac_change_end(const struct cma_mac_change *change)
{
	if (change->ids > CMA_MAC_CHANGE_RECORDS)
		cma_record_mac_change(change, change->ids - CMA_MAC_CHANGE_RECORDS);
}

/* @id is about to get @event, which has a status. */
void cma_event_failed(struct cma_id *id, const struct rdma_cm_event *event)
{
	struct hawser_why why = HAWSER_WHY(ERROR, "local_stack", rdma_event_msg(event->event));

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_ERROR:
		/* That of a lookup has been recorded by addr/resolve.c. */
		if (!id->conn_id)
			return;
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		why = HAWSER_WHY(NO_ROUTE, "local_stack", "path");
		break;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_DISCONNECTED:
		if (!cma_is_iwarp(id))
			return;
		if (event->event == RDMA_CM_EVENT_REJECTED)
			why = HAWSER_WHY(REJECTED, "peer", "iwarp");
		else if (event->event == RDMA_CM_EVENT_UNREACHABLE)
			why = HAWSER_WHY(SILENT_PEER, "peer", "iwarp");
		break;
	default:
		break;
	}
	cma_id_failed(id, why, event->status);
}

/* A request has reached no handler. @listener is the one that came closest, or NULL. */
void cma_request_failed(const struct cma_request *req, struct hawser_why why,
			const struct hawser_party *listener)
{
	struct hawser_record rec = {};
	struct hawser_party party = {};

	cma_record_why(&rec, why, 0);
	hawser_record_add(&rec, "service=%016llx", be64_to_cpu(req->service_id));
	cma_record_netdev(&rec, req->netdev);
	strscpy(party.device, req->device->name, sizeof(party.device));
	cma_ends_of(&req->local, &req->remote, &party.ends);
	hawser_record_subject(&rec, &party, true);
	if (listener)
		hawser_record_party(&rec, "other_", listener);
	hawser_record_failure(&rec, 1);
}

static void cma_ids_removed(struct cma_id *example, unsigned int count)
{
	struct hawser_record rec = {};
	struct hawser_party party;

	cma_record_why(&rec, HAWSER_WHY(DEVICE_REMOVED, "local_stack"), 0);
	cma_id_party(example, &party);
	hawser_record_subject(&rec, &party, false);
	hawser_record_failure(&rec, count);
}

/*
 * The device of @ids, whose lock is held, is going. There may be very many, so
 * neighbours with one owner are recorded together. A wildcard listener comes to no harm.
 */
void cma_device_failed(struct list_head *ids)
{
	struct cma_id *id, *first = NULL;
	unsigned int count = 0;

	list_for_each_entry(id, ids, dev_item) {
		if (id->wildcard.owner)
			continue;
		if (count && strcmp(id->owner.name, first->owner.name)) {
			cma_ids_removed(first, count);
			count = 0;
		}
		if (!count++)
			first = id;
	}
	if (count)
		cma_ids_removed(first, count);
}

/* Whether the id has been waiting for longer than is usual, and if so, @why. */
static bool cma_is_overdue(struct cma_id *id, struct hawser_why *why)
{
	enum cma_state state = READ_ONCE(id->state);

	if (state == CMA_ADDR_QUERY)
		*why = HAWSER_WHY(NO_ROUTE, "local_stack", "neighbour");
	else if (state == CMA_ROUTE_QUERY || state == CMA_ADDRINFO_QUERY)
		*why = HAWSER_WHY(NO_ROUTE, "local_stack", "path");
	else if (cma_is_dead(id) || READ_ONCE(id->conn_id))
		return false;
	else if (READ_ONCE(id->connecting))
		*why = HAWSER_WHY(SILENT_PEER, "peer", "iwarp");
	else if (READ_ONCE(id->unanswered))
		*why = HAWSER_WHY(SLOW_APPLICATION, "local_application");
	else
		return false;
	return hawser_stamp_age_ms(READ_ONCE(id->entered)) >= HAWSER_LONG_WAIT_MS;
}

static noinline_for_stack void cma_wait_ended(struct cma_id *id, struct hawser_why why)
{
	struct hawser_record rec = {};

	cma_record_why(&rec, why, 0);
	hawser_record_add(&rec, "withdrawn=1");
	cma_record_subject(&rec, id);
	hawser_record_failure(&rec, 1);
}

/* @id is being destroyed. If it has long been waiting, its consumer has given up. */
void cma_id_withdrawn(struct cma_id *id)
{
	struct hawser_why why;

	if (unlikely(cma_is_overdue(id, &why)))
		cma_wait_ended(id, why);
}

static noinline_for_stack void cma_show_why(struct seq_file *s, struct cma_id *id,
					    struct hawser_why why)
{
	struct hawser_record rec = {};

	cma_record_why(&rec, why, 0);
	cma_record_subject(&rec, id);
	seq_printf(s, "%s\n", rec.text);
}

/* The id's line of the "waits" file, if it has one. */
void cma_show_wait(struct seq_file *s, struct cma_id *id)
{
	struct hawser_why why;

	if (cma_is_overdue(id, &why))
		cma_show_why(s, id, why);
}
