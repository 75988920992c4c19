// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What ib_cm enters in the history of failures. docs/inspect.md has the fields. */
#include "core.h"

static noinline_for_stack void cm_id_failed(struct cm_id *id, struct hawser_why why, int reason)
{
	struct hawser_record rec = {};

	hawser_record_why(&rec, KBUILD_MODNAME, why);
	if (reason)
		hawser_record_add(&rec, "reason=%d", reason);
	if (reason && id->state != CM_SIDR_REQ_SENT && id->state != CM_SIDR_REQ_RCVD)
		hawser_record_add(&rec, "reason_text=%s", ibcm_reject_msg(reason));
	cm_record_subject(&rec, id);
	hawser_record_failure(&rec, 1);
}

/* A wait is over without an answer: its time is up, or its consumer has @withdrawn. */
static noinline_for_stack void cm_wait_failed(struct cm_id *id, bool withdrawn)
{
	struct hawser_record rec = {};

	cm_record_wait(&rec, id);
	if (withdrawn)
		hawser_record_add(&rec, "withdrawn=1");
	cm_record_subject(&rec, id);
	hawser_record_failure(&rec, 1);
}

/* The reason of a REJ that means the same as the status in @msg, or 0. */
static int cm_rej_reason(const struct cm_msg *msg)
{
	if (msg->kind != CM_SIDR_REP)
		return msg->status;
	if (msg->status == IB_SIDR_UNSUPPORTED)
		return IB_CM_REJ_INVALID_SERVICE_ID;
	return msg->status == IB_SIDR_REJECT ? IB_CM_REJ_CONSUMER_DEFINED : 0;
}

static struct hawser_why cm_why_rejected(const struct cm_msg *msg)
{
	switch (cm_rej_reason(msg)) {
	case IB_CM_REJ_INVALID_SERVICE_ID:
		return HAWSER_WHY(NO_LISTENER, "peer_stack");
	case IB_CM_REJ_CONSUMER_DEFINED:
		return HAWSER_WHY(APPLICATION_REJECT, "peer_application");
	case IB_CM_REJ_STALE_CONN:
		return HAWSER_WHY(STALE_CONNECTION, "peer_stack");
	case IB_CM_REJ_TIMEOUT:
		return HAWSER_WHY(GAVE_UP, "peer");
	default:
		return HAWSER_WHY(REJECTED, "peer");
	}
}

static struct hawser_why cm_why_refused(const struct cm_msg *msg)
{
	switch (cm_rej_reason(msg)) {
	case IB_CM_REJ_INVALID_SERVICE_ID:
		return HAWSER_WHY(NO_LISTENER, "local_stack");
	case IB_CM_REJ_CONSUMER_DEFINED:
	case IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED:
		return HAWSER_WHY(APPLICATION_REJECT, "local_application");
	default:
		return HAWSER_WHY(REJECTED, "local");
	}
}

/* The id's consumer has ended it, and ib_cm will send @auto_msg. */
static void cm_record_end(struct cm_id *id, enum cm_auto_msg auto_msg)
{
	bool sidr = auto_msg == CM_AUTO_SIDR_REJECT;
	bool refusal = sidr || auto_msg == CM_AUTO_REJ_CONSUMER;

	if (id->explained ||
	    (!refusal && auto_msg != CM_AUTO_REJ_TIMEOUT && id->state != CM_SIDR_REQ_SENT))
		return;

	if (cm_awaits_peer(id) && cm_is_overdue(id))
		cm_wait_failed(id, true);
	else if (refusal)
		cm_id_failed(id, HAWSER_WHY(APPLICATION_REJECT, "local_application", "closed"),
			     sidr ? IB_SIDR_REJECT : IB_CM_REJ_CONSUMER_DEFINED);
	else
		cm_id_failed(id, HAWSER_WHY(GAVE_UP, "local_application"), 0);
}

/* The id has to make room for a newer request. */
void cm_record_evicted(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	cm_id_failed(id, HAWSER_WHY(PORT_FULL, "local_stack", "ousted"), 0);
	id->explained = true;
}

/* @id is about to take @input, and to send @auto_msg. Record that if it is a failure. */
void cm_record_step(struct cm_id *id, enum cm_input input, enum cm_auto_msg auto_msg,
		    const struct cm_msg *msg)
{
	lockdep_assert_held(&id->lock);

	switch (input) {
	case CM_RX_SIDR_REP:
	case CM_RX_REJ:
	case CM_RX_REJ_STALE:
		/* A peer that gives up on our consumer, or on an impairment, is not to blame. */
		if (msg->kind == CM_REJ && msg->status == IB_CM_REJ_TIMEOUT &&
		    (cm_awaits_peer(id) ? READ_ONCE(id->impaired) : cm_is_overdue(id)))
			cm_wait_failed(id, false);
		else if (msg->status || msg->kind == CM_REJ)
			cm_id_failed(id, cm_why_rejected(msg), msg->status);
		break;
	case CM_SEND_SIDR_REP:
	case CM_SEND_REJ:
		if ((msg->status || msg->kind == CM_REJ) && !id->explained)
			cm_id_failed(id, cm_why_refused(msg), msg->status);
		break;
	case CM_TIMEOUT:
		if (id->state != CM_TIMEWAIT)
			cm_wait_failed(id, false);
		break;
	case CM_END_BUSY:
		/* The states in which -ENOMEM sends no REJ, so that the peer resends. */
		if (cm_fsm_lookup(id->state, CM_END).auto_msg != auto_msg) {
			cm_id_failed(id, HAWSER_WHY(BACKLOG_FULL, "local_application"), 0);
			break;
		}
		fallthrough;
	case CM_END:
		cm_record_end(id, auto_msg);
		break;
	case CM_ABANDON:
		/* Only a removal abandons an id that has not ended. rdma_cm's have, by then. */
		if (!id->ended && id->state != CM_IDLE)
			cm_id_failed(id, HAWSER_WHY(DEVICE_REMOVED, "local_stack"), 0);
		break;
	default:
		break;
	}
}

