// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Applying the rules of "hawser impair" to a message that has just been decoded. */
#include <linux/slab.h>

#include "rx.h"

/**
 * struct cm_incoming - a message that has come
 * @transit: what the rules see
 * @ev: the message
 * @receive: takes over an event like @ev
 */
struct cm_incoming {
	struct cm_transit transit;
	const struct cm_event *ev;
	cm_receive_fn receive;
};

/* A copy of that; constant. */
struct cm_delayed_receive {
	struct cm_delayed delayed;
	struct cm_event ev;
	cm_receive_fn receive;
};

static void cm_receive_delayed(struct cm_delayed *delayed)
{
	struct cm_delayed_receive *copy = container_of(delayed, typeof(*copy), delayed);
	struct cm_event *ev;

	if (!READ_ONCE(delayed->port->dev->gone)) {
		ev = cm_event_alloc(GFP_KERNEL);
		if (ev) {
			*ev = copy->ev;
			copy->receive(ev);
		} else {
			cm_dropped(CM_DROP_NO_RESOURCES);
		}
	}
	kfree(copy);
}

static struct cm_delayed *cm_copy_incoming(const struct cm_transit *transit)
{
	const struct cm_incoming *in = container_of(transit, struct cm_incoming, transit);
	struct cm_delayed_receive *copy = kmalloc(sizeof(*copy), GFP_ATOMIC | __GFP_NOWARN);

	if (!copy)
		return NULL;

	copy->delayed.deliver = cm_receive_delayed;
	copy->ev = *in->ev;
	copy->receive = in->receive;
	return &copy->delayed;
}

/* Add what the message's recipient knows of its connection. */
static void cm_describe_recipient(struct cm_id *id, struct cm_transit *transit)
{
	struct hawser_ends *ends = &transit->party.ends;

	spin_lock_irq(&id->lock);
	transit->ids[1] = be32_to_cpu(id->pub.local_id);
	transit->passive = id->passive;
	transit->party.owner = id->owner;
	if (id->has_ends)
		*ends = id->ends;
	else if (id->av.port)
		cm_id_ends(id, ends);
	spin_unlock_irq(&id->lock);
}

/*
 * Returns true if a rule has dropped or delayed the message in @ev, which stays the caller's.
 * @id is its recipient or NULL, and this puts the reference. A copy goes to @receive.
 */
bool cm_impair_receive(const struct cm_event *ev, struct cm_id *id, cm_receive_fn receive)
{
	struct cm_incoming in = {
		.transit = {
			.port = ev->from.port,
			.direction = CM_RECEIVING,
			.kind = ev->msg.kind,
			.ids = { ev->msg.local_id },
			.passive = true,
			.copy = cm_copy_incoming,
		},
		.ev = ev,
		.receive = receive,
	};

	cm_message_ends(ev, &in.transit.party.ends);
	if (id) {
		cm_describe_recipient(id, &in.transit);
		cm_id_unref(id);
	}
	return cm_impair(&in.transit);
}
