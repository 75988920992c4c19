// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What ib_cm says of an id, wherever that is shown: whose it is, and what it waits for. */
#include <rdma/ib_cache.h>

#include "core.h"

static_assert(HAWSER_DEVICE_SIZE == IB_DEVICE_NAME_MAX);

const char * const cm_unsent_names[] = {
	[CM_UNSENT_SOURCE_GONE]	= "source_gone",
	[CM_UNSENT_QP_ERROR]	= "qp_error",
	[CM_UNSENT_NO_ROOM]	= "no_room",
	[CM_UNSENT_DRIVER]	= "driver",
};

const char * const cm_impairment_names[CM_IMPAIRMENTS] = {
	[CM_UNIMPAIRED]	= "none",
	[CM_DROPPED]	= "dropped",
	[CM_DELAYED]	= "delayed",
	[CM_DUPLICATED]	= "duplicated",
};

/* The id's device must not have been removed. */
void cm_id_party(const struct cm_id *id, struct hawser_party *party)
{
	*party = (struct hawser_party) { .owner = id->owner };
	strscpy(party->device, id->dev->ib->name, sizeof(party->device));
	if (id->has_ends)
		party->ends = id->ends;
}

/* An id can outlast its consumer's module, and %ps would then print an address. */
ib_cm_handler cm_shown_handler(const struct cm_id *id)
{
	return kref_read(&id->users) ? id->pub.cm_handler : NULL;
}

/* The id's service and path: what stands for its addresses if rdma_cm has given it none. */
void cm_record_path(struct hawser_record *rec, const struct cm_id *id)
{
	const struct rdma_ah_attr *ah = &id->av.ah;

	lockdep_assert_held(&id->lock);

	hawser_record_add(rec, "service=%016llx", be64_to_cpu(id->pub.service_id));
	if (!id->av.port)
		return;
	if (ah->type == RDMA_AH_ATTR_TYPE_ROCE)
		hawser_record_add(rec, "local=%pI6c\tpeer=%pI6c", &id->source.gid, &ah->grh.dgid);
	else
		hawser_record_add(rec, "peer_lid=%u", rdma_ah_get_dlid(ah));
}

void cm_record_history(struct hawser_record *rec, const struct cm_id *id)
{
	u64 history;

	lockdep_assert_held(&id->lock);

	hawser_record_add(rec, "resends=%u", id->resend.total);
	for (history = id->history; history; history >>= BITS_PER_BYTE)
		hawser_record_add(rec, "was=%s", cm_state_name((u8)history - 1));
}

/* All but the reason, for the line of a failure or a wait. */
void cm_record_subject(struct hawser_record *rec, const struct cm_id *id)
{
	struct hawser_party party;

	cm_id_party(id, &party);
	if (!id->has_ends)
		cm_record_path(rec, id);
	if (!party.owner.name[0] && cm_shown_handler(id))
		hawser_record_add(rec, "handler=%ps", id->pub.cm_handler);
	hawser_record_subject(rec, &party, id->passive);

	hawser_record_add(rec, "id=%08x\tstate=%s\twait_ms=%llu", be32_to_cpu(id->pub.local_id),
			  cm_state_name(id->state), hawser_stamp_age_ms(id->entered));
	if (id->has_heard)
		hawser_record_add(rec, "heard=%s\theard_ms=%llu", cm_kind_name(id->heard),
				  hawser_stamp_age_ms(id->heard_stamp));
	cm_record_history(rec, id);
}

/* An adapter completes its sends without an error while it has no link. */
bool cm_port_is_down(const struct cm_port *port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(port->dev->ib, port->num, &state) &&
	       state != IB_PORT_ACTIVE;
}

/*
 * Whether pacing has held the id's message back for most of its wait. At a deadline the
 * slot of one id goes to the next, whose message then leaves at the last moment.
 */
static bool cm_was_paced(const struct cm_id *id)
{
	s64 sent_ms = ktime_ms_delta(ktime_get(), id->resend.since);

	return id->resend.pace == CM_PACE_QUEUED ||
	       (id->resend.copy == CM_COPY_FIRST &&
		2 * sent_ms + HAWSER_STAMP_MS < hawser_stamp_age_ms(id->entered));
}

