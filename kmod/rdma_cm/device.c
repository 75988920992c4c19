// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Adding and removing devices: rdma_cm as a client of ib_core. */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cma.h"

static const struct cma_transport *cma_transport_of(struct ib_device *device, u32 port)
{
	if (rdma_cap_iw_cm(device, port))
		return &cma_transport_iw;
	if (!rdma_cap_ib_cm(device, port))
		return NULL;
	return rdma_protocol_roce(device, port) ? &cma_transport_roce :
						  &cma_transport_ib;
}

static void cma_notify_removal(struct cma_id *id, struct cma_device *dev)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_DEVICE_REMOVAL };
	bool affected;

	rdma_lock_handler(&id->pub);
	cma_lock(id);
	/* While we waited, it may have been destroyed, or its bind undone. */
	affected = id->dev == dev && !cma_is_dead(id);
	if (affected)
		cma_mark_dead(id, CMA_DEVICE_REMOVAL);
	cma_unlock(id);

	if (affected && cma_call_handler(id, &event))
		cma_destroy_unlock(id);
	else
		rdma_unlock_handler(&id->pub);
}

/* Set @closed, so that @ids gets no more entries, and notify each id on that list. */
static void cma_notify_all(struct cma_device *dev, bool *closed, struct list_head *ids)
{
	struct cma_id *id;

	spin_lock(&dev->lock);
	WRITE_ONCE(*closed, true);
	cma_device_failed(ids);
	while ((id = list_first_entry_or_null(ids, struct cma_id, dev_item))) {
		list_move_tail(&id->dev_item, &dev->notified);
		cma_id_get(id);
		spin_unlock(&dev->lock);

		if (id->wildcard.owner)
			cma_dev_listener_remove(id);
		else
			cma_notify_removal(id, dev);
		cma_id_put(id);
		cond_resched();

		spin_lock(&dev->lock);
	}
	spin_unlock(&dev->lock);
}

static void cma_device_free(struct kref *kref)
{
	kfree(container_of(kref, struct cma_device, kref));
}

static struct cma_device *cma_device_get(struct ib_device *device)
{
	struct cma_device *dev, *found = NULL;

	rcu_read_lock();
	list_for_each_entry_rcu(dev, &cma_devices, item) {
		if (dev->ib == device) {
			kref_get(&dev->kref);
			found = dev;
		}
	}
	rcu_read_unlock();
	return found;
}

/**
 * rdma_cm_evict_users() - give user ids their DEVICE_REMOVAL ahead of the others
 * @device: a device that is being removed
 *
 * ib_core removes its clients in reverse order of loading, and ib_uverbs blocks
 * until applications have closed the device. They have to be told before that,
 * and only rdma_ucm is sure to have been loaded after ib_uverbs.
 */
void rdma_cm_evict_users(struct ib_device *device)
{
	struct cma_device *dev = cma_device_get(device);

	if (!dev)
		return;
	cma_notify_all(dev, &dev->closed_to_users, &dev->user_ids);
	kref_put(&dev->kref, cma_device_free);
}
EXPORT_SYMBOL_NS_GPL(rdma_cm_evict_users, HAWSER_INTERNAL);

/**
 * rdma_cm_admit_users() - undo rdma_cm_evict_users()
 * @device: the device
 *
 * rdma_ucm cannot tell its own unloading from the removal of every device.
 */
void rdma_cm_admit_users(struct ib_device *device)
{
	struct cma_device *dev = cma_device_get(device);

	if (!dev)
		return;
	spin_lock(&dev->lock);
	WRITE_ONCE(dev->closed_to_users, false);
	spin_unlock(&dev->lock);
	kref_put(&dev->kref, cma_device_free);
}
EXPORT_SYMBOL_NS_GPL(rdma_cm_admit_users, HAWSER_INTERNAL);

static bool cma_device_unused(struct cma_device *dev)
{
	bool unused;

	spin_lock(&dev->lock);
	unused = list_empty(&dev->notified);
	spin_unlock(&dev->lock);
	return unused;
}

static void cma_device_remove(struct ib_device *device, void *data)
{
	struct cma_device *dev = data;

	/* It stays listed meanwhile, so that debugfs shows the ids that we wait for. */
	cma_notify_all(dev, &dev->closed, &dev->user_ids);
	cma_notify_all(dev, &dev->closed, &dev->kernel_ids);
	wait_var_event(&dev->notified, cma_device_unused(dev));

	mutex_lock(&cma_topology);
	list_del_rcu(&dev->item);
	mutex_unlock(&cma_topology);
	synchronize_rcu();

	kref_put(&dev->kref, cma_device_free);
	cma_object_add(CMA_OBJ_DEVICE, -1);
}

static int cma_device_add(struct ib_device *device)
{
	struct cma_device *dev;
	bool usable = false;
	LIST_HEAD(failed);
	u32 port;

	rdma_for_each_port(device, port)
		usable = usable || cma_transport_of(device, port);
	if (!usable)
		return -EOPNOTSUPP;

	dev = fallible_alloc(kzalloc(struct_size(dev, ports, device->phys_port_cnt),
				     GFP_KERNEL));
	if (!dev)
		return -ENOMEM;

	dev->ib = device;
	kref_init(&dev->kref);
	spin_lock_init(&dev->lock);
	INIT_LIST_HEAD(&dev->user_ids);
	INIT_LIST_HEAD(&dev->kernel_ids);
	INIT_LIST_HEAD(&dev->notified);
	rdma_for_each_port(device, port) {
		cma_port(dev, port)->transport = cma_transport_of(device, port);
		/* GID types are numbered by age, and the newest is the best. */
		cma_defaults(dev, port)->gid_type =
			__fls(roce_gid_type_mask_support(device, port) | 1);
	}
	ib_set_client_data(device, &cma_client, dev);
	cma_object_add(CMA_OBJ_DEVICE, 1);

	mutex_lock(&cma_topology);
	cma_restrack_probe(device);
	dev->serial = ++cma_last_serial;
	list_add_tail_rcu(&dev->item, &cma_devices);
	cma_listen_add_device(dev, &failed);
	mutex_unlock(&cma_topology);

	cma_dev_listeners_destroy(&failed);
	return 0;
}

struct ib_client cma_client = {
	.name = "cma",
	.add = cma_device_add,
	.remove = cma_device_remove,
};
