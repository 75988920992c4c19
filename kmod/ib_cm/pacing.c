// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pacing. A peer's QP1 has a few hundred receive buffers, and a message that
 * finds none costs a whole resend interval. So only a window of messages to one
 * peer may be unanswered, and the rest wait here.
 *
 * Requests and everything else have a window each. With one, two hosts that
 * connect to each other could fill it with REQs, and leave no room for the REPs
 * that would empty it. Requests also wait until the other lane has drained: a
 * REQ that overtook the DREQ for the same QP would be rejected as stale.
 *
 * Messages that get no answer (RTU, DREP, REJ, MRA) are not paced.
 */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cm.h"

#define CM_WINDOW 64

struct cm_lane {
	struct list_head queue;
	unsigned int used;
};

struct cm_peer_address {
	union ib_gid gid;
	u32 lid;
};

/**
 * struct cm_peer - a port that we send to
 * @node: in cm_port.peers, under cm_device.lock
 * @refs: held by each &struct cm_av, and by @work while it is queued
 * @port: ours; constant, and its device is counted
 * @address: the peer's; constant
 * @work: sends from the queues when there is room again
 * @lock: guards the lanes, and is held while posting, to keep the order
 * @replies: REPs and DREQs
 * @requests: REQs and SIDR_REQs
 */
struct cm_peer {
	struct rb_node node;
	refcount_t refs;
	struct cm_port *port;
	struct cm_peer_address address;
	struct work_struct work;
	spinlock_t lock; /* see above */
	struct cm_lane replies;
	struct cm_lane requests;
};

#define to_peer(rb) rb_entry(rb, struct cm_peer, node)

static struct cm_lane *cm_lane_of(struct cm_id *id)
{
	struct cm_peer *peer = id->av.peer;

	return cm_is_request(cm_wire_kind(&id->kept)) ? &peer->requests :
							&peer->replies;
}

/* The id whose turn it is, if there is room for it. */
static struct cm_id *cm_pace_next(struct cm_peer *peer)
{
	struct cm_lane *lane = &peer->replies;

	lockdep_assert_held(&peer->lock);

	if (list_empty(&lane->queue))
		lane = &peer->requests;
	if (lane->used >= CM_WINDOW)
		return NULL;
	return list_first_entry_or_null(&lane->queue, struct cm_id,
					resend.pace_item);
}

static void cm_pace_enqueue(struct cm_id *id)
{
	struct cm_lane *lane = cm_lane_of(id);

	cm_id_ref(id);
	list_add_tail(&id->resend.pace_item, &lane->queue);
	id->resend.pace = CM_PACE_QUEUED;
	if (lane == &id->av.peer->replies)
		atomic_inc(&id->dev->paced);
}

static void cm_pace_dequeue(struct cm_id *id)
{
	list_del(&id->resend.pace_item);
	cm_id_unref_held(id);
	if (cm_lane_of(id) == &id->av.peer->replies &&
	    atomic_dec_and_test(&id->dev->paced))
		wake_up_var(&id->dev->paced);
}

static void cm_pace_try(struct cm_peer *peer, struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	if (cm_pace_next(peer) != id)
		return;
	cm_pace_dequeue(id);
	cm_lane_of(id)->used++;
	id->resend.pace = CM_PACE_SLOT;
	cm_resend_begin(id);
}

/* Whoever makes room holds the lock of another id, so sending is left to this. */
static void cm_pace_work(struct work_struct *work)
{
	struct cm_peer *peer = container_of(work, struct cm_peer, work);
	struct cm_id *id;

	for (;;) {
		spin_lock_irq(&peer->lock);
		id = cm_pace_next(peer);
		if (id)
			cm_id_ref(id);
		spin_unlock_irq(&peer->lock);
		if (!id)
			break;

		spin_lock_irq(&id->lock);
		spin_lock(&peer->lock);
		cm_pace_try(peer, id);
		spin_unlock(&peer->lock);
		spin_unlock_irq(&id->lock);
		cm_id_unref(id);
		cond_resched();
	}
	cm_peer_put(peer);
}

/* Send the kept message now, or queue it. */
void cm_pace_submit(struct cm_id *id)
{
	struct cm_peer *peer = id->av.peer;

	lockdep_assert_held(&id->lock);

	spin_lock(&peer->lock);
	cm_pace_enqueue(id);
	cm_pace_try(peer, id);
	spin_unlock(&peer->lock);
}

/* Give up the id's slot or its place in the queue, if it has either. */
void cm_pace_leave(struct cm_id *id)
{
	struct cm_peer *peer = id->av.peer;

	lockdep_assert_held(&id->lock);
	if (id->resend.pace == CM_PACE_NONE)
		return;

	spin_lock(&peer->lock);
	if (id->resend.pace == CM_PACE_QUEUED)
		cm_pace_dequeue(id);
	else
		cm_lane_of(id)->used--;
	id->resend.pace = CM_PACE_NONE;

	/* The work starts by taking the lock, so the reference is in time. */
	if (cm_pace_next(peer) && queue_work(cm_timer_wq, &peer->work))
		refcount_inc(&peer->refs);
	spin_unlock(&peer->lock);
}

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
static struct cm_peer *cm_peer_find(struct cm_port *port,
				    const struct cm_peer_address *address,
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

/* Returns the peer that @ah leads to, with a reference, or NULL if out of memory. */
struct cm_peer *cm_peer_get(struct cm_port *port, const struct rdma_ah_attr *ah)
{
	struct cm_peer_address address = { ah->grh.dgid, rdma_ah_get_dlid(ah) };
	struct cm_peer *peer, *fresh;

	peer = cm_peer_find(port, &address, NULL);
	if (peer)
		return peer;

	fresh = fallible_alloc(kzalloc(sizeof(*fresh), GFP_KERNEL));
	if (!fresh)
		return NULL;
	refcount_set(&fresh->refs, 1);
	fresh->port = port;
	fresh->address = address;
	INIT_WORK(&fresh->work, cm_pace_work);
	spin_lock_init(&fresh->lock);
	INIT_LIST_HEAD(&fresh->replies.queue);
	INIT_LIST_HEAD(&fresh->requests.queue);

	peer = cm_peer_find(port, &address, fresh);
	if (peer != fresh)
		kfree(fresh);
	return peer;
}

void cm_peer_put(struct cm_peer *peer)
{
	struct cm_device *dev = peer->port->dev;
	unsigned long flags;
	bool last;

	if (refcount_dec_not_one(&peer->refs))
		return;

	spin_lock_irqsave(&dev->lock, flags);
	last = refcount_dec_and_test(&peer->refs);
	if (last)
		rb_erase(&peer->node, &peer->port->peers);
	spin_unlock_irqrestore(&dev->lock, flags);

	if (last) {
		kfree(peer);
		cm_device_put(dev);
	}
}
