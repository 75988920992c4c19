// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building an address vector (AV) from a path record. */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "ib_cm/core/peer.h"
#include "mad.h"

/* Returns the peer that @ah leads to, with a reference, or NULL if out of memory. */
struct cm_peer *cm_peer_get(struct cm_port *port, const struct rdma_ah_attr *ah)
{
	struct cm_peer_address address = { ah->grh.dgid, rdma_ah_get_dlid(ah) };
	struct cm_peer *peer, *fresh;

	peer = cm_peer_find(port, &address, NULL);
	if (peer)
		return peer;

	fresh = fallible_alloc(kzalloc(sizeof(*fresh), hawser_gfp()));
	if (!fresh)
		return NULL;
	refcount_set(&fresh->refs, 1);
	fresh->port = port;
	fresh->address = address;
	spin_lock_init(&fresh->lock);
	cm_ah_init(fresh);

	peer = cm_peer_find(port, &address, fresh);
	if (peer != fresh)
		kfree(fresh);
	return peer;
}

static struct cm_port *cm_path_port(struct cm_device *dev,
				    struct sa_path_rec *path,
				    const struct ib_gid_attr *sgid)
{
	struct cm_port *port;

	if (sgid && sgid->device != dev->ib)
		return NULL;

	if (sgid) {
		port = &dev->ports[sgid->port_num - 1];
	} else {
		sgid = rdma_find_gid(dev->ib, &path->sgid,
				     sa_conv_pathrec_to_gid_type(path), NULL);
		if (IS_ERR(sgid))
			return NULL;
		port = &dev->ports[sgid->port_num - 1];
		rdma_put_gid_attr(sgid);
	}
	return port->agent ? port : NULL;
}

/* Fill in @av for @path. @sgid is its source GID's entry, or NULL to look it up. */
int cm_av_from_path(struct cm_device *dev, struct sa_path_rec *path,
		    const struct ib_gid_attr *sgid, struct cm_av *av)
{
	struct cm_av new = { .port = cm_path_port(dev, path, sgid) };
	int ret;

	if (!new.port)
		return -EINVAL;

	ret = ib_find_cached_pkey(dev->ib, new.port->num, be16_to_cpu(path->pkey),
				  &new.pkey_index) ?:
	      fallible_int(ib_init_ah_attr_from_path(dev->ib, new.port->num, path, &new.ah, sgid));
	if (ret)
		return ret;

	/* The consumer's entry has been deleted, or its path is not one for RoCE. */
	if (!cm_source_exists(&new.ah)) {
		cm_av_release(&new);
		return sgid ? -ENODEV : -EINVAL;
	}

	new.peer = cm_peer_get(new.port, &new.ah);
	if (!new.peer) {
		cm_av_release(&new);
		return -ENOMEM;
	}
	new.timeout = min(cm_time_round_trip(path->packet_life_time), 31U);
	*av = new;
	return 0;
}
