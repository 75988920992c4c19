// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Applying the rules of "hawser impair" to a MAD that is about to be sent. */
#include <linux/slab.h>

#include "ib_cm/core/peer.h"
#include "mad.h"

/**
 * struct cm_outgoing - the arguments of cm_mad_alloc(), with the address to send to
 * @transit: what the rules see
 * @av: the port, peer and partition
 * @ah: the address
 * @qpn: the peer's QP
 * @again: whether it counts as a retry
 * @mad: the message
 */
struct cm_outgoing {
	struct cm_transit transit;
	const struct cm_av *av;
	const struct rdma_ah_attr *ah;
	u32 qpn;
	bool again;
	const struct cm_mad *mad;
};

/* A copy of that; constant. Its AV has references of its own. */
struct cm_delayed_send {
	struct cm_delayed delayed;
	struct cm_av av;
	u32 qpn;
	bool again;
	struct cm_mad mad;
};

static void cm_send_delayed(struct cm_delayed *delayed)
{
	struct cm_delayed_send *copy = container_of(delayed, typeof(*copy), delayed);
	struct ib_mad_send_buf *buf = cm_mad_alloc(&copy->av, copy->qpn, &copy->mad, copy->again);

	if (!buf)
		cm_record_send(copy->av.port, &copy->mad, CM_UNSENT_NO_ROOM);
	else if (copy->av.peer)
		cm_post_to_peer(copy->av.peer, &copy->av.ah, buf);
	else
		cm_post_uncached(copy->av.port, &copy->av.ah, buf);
	cm_av_release(&copy->av);
	kfree(copy);
}

static struct cm_delayed *cm_copy_outgoing(const struct cm_transit *transit)
{
	const struct cm_outgoing *out = container_of(transit, struct cm_outgoing, transit);
	struct cm_delayed_send *copy = kmalloc(sizeof(*copy), GFP_ATOMIC | __GFP_NOWARN);

	if (!copy)
		return NULL;

	copy->delayed.deliver = cm_send_delayed;
	copy->av = *out->av;
	rdma_copy_ah_attr(&copy->av.ah, out->ah);
	if (copy->av.peer)
		refcount_inc(&copy->av.peer->refs);
	copy->qpn = out->qpn;
	copy->again = out->again;
	copy->mad = *out->mad;
	return &copy->delayed;
}

static noinline_for_stack void cm_describe_outgoing(struct cm_outgoing *out)
{
	struct cm_msg msg;

	out->transit.port = out->av->port;
	out->transit.direction = CM_SENDING;
	out->transit.kind = cm_wire_kind(out->mad);
	out->transit.copy = cm_copy_outgoing;
	if (cm_wire_decode(out->mad, CM_MAD_SIZE, &msg)) {
		out->transit.ids[0] = msg.local_id;
		out->transit.ids[1] = msg.remote_id;
	}
}

/* For cm_post(). Returns true if a rule has dropped or delayed @mad. */
bool cm_impair_send(const struct cm_id *id, const struct rdma_ah_attr *ah,
		    const struct cm_mad *mad, bool again)
{
	struct cm_outgoing out = {
		.transit.passive = id->passive,
		.av = &id->av,
		.ah = ah,
		.qpn = id->pub.remote_cm_qpn,
		.again = again,
		.mad = mad,
	};

	cm_id_party(id, &out.transit.party);
	if (!id->has_ends)
		cm_id_ends(id, &out.transit.party.ends);
	cm_describe_outgoing(&out);
	return cm_impair(&out.transit);
}

/* The same for a reply without an id, to a message that had these @ends. */
bool cm_impair_reply(const struct cm_av *av, const struct hawser_ends *ends,
		     const struct cm_mad *mad, bool again)
{
	struct cm_outgoing out = {
		.transit = { .passive = true, .party.ends = *ends },
		.av = av,
		.ah = &av->ah,
		.qpn = 1,
		.again = again,
		.mad = mad,
	};

	cm_describe_outgoing(&out);
	return cm_impair(&out.transit);
}
