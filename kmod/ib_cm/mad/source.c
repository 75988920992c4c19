// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The source address of a RoCE connection, which can be deleted and added again. It
 * then has a new GID entry, and nothing can be sent from the old one. While anyone
 * holds the old entry, its index stays taken, and the address returns at another
 * index.
 *
 * So an id saves the address itself, and looks its GID entry up again once the old
 * one is deleted. An id that has ended holds no entry at all.
 */
#include <linux/netdevice.h>
#include <rdma/ib_cache.h>

#include "mad.h"

/* Returns false if @entry has been deleted. */
static bool cm_source_read(const struct ib_gid_attr *entry, struct cm_source *source)
{
	struct net_device *netdev;

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(entry);
	if (!IS_ERR(netdev))
		*source = (struct cm_source) {
			entry->gid, netdev, dev_net(netdev)->ns.inum, entry->gid_type
		};
	rcu_read_unlock();
	return !IS_ERR(netdev);
}

/* A send from a deleted address fails in the driver, and rxe's QP1 never recovers from that. */
bool cm_source_exists(const struct rdma_ah_attr *ah)
{
	struct cm_source unused;

	/* There is no entry if the id has ended, or a consumer's path does not suit the port. */
	return ah->type != RDMA_AH_ATTR_TYPE_ROCE ||
	       (ah->grh.sgid_attr && cm_source_read(ah->grh.sgid_attr, &unused));
}

static void cm_source_drop_renewed(struct cm_id *id)
{
	if (id->renewed_gid)
		rdma_put_gid_attr(id->renewed_gid);
	id->renewed_gid = NULL;
}

/* The id has a new primary path. */
void cm_source_save(struct cm_id *id)
{
	const struct rdma_ah_attr *ah = &id->av.ah;

	lockdep_assert_held(&id->lock);

	cm_source_drop_renewed(id);
	id->source.netdev = NULL;
	if (ah->type == RDMA_AH_ATTR_TYPE_ROCE && ah->grh.sgid_attr)
		cm_source_read(ah->grh.sgid_attr, &id->source);
}

/* Returns the current entry for the id's address, with a reference, or NULL. Any context. */
const struct ib_gid_attr *cm_source_lookup(const struct cm_id *id)
{
	const struct cm_source *source = &id->source;
	const struct ib_gid_attr *entry;
	struct cm_source found;

	if (!source->netdev)
		return NULL;
	entry = rdma_find_gid_by_port(id->dev->ib, &source->gid, source->type, id->av.port->num,
				      source->netdev);
	if (IS_ERR(entry))
		return NULL;
	if (cm_source_read(entry, &found) && found.netns == source->netns)
		return entry;
	rdma_put_gid_attr(entry);
	return NULL;
}

/*
 * The GID entry to give to the id's consumer, who takes no reference on it. Each
 * entry that was given out must be held until the id ends, so this moves on to a new
 * one only once.
 */
const struct ib_gid_attr *cm_source_gid_attr(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	if (cm_source_exists(&id->av.ah))
		return id->av.ah.grh.sgid_attr;
	if (!id->renewed_gid)
		id->renewed_gid = cm_source_lookup(id);
	return id->renewed_gid ?: id->av.ah.grh.sgid_attr;
}

/* The consumer can no longer use the id's GID entries, so release them. */
void cm_source_release(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	cm_source_drop_renewed(id);
	if (id->av.ah.type == RDMA_AH_ATTR_TYPE_ROCE)
		rdma_destroy_ah_attr(&id->av.ah);
}
