// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address handles (AHs), and posting MADs with them. To create an AH, some drivers
 * wait for their firmware, and spin if they may not sleep. So only workers create
 * AHs. Each peer caches its AHs briefly, and a MAD that matches one is posted at
 * once. Any other MAD waits for the peer's worker, and so do all that follow it.
 *
 * On RoCE each connection has its own flow label, which only spreads traffic over
 * equal links. A MAD may be sent with another connection's label. A cached AH expires
 * before the first resend, so one dead link cannot cut off every connection to a
 * peer.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "ib_cm/core/peer.h"
#include "mad.h"

/* The AHs that a port's peers may cache. ocrdma has 512 for all its users. */
#define CM_AHS_CACHED 128

/**
 * struct cm_ah - an AH that MADs can share
 * @refs: held by each MAD that is being sent, and by cm_peer.ahs
 * @ib: the driver's AH; constant
 * @attr: what it was made from; constant, and @ib holds its GID entry
 */
struct cm_ah {
	refcount_t refs;
	struct ib_ah *ib;
	struct rdma_ah_attr attr;
};

/**
 * struct cm_unposted - a MAD that waits for its peer's worker
 * @item: in cm_peer.tx_queue
 * @buf: the MAD; constant
 * @attr: its address; constant, and holds its GID entry
 */
struct cm_unposted {
	struct list_head item;
	struct ib_mad_send_buf *buf;
	struct rdma_ah_attr attr;
};

/* May sleep. */
void cm_ah_put(struct cm_ah *ah)
{
	if (!ah || !refcount_dec_and_test(&ah->refs))
		return;

	rdma_destroy_ah(ah->ib, RDMA_DESTROY_AH_SLEEPABLE);
	kfree(ah);
	cm_object_add(CM_OBJ_LINGERING, -1);
}

static struct cm_ah *cm_ah_create(struct cm_port *port, struct rdma_ah_attr *attr)
{
	/* Reclaim must not wait for storage that is reconnecting through us. */
	unsigned int noio = memalloc_noio_save();
	struct cm_ah *ah = fallible_alloc(kzalloc(sizeof(*ah), GFP_KERNEL));

	/* bnxt_re frees its part of a deleted GID entry, whoever holds that, and would read it. */
	if (ah && cm_source_exists(attr))
		ah->ib = fallible_ptr(rdma_create_ah(port->agent->qp->pd, attr,
						     RDMA_CREATE_AH_SLEEPABLE));
	memalloc_noio_restore(noio);
	if (!ah || IS_ERR_OR_NULL(ah->ib)) {
		kfree(ah);
		return NULL;
	}

	refcount_set(&ah->refs, 1);
	ah->attr = *attr;
	cm_object_add(CM_OBJ_LINGERING, 1);
	return ah;
}

/* Padding that differs would only cost another AH. */
static bool cm_ah_fits(const struct cm_ah *ah, const struct rdma_ah_attr *wanted)
{
	struct rdma_ah_attr attr = *wanted;

	if (attr.type == RDMA_AH_ATTR_TYPE_ROCE)
		attr.grh.flow_label = ah->attr.grh.flow_label;
	return !memcmp(&attr, &ah->attr, sizeof(attr));
}

static struct cm_ah *cm_ah_find(struct cm_peer *peer, const struct rdma_ah_attr *attr)
{
	int i;

	lockdep_assert_held(&peer->tx_lock);

	for (i = 0; i < CM_PEER_AHS && peer->ahs[i]; i++)
		if (cm_ah_fits(peer->ahs[i], attr))
			return peer->ahs[i];
	return NULL;
}

/* Put @ah, or NULL, first in the peer's cache, and drop the oldest entry. */
static void cm_ah_rotate(struct cm_peer *peer, struct cm_ah *ah)
{
	int i;

	spin_lock_irq(&peer->tx_lock);
	if (ah) {
		refcount_inc(&ah->refs);
		atomic_inc(&peer->port->ahs_cached);
	}
	for (i = 0; i < CM_PEER_AHS; i++)
		swap(peer->ahs[i], ah);
	spin_unlock_irq(&peer->tx_lock);

	if (ah)
		atomic_dec(&peer->port->ahs_cached);
	cm_ah_put(ah);
}

static void cm_ah_drop_all(struct cm_peer *peer)
{
	int i;

	for (i = 0; i < CM_PEER_AHS; i++)
		cm_ah_rotate(peer, NULL);
}

static void cm_ah_expire(struct work_struct *work)
{
	struct cm_peer *peer = container_of(work, struct cm_peer, ah_expiry.work);

	cm_ah_drop_all(peer);
	cm_peer_put(peer);
}

/* Returns an AH for @attr with a reference, or NULL. May sleep. */
static struct cm_ah *cm_ah_get(struct cm_peer *peer, struct rdma_ah_attr *attr)
{
	struct cm_ah *ah;

	spin_lock_irq(&peer->tx_lock);
	ah = cm_ah_find(peer, attr);
	if (ah)
		refcount_inc(&ah->refs);
	spin_unlock_irq(&peer->tx_lock);
	if (ah)
		return ah;

	ah = cm_ah_create(peer->port, attr);
	if (!ah || atomic_read(&peer->port->ahs_cached) >= CM_AHS_CACHED)
		return ah;

