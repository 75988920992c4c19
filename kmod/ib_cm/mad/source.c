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
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "mad.h"

/**
 * struct cm_renewed_gid - a later GID entry for an id's source address; under cm_id.lock
 * @entry: counted
 * @older: the one before, or NULL
 */
struct cm_renewed_gid {
	const struct ib_gid_attr *entry;
	struct cm_renewed_gid *older;
};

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

/* Whether @port has the address @gid on @netdev, or if that is NULL, any. */
bool cm_port_has_source(struct cm_port *port, const struct net_device *netdev,
			const union ib_gid *gid)
{
	struct ib_device *device = port->dev->ib;
	const struct ib_gid_attr *entry;
	struct cm_source source;
	bool found = false;
	int i;

	if (!rdma_protocol_roce(device, port->num))
		return false;

	for (i = 0; !found && i < device->port_data[port->num].immutable.gid_tbl_len; i++) {
		entry = rdma_get_gid_attr(device, port->num, i);
		if (IS_ERR(entry))
			continue;
		found = cm_source_read(entry, &source) && cm_source_matches(&source, netdev, gid);
		rdma_put_gid_attr(entry);
	}
	return found;
}

static void cm_source_drop_renewed(struct cm_id *id)
{
	struct cm_renewed_gid *renewed;

	while ((renewed = id->renewed_gid)) {
		id->renewed_gid = renewed->older;
		rdma_put_gid_attr(renewed->entry);
		kfree(renewed);
	}
}

/* @av is to be the id's primary path. If its source has just been deleted, nothing changes. */
int cm_source_save(struct cm_id *id, const struct cm_av *av)
{
	struct cm_source source = {};

	lockdep_assert_held(&id->lock);

	if (av->ah.type == RDMA_AH_ATTR_TYPE_ROCE && av->ah.grh.sgid_attr &&
	    !cm_source_read(av->ah.grh.sgid_attr, &source))
		return -ENODEV;

	cm_source_drop_renewed(id);
	id->source = source;
	return 0;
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
 * The GID entry to give to the id's consumer, who takes no reference on it. So each
 * entry that was given out is held until the id ends.
 */
const struct ib_gid_attr *cm_source_gid_attr(struct cm_id *id)
{
	struct cm_renewed_gid *renewed = id->renewed_gid;
	const struct ib_gid_attr *last = renewed ? renewed->entry : id->av.ah.grh.sgid_attr;
	const struct ib_gid_attr *entry;
	struct cm_source unused;

	lockdep_assert_held(&id->lock);

	if (!id->source.netdev || !last || cm_source_read(last, &unused))
		return last;
	entry = cm_source_lookup(id);
	if (!entry)
		return last;

	renewed = kmalloc(sizeof(*renewed), GFP_ATOMIC);
	if (!renewed) {
		rdma_put_gid_attr(entry);
		return last;
	}
	*renewed = (struct cm_renewed_gid) { entry, id->renewed_gid };
	id->renewed_gid = renewed;
	return entry;
}

/* The consumer can no longer use the id's GID entries, so release them. */
void cm_source_release(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	cm_source_drop_renewed(id);
	if (id->av.ah.type == RDMA_AH_ATTR_TYPE_ROCE)
		rdma_destroy_ah_attr(&id->av.ah);
}
