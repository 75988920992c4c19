// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A port's table of peers. Each lasts while an AV, a flow or a cached AH refers to it. */
#include <linux/slab.h>

#include "peer.h"

#define to_peer(rb) rb_entry(rb, struct cm_peer, node)

static int cm_peer_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &to_peer(node)->address,
		      offsetofend(struct cm_peer_address, lid));
}

static bool cm_peer_less(struct rb_node *a, const struct rb_node *b)
{
	return cm_peer_cmp(&to_peer(a)->address, b) < 0;
}

/* Find the peer at @address and take a reference, or else enter @fresh. */
struct cm_peer *cm_peer_find(struct cm_port *port, const struct cm_peer_address *address,
			     struct cm_peer *fresh)
{
	struct cm_peer *peer = fresh;
	struct rb_node *node;

	spin_lock_irq(&port->dev->lock);
	node = rb_find(address, &port->peers, cm_peer_cmp);
	if (node) {
		peer = to_peer(node);
		refcount_inc(&peer->refs);
	} else if (fresh) {
		kref_get(&port->dev->kref);
		rb_add(&fresh->node, &port->peers, cm_peer_less);
	}
	spin_unlock_irq(&port->dev->lock);
	return peer;
}

void cm_peer_put(struct cm_peer *peer)
{
	struct cm_device *dev = peer->port->dev;
	unsigned long flags;

	if (!refcount_dec_and_lock_irqsave(&peer->refs, &dev->lock, &flags))
		return;
	__acquire(&dev->lock); /* sparse cannot see that the call took it */
	rb_erase(&peer->node, &peer->port->peers);
	spin_unlock_irqrestore(&dev->lock, flags);

	kfree(peer);
	cm_device_put(dev);
}

/* Returns the peer after @previous, or the first, and moves the reference there. May sleep. */
struct cm_peer *cm_peer_next(struct cm_port *port, struct cm_peer *previous)
{
	struct cm_peer *peer;

	cond_resched();
	spin_lock_irq(&port->dev->lock);
	peer = rb_entry_safe(previous ? rb_next(&previous->node) : rb_first(&port->peers),
			     struct cm_peer, node);
	if (peer)
		refcount_inc(&peer->refs);
	spin_unlock_irq(&port->dev->lock);

	if (previous)
		cm_peer_put(previous);
	return peer;
}

void cm_av_release(struct cm_av *av)
{
	if (!av->port)
		return;

	if (av->peer)
		cm_peer_put(av->peer);
	rdma_destroy_ah_attr(&av->ah);
	memset(av, 0, sizeof(*av));
}
