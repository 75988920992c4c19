// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An application's path records. The ABI's format is InfiniBand's, so on RoCE we have to
 * find the GID entry and the next hop's MAC address.
 */
#include <hawser/addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_marshall.h>

#include "iucm.h"

#define IUCM_NEIGHBOUR_MS 1000

/**
 * struct iucm_lookup - a neighbour lookup, on the stack of the command
 * @dev: whose wait queue to wake
 * @link: ib_core's work area
 * @status: -EINPROGRESS, and then the result; set under the lock of that queue
 */
struct iucm_lookup {
	struct iucm_device *dev;
	struct rdma_dev_addr link;
	int status;
};

union iucm_ip {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

static void iucm_path_convert(struct sa_path_rec *path, const struct ib_user_path_rec *given)
{
	*path = (struct sa_path_rec) {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.ib = { .dlid = given->dlid, .slid = given->slid },
		.pkey = given->pkey,
		.sl = given->sl,
		.flow_label = given->flow_label,
		.hop_limit = given->hop_limit,
		.traffic_class = given->traffic_class,
		.mtu = given->mtu,
		.rate = given->rate,
		.packet_life_time = given->packet_life_time,
	};
	memcpy(&path->sgid, given->sgid, sizeof(path->sgid));
	memcpy(&path->dgid, given->dgid, sizeof(path->dgid));

	/* Omni-Path's LIDs are too long for their fields, and travel in the GIDs. */
	if (ib_is_opa_gid(&path->sgid) || ib_is_opa_gid(&path->dgid)) {
		path->rec_type = SA_PATH_REC_TYPE_OPA;
		sa_path_set_slid(path, opa_get_lid_from_gid(&path->sgid));
		sa_path_set_dlid(path, opa_get_lid_from_gid(&path->dgid));
	}
}

/*
 * Copy a path in, with each value cut to its field on the wire. Programs pass on
 * what they were given: librdmacm's flow label has a stray bit on RoCE, and the
 * SA's bytes have a selector above the MTU, the rate and the lifetime.
 */
int iucm_path_fetch(struct sa_path_rec *path, u64 from)
{
	struct ib_user_path_rec given;

	if (!from)
		return -EINVAL;
	if (fallible_copy(copy_from_user(&given, u64_to_user_ptr(from), sizeof(given))))
		return -EFAULT;

	given.flow_label &= cpu_to_be32(IB_GRH_FLOWLABEL_MASK);
	given.sl &= GENMASK(3, 0);
	given.mtu &= GENMASK(3, 0);
	given.rate &= GENMASK(5, 0);
	given.packet_life_time &= GENMASK(5, 0);
	if (given.mtu > OPA_MTU_10240)
		return -EINVAL;

	iucm_path_convert(path, &given);
	return 0;
}

/* Of a GID's entries, RoCE v2's is the one that can be routed. */
static const struct ib_gid_attr *iucm_find_gid(struct ib_device *device, const union ib_gid *gid)
{
	static const enum ib_gid_type types[] = {
		IB_GID_TYPE_ROCE_UDP_ENCAP, IB_GID_TYPE_ROCE, IB_GID_TYPE_IB,
	};
	const struct ib_gid_attr *entry;
	int i;

	for (i = 0; i < ARRAY_SIZE(types); i++) {
		entry = rdma_find_gid(device, gid, types[i], NULL);
		if (!IS_ERR(entry))
			return entry;
	}
	return ERR_PTR(-EADDRNOTAVAIL);
}

static void iucm_lookup_done(int status, struct sockaddr *src, struct rdma_dev_addr *link,
			     void *context)
{
	struct iucm_lookup *lookup = context;
	wait_queue_head_t *queue = &lookup->dev->lookups;

	hawser_addr_answered(&lookup->link);
	spin_lock_irq(&queue->lock);
	WRITE_ONCE(lookup->status, status);
	wake_up_all_locked(queue);
	spin_unlock_irq(&queue->lock);
}

/* ib_core searches all lookups for the one to cancel, so an answered one is left alone. */
static void iucm_lookup_end(struct iucm_lookup *lookup)
{
	wait_queue_head_t *queue = &lookup->dev->lookups;
	bool answered;

	spin_lock_irq(&queue->lock);
	answered = lookup->status != -EINPROGRESS;
	spin_unlock_irq(&queue->lock);
	if (answered)
		return;

	/* One more, since a lookup of ib_core's own may have used this place on the stack. */
	rdma_addr_cancel(&lookup->link);
	hawser_addr_cancel(&lookup->link);
}

/* A removal needs the caller's mutex, and so cuts the wait short. */
static int iucm_find_neighbour(struct iucm_device *dev, const struct ib_gid_attr *sgid,
			       struct sa_path_rec *path)
{
	struct iucm_lookup lookup = { dev, { .net = &init_net, .sgid_attr = sgid }, -EINPROGRESS };
	union iucm_ip src, dst;
	int ret;

	rdma_gid2ip((struct sockaddr *)&src, &path->sgid);
	rdma_gid2ip((struct sockaddr *)&dst, &path->dgid);
	ret = fallible_int(rdma_resolve_ip(&src.sa, &dst.sa, &lookup.link, IUCM_NEIGHBOUR_MS,
					   iucm_lookup_done, true, &lookup));
	if (ret)
		return ret;

	ret = wait_event_killable(dev->lookups,
				  READ_ONCE(lookup.status) != -EINPROGRESS || READ_ONCE(dev->gone));
	iucm_lookup_end(&lookup);
	if (ret || lookup.status)
		return ret ?: lookup.status == -EINPROGRESS ? -ENXIO : lookup.status;

	path->rec_type = sa_conv_gid_to_pathrec_type(sgid->gid_type);
	path->roce = (struct sa_path_rec_roce) { .route_resolved = true };
	sa_path_set_dmac(path, lookup.link.dst_dev_addr);
	path->hop_limit = path->hop_limit ?: lookup.link.hoplimit;
	return 0;
}

/* Make @path usable. Returns its source GID's entry with a reference, or an ERR_PTR(). */
const struct ib_gid_attr *iucm_path_resolve(struct iucm_device *dev, struct sa_path_rec *path)
{
	const struct ib_gid_attr *sgid = iucm_find_gid(dev->ib, &path->sgid);
	int ret = 0;

	if (IS_ERR(sgid))
		return sgid;

	if (path->mtu > IB_MTU_4096 && !rdma_cap_opa_mad(dev->ib, sgid->port_num))
		ret = -EINVAL;
	else if (rdma_protocol_roce(dev->ib, sgid->port_num))
		ret = iucm_find_neighbour(dev, sgid, path);
	if (!ret)
		return sgid;
	rdma_put_gid_attr(sgid);
	return ERR_PTR(ret);
}
