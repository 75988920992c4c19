// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The response AV: the address for answering a received MAD. On RoCE it takes a
 * neighbour lookup, for which ib_core makes us wait on one ordered queue. So each
 * port caches its recent results, and a burst of requests from one peer shares a few
 * lookups.
 */
#include <linux/jhash.h>
#include <linux/netdevice.h>
#include <net/netevent.h>
#include <rdma/ib_cache.h>

#include "mad.h"

static atomic_t cm_link_changes;

/**
 * ib_cm_link_changes() - count the changes to any interface or neighbour
 *
 * The result of a lookup is stale if this has moved since the lookup began.
 *
 * Context: Any.
 * Return: the count, which wraps.
 */
u32 ib_cm_link_changes(void)
{
	return atomic_read_acquire(&cm_link_changes);
}
EXPORT_SYMBOL_NS_GPL(ib_cm_link_changes, HAWSER_INTERNAL);

static int cm_on_link_change(struct notifier_block *block, unsigned long event, void *data)
{
	atomic_inc_return_release(&cm_link_changes);
	return NOTIFY_DONE;
}

static struct notifier_block cm_netdev_block = { .notifier_call = cm_on_link_change };
static struct notifier_block cm_netevent_block = { .notifier_call = cm_on_link_change };

int cm_response_av_init(void)
{
	int ret = fallible_int(register_netdevice_notifier(&cm_netdev_block));

	if (ret)
		return ret;
	ret = fallible_int(register_netevent_notifier(&cm_netevent_block));
	if (ret)
		unregister_netdevice_notifier(&cm_netdev_block);
	return ret;
}

void cm_response_av_exit(void)
{
	unregister_netevent_notifier(&cm_netevent_block);
	unregister_netdevice_notifier(&cm_netdev_block);
}

/* Fill in @key. Returns the cache entry that it hashes to, or NULL if it is not to be cached. */
static struct cm_av_cache_entry *cm_av_cache_entry_for(const struct cm_origin *from,
						       struct cm_av_cache_key *key)
{
	const struct ib_wc *wc = &from->wc;
	struct cm_port *port = from->port;

	memset(key, 0, sizeof(*key));
	if (!rdma_protocol_roce(port->dev->ib, port->num) || !(wc->wc_flags & IB_WC_GRH))
		return NULL;

	key->network = cm_origin_network(from);
	if (ib_get_gids_from_rdma_hdr((const void *)&from->grh, key->network,
				      &key->remote, &key->local))
		return NULL;
	key->vlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : U16_MAX;
	key->links = ib_cm_link_changes();
	return &port->av_cache[jhash(&key->remote, sizeof(key->remote), 0) % CM_AV_CACHE_SIZE];
}

static bool cm_av_cache_lookup(const struct cm_origin *from, const struct cm_av_cache_entry *entry,
			       const struct cm_av_cache_key *key, struct rdma_ah_attr *ah)
{
	u32 class_and_flow = be32_to_cpu(from->grh.version_tclass_flow);
	struct cm_device *dev = from->port->dev;
	const struct ib_gid_attr *gid;
	bool found;

	spin_lock_irq(&dev->lock);
	found = !memcmp(&entry->key, key, sizeof(*key)) &&
		time_in_range_open(jiffies, entry->resolved, entry->resolved + HAWSER_CACHE_TTL);
	if (found)
		*ah = entry->ah;
	spin_unlock_irq(&dev->lock);
	if (!found)
		return false;

	/* The cache holds no reference, which would keep the GID entry from being deleted. */
	gid = rdma_get_gid_attr(dev->ib, from->port->num, ah->grh.sgid_index);
	if (IS_ERR(gid))
		return false;
	if (gid != ah->grh.sgid_attr || memcmp(&gid->gid, &key->local, sizeof(gid->gid))) {
		rdma_put_gid_attr(gid);
		return false;
	}

	ah->sl = from->wc.sl;
	ah->grh.flow_label = class_and_flow & IB_GRH_FLOWLABEL_MASK;
	ah->grh.traffic_class = class_and_flow >> 20;
	return true;
}

/* Fill in @av, but for its peer. On RoCE this may wait a second for a neighbour. */
int cm_response_av(const struct cm_origin *from, struct cm_av *av)
{
	struct cm_port *port = from->port;
	struct cm_av_cache_key key;
	struct cm_av_cache_entry *entry = cm_av_cache_entry_for(from, &key);
	struct rdma_ah_attr known;
	int ret;

	*av = (struct cm_av) { .port = port, .pkey_index = from->wc.pkey_index };
	if (entry && cm_av_cache_lookup(from, entry, &key, &known)) {
		av->ah = known;
		return 0;
	}

	ret = fallible_int(ib_init_ah_attr_from_wc(port->dev->ib, port->num, &from->wc,
						   &from->grh, &av->ah));
	if (ret) {
		cm_dropped(CM_DROP_NO_ROUTE);
	} else if (entry) {
		spin_lock_irq(&port->dev->lock);
		*entry = (struct cm_av_cache_entry) { key, jiffies, av->ah };
		spin_unlock_irq(&port->dev->lock);
	}
	return ret;
}
