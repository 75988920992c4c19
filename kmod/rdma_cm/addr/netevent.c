// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Changes in the network that break connections. A QP's path has the MAC
 * addresses of both ends built in, so it cannot follow when either changes.
 */
#include <linux/jhash.h>
#include <net/netevent.h>

#include "addr.h"

#define CMA_NEIGHBOUR_BUCKETS 256

/* RoCE ids with a route, hashed by interface and destination, which are fixed by then. */
static struct cma_neighbour_bucket {
	spinlock_t lock; /* the list; neighbours are updated in softirqs too */
	struct hlist_head ids;
} cma_neighbours[CMA_NEIGHBOUR_BUCKETS];

static struct cma_neighbour_bucket *cma_neighbour_bucket(int ifindex, const void *ip,
							 size_t len)
{
	return &cma_neighbours[jhash(ip, len, ifindex) % CMA_NEIGHBOUR_BUCKETS];
}

static const void *cma_dst_ip(struct cma_id *id, size_t *len)
{
	union cma_addr *dst = cma_dst(id);

	if (dst->sa.sa_family == AF_INET) {
		*len = sizeof(dst->in.sin_addr);
		return &dst->in.sin_addr;
	}
	*len = sizeof(dst->in6.sin6_addr);
	return &dst->in6.sin6_addr;
}

static struct cma_neighbour_bucket *cma_neighbour_bucket_of(struct cma_id *id)
{
	size_t len;
	const void *ip = cma_dst_ip(id, &len);

	return cma_neighbour_bucket(cma_link(id)->bound_dev_if, ip, len);
}

void cma_neighbour_watch(struct cma_id *id)
{
	struct cma_neighbour_bucket *bucket = cma_neighbour_bucket_of(id);

	spin_lock_bh(&bucket->lock);
	hlist_add_head(&id->neighbour_item, &bucket->ids);
	spin_unlock_bh(&bucket->lock);
}

void cma_neighbour_unwatch(struct cma_id *id)
{
	struct cma_neighbour_bucket *bucket;

	if (hlist_unhashed_lockless(&id->neighbour_item))
		return;

	bucket = cma_neighbour_bucket_of(id);
	spin_lock_bh(&bucket->lock);
	hlist_del_init(&id->neighbour_item);
	spin_unlock_bh(&bucket->lock);
}

static bool cma_uses_netdev(struct cma_id *id, const struct net_device *netdev)
{
	return cma_link(id)->bound_dev_if == netdev->ifindex &&
	       net_eq(cma_link(id)->net, dev_net(netdev));
}

static bool cma_peer_moved(struct cma_id *id, const struct neighbour *neigh, const u8 *mac)
{
	size_t len;
	const void *ip = cma_dst_ip(id, &len);

	return cma_uses_netdev(id, neigh->dev) && len == neigh->tbl->key_len &&
	       !memcmp(ip, neigh->primary_key, len) &&
	       memcmp(cma_link(id)->dst_dev_addr, mac, neigh->dev->addr_len);
}

static int cma_on_netevent(struct notifier_block *block, unsigned long event, void *data)
{
	struct cma_neighbour_bucket *bucket;
	struct neighbour *neigh = data;
	struct cma_mac_change change;
	u8 mac[MAX_ADDR_LEN];
	struct cma_id *id;

	/* An entry that is being resolved or was dropped says nothing about the peer. */
	if (event != NETEVENT_NEIGH_UPDATE || !(READ_ONCE(neigh->nud_state) & NUD_VALID))
		return NOTIFY_DONE;

	neigh_ha_snapshot(mac, neigh, neigh->dev);
	change = (struct cma_mac_change) { HAWSER_WHY(PEER_MOVED, "peer"), neigh->dev, mac };
	bucket = cma_neighbour_bucket(neigh->dev->ifindex, neigh->primary_key,
				      neigh->tbl->key_len);
	spin_lock_bh(&bucket->lock);
	hlist_for_each_entry(id, &bucket->ids, neighbour_item) {
		if (!cma_peer_moved(id, neigh, mac))
			continue;
		cma_mac_change_add(&change, id);
		cma_post(id, CMA_PENDING_UNREACHABLE);
	}
	cma_mac_change_end(&change);
	spin_unlock_bh(&bucket->lock);
	return NOTIFY_DONE;
}

static void cma_check_failover(struct list_head *ids, const struct net_device *bond)
{
	struct cma_mac_change change = {
		HAWSER_WHY(LINK_CHANGED, "local_stack"), bond, bond->dev_addr
	};
	struct cma_id *id;

	list_for_each_entry(id, ids, dev_item) {
		if (!cma_uses_netdev(id, bond) ||
		    !memcmp(cma_link(id)->src_dev_addr, bond->dev_addr, bond->addr_len))
			continue;
		cma_mac_change_add(&change, id);
		cma_post(id, CMA_PENDING_ADDR_CHANGE);
	}
	cma_mac_change_end(&change);
}

static int cma_on_netdev(struct notifier_block *block, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);
	struct cma_device *dev;

	if (event != NETDEV_BONDING_FAILOVER || !netif_is_bond_master(netdev))
		return NOTIFY_DONE;

	rcu_read_lock();
	list_for_each_entry_rcu(dev, &cma_devices, item) {
		spin_lock(&dev->lock);
		cma_check_failover(&dev->user_ids, netdev);
		cma_check_failover(&dev->kernel_ids, netdev);
		spin_unlock(&dev->lock);
	}
	rcu_read_unlock();
	return NOTIFY_DONE;
}

static struct notifier_block cma_netevent_block = { .notifier_call = cma_on_netevent };
static struct notifier_block cma_netdev_block = { .notifier_call = cma_on_netdev };

int cma_netevents_init(void)
{
	int i, ret;

	for (i = 0; i < CMA_NEIGHBOUR_BUCKETS; i++)
		spin_lock_init(&cma_neighbours[i].lock);

	ret = fallible_int(register_netdevice_notifier(&cma_netdev_block));
	if (ret)
		return ret;
	ret = fallible_int(register_netevent_notifier(&cma_netevent_block));
	if (ret)
		unregister_netdevice_notifier(&cma_netdev_block);
	return ret;
}

void cma_netevents_exit(void)
{
	unregister_netevent_notifier(&cma_netevent_block);
	unregister_netdevice_notifier(&cma_netdev_block);
}
