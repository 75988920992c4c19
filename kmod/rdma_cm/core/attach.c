// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The list of devices, and the ids that are attached to each. */
#include <linux/wait_bit.h>
#include <rdma/ib_cache.h>

#include "core.h"
#include "trace.h"

/* Guards the next two, and the wildcard listeners of conn/listen.c. */
DEFINE_MUTEX(cma_topology);
LIST_HEAD(cma_devices);
u64 cma_last_serial;

/* Whether a removal bars @id from @dev. Only a hint without the device's lock. */
bool cma_device_closed(struct cma_device *dev, struct cma_id *id)
{
	return READ_ONCE(dev->closed) || (id->user && READ_ONCE(dev->closed_to_users));
}

/*
 * Attach @id to a port, or with @port 0, to the device as a whole. From here on
 * the device cannot go until the id detaches. Does not sleep.
 */
int cma_attach(struct cma_id *id, struct cma_device *dev, u32 port)
{
	u32 some_port = port ?: rdma_start_port(dev->ib);
	const struct cma_transport *transport = cma_port(dev, some_port)->transport;
	int ret = -ENODEV;

	lockdep_assert_held(&id->lock);

	spin_lock(&dev->lock);
	if (transport && !cma_device_closed(dev, id)) {
		id->dev = dev;
		id->transport = transport;
		id->gid_type = READ_ONCE(cma_defaults(dev, some_port)->gid_type);
		id->pub.port_num = port;
		id->pub.device = dev->ib;
		cma_link(id)->transport = rdma_node_get_transport(dev->ib->node_type);
		list_add_tail(&id->dev_item,
			      id->user ? &dev->user_ids : &dev->kernel_ids);
		trace_cm_id_attach(id);
		ret = 0;
	}
	spin_unlock(&dev->lock);
	return ret;
}

void cma_detach(struct cma_id *id)
{
	struct rdma_dev_addr *link = cma_link(id);
	struct cma_device *dev = id->dev;

	lockdep_assert_held(&id->lock);
	if (!dev)
		return;

	if (link->sgid_attr)
		rdma_put_gid_attr(link->sgid_attr);
	link->sgid_attr = NULL;

	/* Removal reads the list under the lock, so @dev lasts until the unlock. */
	spin_lock(&dev->lock);
	id->dev = NULL;
	id->pub.device = NULL;
	id->pub.port_num = 0;
	list_del(&id->dev_item);
	if (dev->closed && list_empty(&dev->notified))
		wake_up_var(&dev->notified);
	spin_unlock(&dev->lock);
}