static void cm_record_origin(struct hawser_record *rec, const struct cm_origin *from)
{
	union ib_gid peer, local;

	if (!rdma_protocol_roce(from->port->dev->ib, from->port->num))
		hawser_record_add(rec, "peer_lid=%u", from->wc.slid);
	else if (cm_origin_gids(from, &peer, &local))
		hawser_record_add(rec, "local=%pI6c\tpeer=%pI6c", &local, &peer);
}

/*
 * Record that the message in @ev failed before it had an id. @other is the id that was in
 * its way, or NULL; its lock must not be held.
 */
void cm_message_failed(const struct cm_event *ev, struct hawser_why why, struct cm_id *other)
{
	struct hawser_record rec = {};
	struct hawser_party party = {};

	hawser_record_why(&rec, KBUILD_MODNAME, why);
	hawser_record_add(&rec, "service=%016llx", ev->msg.service_id);
	cm_record_origin(&rec, &ev->from);
	strscpy(party.device, ev->from.port->dev->ib->name, sizeof(party.device));
	if (ev->listener)
		party.owner = ev->listener->owner;
	hawser_record_subject(&rec, &party, cm_is_request(ev->msg.kind));

	if (other) {
		spin_lock_irq(&other->lock);
		cm_id_party(other, &party);
		spin_unlock_irq(&other->lock);
		hawser_record_party(&rec, "other_", &party);
		hawser_record_add(&rec, "other_age_ms=%llu\tpeer_qpn=%u",
				  hawser_stamp_age_ms(other->created), ev->msg.qpn);
	}
	hawser_record_failure(&rec, 1);
}

/* Whether a failure to send @msg will show in its id's wait, or in how that has just ended. */
static bool cm_shows_in_wait(const struct cm_msg *msg)
{
	if (msg->kind == CM_REJ)
		return msg->status == IB_CM_REJ_TIMEOUT;
	return cm_is_request(msg->kind) || msg->kind == CM_REP || msg->kind == CM_DREQ ||
	       msg->kind == CM_LAP;
}

/**
 * struct cm_unsent_mad - what is recorded of a MAD that has not left
 * @kind: of its message
 * @party: its id, as far as that is known
 * @passive: the peer began
 */
struct cm_unsent_mad {
	enum cm_kind kind;
	struct hawser_party party;
	bool passive;
};

/* Note @why in the id of @mad, and fill in @unsent. Returns true if that is to be recorded. */
static noinline_for_stack bool cm_mark_unsent(struct cm_port *port, const void *mad,
					      enum cm_unsent why, struct cm_unsent_mad *unsent)
{
	struct cm_msg msg;
	struct cm_id *id;

	if (!cm_wire_decode(mad, CM_MAD_SIZE, &msg))
		return false;

	*unsent = (struct cm_unsent_mad) { .kind = msg.kind, .passive = true };
	strscpy(unsent->party.device, port->dev->ib->name, sizeof(unsent->party.device));
	rcu_read_lock();
	/* The one id in a SIDR_REP is the peer's. */
	id = msg.kind == CM_SIDR_REP ? NULL : cm_id_find_rcu(port->dev, msg.local_id);
	if (id) {
		WRITE_ONCE(id->unsent, why);
		cm_id_party(id, &unsent->party);
		unsent->passive = id->passive;
	}
	rcu_read_unlock();
	return why != CM_SENT && !cm_shows_in_wait(&msg);
}

static noinline_for_stack void cm_record_unsent(const struct cm_unsent_mad *unsent,
						const char *detail)
{
	struct hawser_record rec = {};

	hawser_record_why(&rec, KBUILD_MODNAME, HAWSER_WHY(SEND_FAILED, "local_stack", detail));
	hawser_record_add(&rec, "message=%s", cm_kind_name(unsent->kind));
	hawser_record_subject(&rec, &unsent->party, unsent->passive);
	hawser_record_failure(&rec, 1);
}

/*
 * @mad has not left @port; or with CM_SENT, it has, where an earlier one of its id had
 * not. The id may have gone, and its lock may be held, so this takes no lock. Any context.
 */
void cm_record_send(struct cm_port *port, const void *mad, enum cm_unsent why)
{
	struct cm_unsent_mad unsent;

	if (cm_mark_unsent(port, mad, why, &unsent))
		cm_record_unsent(&unsent,
				 cm_port_is_down(port) ? "port_down" : cm_unsent_names[why]);
}
