// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What ib_cm enters in the history of failures. docs/inspect.md has the fields. */
#include "core.h"

static void cm_record_device(struct hawser_record *rec, const struct cm_device *dev)
{
	hawser_record_name(rec, "device", dev->ib->name, sizeof(dev->ib->name));
}

/* The id's device, service and peer: all that a resent request has in common with the first. */
static void cm_record_ends(struct hawser_record *rec, struct cm_id *id)
{
	const struct rdma_ah_attr *ah = &id->av.ah;

	lockdep_assert_held(&id->lock);

	cm_record_device(rec, id->dev);
	hawser_record_add(rec, "service=%016llx", be64_to_cpu(id->pub.service_id));
	if (!id->av.port)
		return;
	if (ah->type == RDMA_AH_ATTR_TYPE_ROCE)
		hawser_record_add(rec, "peer=%pI6c", &ah->grh.dgid);
	else
		hawser_record_add(rec, "peer_lid=%u", rdma_ah_get_dlid(ah));
}

void cm_record_id(struct hawser_record *rec, struct cm_id *id)
{
	u64 history = id->history;

	cm_record_ends(rec, id);
	hawser_record_add(rec, "id=%08x\tstate=%s\tresends=%u\tcreator=%d",
			  be32_to_cpu(id->pub.local_id), cm_state_name(id->state),
			  id->resend.total, id->creator);
	for (; history; history >>= BITS_PER_BYTE)
		hawser_record_add(rec, "was=%s", cm_state_name((u8)history - 1));
}

static noinline_for_stack void cm_id_failed(struct cm_id *id, const char *what, int reason)
{
	struct hawser_record rec = {};

	hawser_record_add(&rec, "layer=ib_cm\twhat=%s\treason=%d", what, reason);
	if (reason && id->state != CM_SIDR_REQ_SENT && id->state != CM_SIDR_REQ_RCVD)
		hawser_record_add(&rec, "reason_text=%s", ibcm_reject_msg(reason));
	cm_record_id(&rec, id);
	hawser_record_failure(&rec, id->passive);
}

/* Each resend of the REQ gets a new id. Leave the id out, so that all count as one failure. */
static noinline_for_stack void cm_id_backlog_full(struct cm_id *id)
{
	struct hawser_record rec = {};

	hawser_record_add(&rec, "layer=ib_cm\twhat=backlog_full");
	cm_record_ends(&rec, id);
	hawser_record_failure(&rec, id->passive);
}

/* @id is about to take @input, and to send @auto_msg. Record that if it is a failure. */
void cm_record_step(struct cm_id *id, enum cm_input input, enum cm_auto_msg auto_msg,
		    const struct cm_msg *msg)
{
	lockdep_assert_held(&id->lock);

	switch (input) {
	case CM_RX_SIDR_REP:
	case CM_SEND_SIDR_REP:
		if (msg->status)
			cm_id_failed(id, input == CM_RX_SIDR_REP ? "rejected" : "refused",
				     msg->status);
		break;
	case CM_RX_REJ:
	case CM_RX_REJ_STALE:
		cm_id_failed(id, "rejected", msg->status);
		break;
	case CM_SEND_REJ:
		cm_id_failed(id, "refused", msg->status);
		break;
	case CM_TIMEOUT:
		if (id->state != CM_TIMEWAIT)
			cm_id_failed(id, "timeout", 0);
		break;
	case CM_EVICT:
		cm_id_failed(id, "ousted", 0);
		break;
	case CM_END_BUSY:
		/* The states in which -ENOMEM sends no REJ, so that the peer resends. */
		if (cm_fsm_lookup(id->state, CM_END).auto_msg != auto_msg)
			cm_id_backlog_full(id);
		fallthrough;
	case CM_END:
		if (auto_msg == CM_AUTO_REJ_CONSUMER)
			cm_id_failed(id, "refused", IB_CM_REJ_CONSUMER_DEFINED);
		else if (auto_msg == CM_AUTO_SIDR_REJECT)
			cm_id_failed(id, "refused", IB_SIDR_REJECT);
		else if (auto_msg == CM_AUTO_REJ_TIMEOUT)
			cm_id_failed(id, "withdrawn", 0);
		break;
	default:
		break;
	}
}

/* Record that the message in @ev failed before it had an id. */
void cm_message_failed(const struct cm_event *ev, const char *what)
{
	const struct cm_origin *from = &ev->from;
	struct hawser_record rec = {};
	union ib_gid peer, local;

	hawser_record_add(&rec, "layer=ib_cm\twhat=%s", what);
	cm_record_device(&rec, from->port->dev);
	hawser_record_add(&rec, "service=%016llx", ev->msg.service_id);
	if (!rdma_protocol_roce(from->port->dev->ib, from->port->num))
		hawser_record_add(&rec, "peer_lid=%u", from->wc.slid);
	else if (!ib_get_gids_from_rdma_hdr((const void *)&from->grh,
					    cm_origin_is_ipv4(from) ? RDMA_NETWORK_IPV4 :
								      RDMA_NETWORK_IPV6,
					    &peer, &local))
		hawser_record_add(&rec, "peer=%pI6c", &peer);
	hawser_record_failure(&rec, true);
}
