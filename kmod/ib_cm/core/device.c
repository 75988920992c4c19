// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The list of devices, and references on them. */
#include <linux/slab.h>

#include "core.h"

/* The key to our data on a device. cm_client_register() adds what ib_core is to call. */
struct ib_client cm_client = { .name = "cm" };

DECLARE_RWSEM(cm_devices_lock);
LIST_HEAD(cm_devices);

static void cm_device_release(struct kref *kref)
{
	struct cm_device *dev = container_of(kref, struct cm_device, kref);

	xa_destroy(&dev->ids);
	xa_destroy(&dev->dreqs);
	kvfree_rcu(dev, rcu);
}

void cm_device_put(struct cm_device *dev)
{
	kref_put(&dev->kref, cm_device_release);
}

/* Returns our side of @device with a reference, or NULL. */
struct cm_device *cm_device_find(struct ib_device *device)
{
	struct cm_device *dev;

	rcu_read_lock();
	dev = ib_get_client_data(device, &cm_client);
	if (dev && !kref_get_unless_zero(&dev->kref))
		dev = NULL;
	rcu_read_unlock();
	return dev;
}
