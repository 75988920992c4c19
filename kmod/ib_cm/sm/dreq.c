// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The DREQs that pacing has queued, by local QP. Two things cannot wait for such a
 * DREQ: a REQ or REP for the same QP, which the peer would reject as stale, and the
 * deletion of its source address. Either makes the DREQ skip the queue.
 *
 * An id stays in cm_device.dreqs until its DREQ is sent, and whoever removes it sends
 * that. Until then neither its AV nor its message changes, so the table's lock is
 * enough to send it.
 */
#include <linux/inetdevice.h>
#include <net/ipv6.h>

#include "sm.h"

/*
 * How long the queued DREQs may hold up the deletion of an address, and with it the
 * RTNL. That takes a port that is sending all the while.
 */
#define CM_SOURCE_GOING_WAIT (5 * HZ)

static void cm_dreq_send_entry(struct cm_device *dev, unsigned long qpn)
{
	struct cm_id *id = xa_load(&dev->dreqs, qpn);

	lockdep_assert_held(&dev->dreqs.xa_lock);
	if (!id)
		return;

	cm_post(id, &id->last_mad, false);
	__xa_erase(&dev->dreqs, qpn);
}

/* The id's DREQ has been queued. */
void cm_dreq_insert(struct cm_id *id)
{
	struct cm_device *dev = id->dev;
	u32 qpn = id->params.local_qpn;

	lockdep_assert_held(&id->lock);

	xa_lock(&dev->dreqs);
	cm_dreq_send_entry(dev, qpn);
	if (fallible_int(__xa_insert(&dev->dreqs, qpn, id, GFP_NOWAIT | __GFP_NOWARN)))
		cm_post(id, &id->last_mad, false);
	xa_unlock(&dev->dreqs);
	id->resend.in_dreqs = true;
}

/* Send the id's DREQ, unless that has skipped the queue already. */
void cm_dreq_send(struct cm_id *id)
{
	struct cm_device *dev = id->dev;

	lockdep_assert_held(&id->lock);

	xa_lock(&dev->dreqs);
	if (xa_load(&dev->dreqs, id->params.local_qpn) == id)
		cm_dreq_send_entry(dev, id->params.local_qpn);
	xa_unlock(&dev->dreqs);
	id->resend.in_dreqs = false;
}

/* QP @qpn is about to be connected again. Any context. */
void cm_dreq_send_for_qp(struct cm_device *dev, u32 qpn)
{
	unsigned long flags;

	if (!xa_load(&dev->dreqs, qpn))
		return;

	xa_lock_irqsave(&dev->dreqs, flags);
	cm_dreq_send_entry(dev, qpn);
	xa_unlock_irqrestore(&dev->dreqs, flags);
}

static void cm_dreq_send_from(struct cm_device *dev, const struct net_device *netdev,
			      const union ib_gid *gid, unsigned long deadline)
{
	struct cm_port *port;
	unsigned long qpn;
	struct cm_id *id;
	u32 num;

	xa_for_each(&dev->dreqs, qpn, id) {
		xa_lock_irq(&dev->dreqs);
		id = xa_load(&dev->dreqs, qpn);
		port = id && cm_source_matches(&id->source, netdev, gid) ? id->av.port : NULL;
		if (port)
			cm_dreq_send_entry(dev, qpn);
		xa_unlock_irq(&dev->dreqs);

		if (port && time_before(jiffies, deadline))
			cm_send_throttle(port);
		cond_resched();
	}

	/* Even if none was queued: the DREQs of destroyed ids may be on their way out. */
	rdma_for_each_port(dev->ib, num) {
		port = &dev->ports[num - 1];
		if (cm_sends(port) && time_before(jiffies, deadline) &&
		    cm_port_has_source(port, netdev, gid))
			cm_send_flush(port, deadline);
	}
}

/* Address @gid of @netdev is about to go, or if that is NULL, all of them. */
static void cm_dreq_source_going(const struct net_device *netdev, const union ib_gid *gid)
{
	unsigned long deadline = jiffies + CM_SOURCE_GOING_WAIT;
	struct cm_device *dev;

	down_read(&cm_devices_lock);
	list_for_each_entry(dev, &cm_devices, item)
		cm_dreq_send_from(dev, netdev, gid, deadline);
	up_read(&cm_devices_lock);
}

static int cm_dreq_on_address(struct notifier_block *block, unsigned long event, void *data)
{
	const struct in_ifaddr *address = data;
	union ib_gid gid;

	if (event == NETDEV_DOWN) {
		ipv6_addr_set_v4mapped(address->ifa_address, (struct in6_addr *)&gid);
		cm_dreq_source_going(address->ifa_dev->dev, &gid);
	}
	return NOTIFY_DONE;
}

static int cm_dreq_on_netdev(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == NETDEV_GOING_DOWN)
		cm_dreq_source_going(netdev_notifier_info_to_dev(data), NULL);
	return NOTIFY_DONE;
}

/* Runs before the notifiers that delete the route and GID. IPv6 has none that may sleep. */
static struct notifier_block cm_dreq_address_block = {
	.notifier_call = cm_dreq_on_address,
	.priority = 1,
};

static struct notifier_block cm_dreq_netdev_block = { .notifier_call = cm_dreq_on_netdev };

int cm_dreq_init(void)
{
	int ret = fallible_int(register_netdevice_notifier(&cm_dreq_netdev_block));

	if (ret)
		return ret;
	ret = fallible_int(register_inetaddr_notifier(&cm_dreq_address_block));
	if (ret)
		unregister_netdevice_notifier(&cm_dreq_netdev_block);
	return ret;
}

void cm_dreq_exit(void)
{
	unregister_inetaddr_notifier(&cm_dreq_address_block);
	unregister_netdevice_notifier(&cm_dreq_netdev_block);
}