	cm_ah_rotate(peer, ah);
	refcount_inc(&peer->refs);
	if (!queue_delayed_work(cm_timer_wq, &peer->ah_expiry, HAWSER_CACHE_TTL))
		refcount_dec(&peer->refs);
	/* cm_ah_invalidate() may have been here already. */
	if (!cm_source_exists(attr))
		cm_ah_drop_all(peer);
	return ah;
}

/* Takes over @buf. The caller has a reference on @ah, or holds it in the cache. */
static void cm_ah_post(struct cm_port *port, struct cm_ah *ah, const struct rdma_ah_attr *attr,
		       struct ib_mad_send_buf *buf)
{
	if (ah && cm_source_exists(&ah->attr)) {
		buf->ah = ah->ib;
		buf->context[0] = ah;
		refcount_inc(&ah->refs);
		if (!fallible_int(ib_post_send_mad(buf, NULL)))
			return;
		refcount_dec(&ah->refs);
	}
	cm_dropped(CM_DROP_TX_FAILED);
	cm_record_send(port, buf->mad,
		       cm_source_exists(attr) ? CM_UNSENT_DRIVER : CM_UNSENT_SOURCE_GONE);
	cm_mad_free(port, buf);
}

static void cm_tx_work(struct work_struct *work)
{
	struct cm_peer *peer = container_of(work, struct cm_peer, tx_work);
	struct cm_unposted *mad;
	struct cm_ah *ah;

	spin_lock_irq(&peer->tx_lock);
	while ((mad = list_first_entry_or_null(&peer->tx_queue, struct cm_unposted, item))) {
		spin_unlock_irq(&peer->tx_lock);
		ah = cm_ah_get(peer, &mad->attr);

		spin_lock_irq(&peer->tx_lock);
		list_del(&mad->item);
		cm_ah_post(peer->port, ah, &mad->attr, mad->buf);
		spin_unlock_irq(&peer->tx_lock);

		if (atomic_dec_and_test(&peer->port->unposted))
			wake_up(&peer->port->drained);
		cm_ah_put(ah);
		rdma_destroy_ah_attr(&mad->attr);
		kfree(mad);
		cond_resched();
		spin_lock_irq(&peer->tx_lock);
	}
	spin_unlock_irq(&peer->tx_lock);
	cm_peer_put(peer);
}

static void cm_tx_defer(struct cm_peer *peer, const struct rdma_ah_attr *attr,
			struct ib_mad_send_buf *buf)
{
	struct cm_unposted *mad = fallible_alloc(kmalloc(sizeof(*mad), GFP_ATOMIC));

	lockdep_assert_held(&peer->tx_lock);
	if (!mad) {
		cm_ah_post(peer->port, NULL, attr, buf);
		return;
	}

	atomic_inc(&peer->port->unposted);
	mad->buf = buf;
	rdma_copy_ah_attr(&mad->attr, attr);
	/* The work item takes the lock first, so it cannot drop this reference early. */
	if (list_empty(&peer->tx_queue) && queue_work(cm_timer_wq, &peer->tx_work))
		refcount_inc(&peer->refs);
	list_add_tail(&mad->item, &peer->tx_queue);
}

/* Post @buf to @peer at @attr, after all that came before. Takes over @buf. Any context. */
void cm_post_to_peer(struct cm_peer *peer, const struct rdma_ah_attr *attr,
		     struct ib_mad_send_buf *buf)
{
	unsigned long flags;
	struct cm_ah *ah;

	spin_lock_irqsave(&peer->tx_lock, flags);
	ah = list_empty(&peer->tx_queue) ? cm_ah_find(peer, attr) : NULL;
	if (ah)
		cm_ah_post(peer->port, ah, attr, buf);
	else
		cm_tx_defer(peer, attr, buf);
	spin_unlock_irqrestore(&peer->tx_lock, flags);
}

/* Post @buf with an AH of its own. Takes over @buf. May sleep. */
void cm_post_uncached(struct cm_port *port, struct rdma_ah_attr *attr, struct ib_mad_send_buf *buf)
{
	struct cm_ah *ah = cm_ah_create(port, attr);

	cm_ah_post(port, ah, attr, buf);
	cm_ah_put(ah);
}

void cm_ah_init(struct cm_peer *peer)
{
	spin_lock_init(&peer->tx_lock);
	INIT_LIST_HEAD(&peer->tx_queue);
	INIT_WORK(&peer->tx_work, cm_tx_work);
	INIT_DELAYED_WORK(&peer->ah_expiry, cm_ah_expire);
}

/* An address has changed. A cached AH would keep its GID index from being reused. */
void cm_ah_invalidate(struct cm_port *port)
{
	struct cm_peer *peer = NULL;

	while ((peer = cm_peer_next(port, peer)))
		cm_ah_drop_all(peer);
}

/* No id can send any more. Post what is still queued, and empty the AH caches. */
void cm_ah_flush(struct cm_port *port)
{
	struct cm_peer *peer = NULL;

	while ((peer = cm_peer_next(port, peer))) {
		flush_work(&peer->tx_work);
		flush_delayed_work(&peer->ah_expiry);
	}
}