/* Begin the line of an id whose last message has had no answer. */
static void cm_record_unanswered(struct hawser_record *rec, const struct cm_id *id)
{
	struct hawser_why why = HAWSER_WHY(SILENT_PEER, "peer");
	bool slow = id->state == CM_MRA_REQ_RCVD || id->state == CM_MRA_REP_RCVD ||
		    id->state == CM_MRA_LAP_RCVD;
	enum cm_kind kind = cm_wire_kind(&id->last_mad);
	u8 impaired = READ_ONCE(id->impaired);
	enum cm_kind hit = impaired % CM_KINDS;
	u8 unsent = READ_ONCE(id->unsent);

	lockdep_assert_held(&id->lock);

	/* A peer that has asked for time needs neither a resend, nor to ask again. */
	if (slow && (hit == kind || hit == CM_MRA))
		impaired = 0;

	if (id->av.port && cm_port_is_down(id->av.port))
		why = HAWSER_WHY(SEND_FAILED, "local_stack", "port_down");
	else if (unsent)
		why = HAWSER_WHY(SEND_FAILED, "local_stack", cm_unsent_names[unsent]);
	else if (cm_was_paced(id))
		why = HAWSER_WHY(PACED, "local_stack");
	else if (impaired)
		why = HAWSER_WHY(IMPAIRED, "local_stack", cm_impairment_names[impaired / CM_KINDS]);
	else if (slow)
		why = HAWSER_WHY(SLOW_PEER, "peer_application");

	hawser_record_why(rec, KBUILD_MODNAME, why);
	hawser_record_add(rec, "message=%s", cm_kind_name(kind));
	if (why.cause == HAWSER_IMPAIRED)
		hawser_record_add(rec, "impaired=%s", cm_kind_name(hit));
}

bool cm_awaits_peer(const struct cm_id *id)
{
	switch (id->state) {
	case CM_REQ_SENT:
	case CM_MRA_REQ_RCVD:
	case CM_REP_SENT:
	case CM_MRA_REP_RCVD:
	case CM_DREQ_SENT:
	case CM_CLOSING:
	case CM_SIDR_REQ_SENT:
	case CM_LAP_SENT:
	case CM_MRA_LAP_RCVD:
		return true;
	default:
		return false;
	}
}

/* The message that the id's consumer has yet to answer, or CM_KINDS. */
static enum cm_kind cm_owed_an_answer(const struct cm_id *id)
{
	switch (id->state) {
	case CM_REQ_RCVD:
	case CM_MRA_REQ_SENT:
		return CM_REQ;
	case CM_REP_RCVD:
	case CM_MRA_REP_SENT:
		return CM_REP;
	case CM_DREQ_RCVD:
		return CM_DREQ;
	case CM_SIDR_REQ_RCVD:
		return CM_SIDR_REQ;
	case CM_LAP_RCVD:
	case CM_MRA_LAP_SENT:
		return CM_LAP;
	default:
		return CM_KINDS;
	}
}

/* Whether the id has been waiting, for either side, for longer than is usual. */
bool cm_is_overdue(const struct cm_id *id)
{
	bool late = hawser_stamp_age_ms(id->entered) >= HAWSER_LONG_WAIT_MS;

	lockdep_assert_held(&id->lock);

	if (cm_awaits_peer(id))
		return late || id->resend.copy != CM_COPY_FIRST || READ_ONCE(id->unsent) ||
		       READ_ONCE(id->impaired);
	return late && cm_owed_an_answer(id) != CM_KINDS;
}

/* Begin the line of an id that waits, for either side. */
void cm_record_wait(struct hawser_record *rec, const struct cm_id *id)
{
	if (cm_awaits_peer(id)) {
		cm_record_unanswered(rec, id);
		return;
	}
	hawser_record_why(rec, KBUILD_MODNAME,
			  HAWSER_WHY(SLOW_APPLICATION, "local_application",
				     id->backlogged ? "backlogged" : NULL));
	hawser_record_add(rec, "message=%s", cm_kind_name(cm_owed_an_answer(id)));
}
