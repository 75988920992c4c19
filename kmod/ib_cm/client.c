// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ib_core client: adding and removing devices and their ports. */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "module.h"

static int cm_port_advertise(struct cm_port *port, bool supported)
{
	struct ib_port_modify change = {};

	if (supported)
		change.set_port_cap_mask = IB_PORT_CM_SUP;
	else
		change.clr_port_cap_mask = IB_PORT_CM_SUP;
	return ib_modify_port(port->dev->ib, port->num, 0, &change);
}

static int cm_port_open(struct cm_port *port)
{
	struct ib_mad_reg_req filter = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CM_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;
	int ret;

	ret = fallible_int(cm_sysfs_add(port));
	if (ret)
		return ret;

	__set_bit(IB_MGMT_METHOD_SEND, filter.method_mask);
	agent = fallible_ptr(ib_register_mad_agent(port->dev->ib, port->num, IB_QPT_GSI, &filter,
						   0, cm_send_done, cm_receive, port, 0));
	if (IS_ERR(agent)) {
		cm_sysfs_remove(port);
		return PTR_ERR(agent);
	}

	/* Pairs with cm_receive(), which may be running already. */
	smp_store_release(&port->agent, agent);
	cm_object_add(CM_OBJ_PORT, 1);
	return cm_port_advertise(port, true);
}

static void cm_port_close(struct cm_port *port)
{
	if (!port->agent)
		return;

	cm_port_advertise(port, false);
	cm_ah_flush(port);
	/* This waits for every posted send, and for a running cm_receive(). */
	ib_unregister_mad_agent(port->agent);
	cm_sysfs_remove(port);
	cm_object_add(CM_OBJ_PORT, -1);
}

static bool cm_device_is_idle(struct cm_device *dev)
{
	bool done;

	spin_lock_irq(&dev->lock);
	done = !dev->replies && !dev->held_count;
	spin_unlock_irq(&dev->lock);
	return done;
}

/* Reserved entries, of ids that are about to fail creation, do not count. */
static bool cm_device_has_ids(struct cm_device *dev)
{
	unsigned long index = 0;

	return xa_find(&dev->ids, &index, ULONG_MAX, XA_PRESENT);
}

/*
 * Consumers are removed before us, so most ids that remain are destroyed ones that
 * await a DREP. Any other is disassociated from the device, and left for its owner to
 * destroy.
 */
static void cm_device_remove(struct ib_device *device, void *data)
{
	struct cm_device *dev = data;
	unsigned long index = 0;
	struct cm_id *id;
	u32 num;

	xa_lock(&dev->ids);
	spin_lock_irq(&dev->lock);
	WRITE_ONCE(dev->gone, true);
	spin_unlock_irq(&dev->lock);
	xa_unlock(&dev->ids);

	while ((id = cm_id_next(dev, &index))) {
		cm_id_disassociate(id);
		cm_id_unref(id);
		cond_resched();
	}
	/* Those that were being freed have yet to release their GID entries. */
	wait_var_event(&dev->ids, !cm_device_has_ids(dev));
	wait_var_event(&dev->replies, cm_device_is_idle(dev));
	cm_impair_flush(dev);

	ib_unregister_event_handler(&dev->events);
	rdma_for_each_port(device, num)
		if (rdma_cap_ib_cm(device, num))
			cm_port_close(&dev->ports[num - 1]);
	cm_rej_cache_exit(dev);

	down_write(&cm_devices_lock);
	list_del_rcu(&dev->item);
	up_write(&cm_devices_lock);

	ib_set_client_data(device, &cm_client, NULL);
	cm_device_put(dev);
}

static void cm_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct cm_device *dev = container_of(handler, struct cm_device, events);

	if (event->event == IB_EVENT_GID_CHANGE || event->event == IB_EVENT_LID_CHANGE)
		cm_ah_invalidate(&dev->ports[event->element.port_num - 1]);
}

static int cm_device_add(struct ib_device *device)
{
	struct cm_device *dev;
	int ret = -EOPNOTSUPP;
	u32 num;

	dev = fallible_alloc(kvzalloc(struct_size(dev, ports, device->phys_port_cnt), GFP_KERNEL));
	if (!dev)
		return -ENOMEM;

	kref_init(&dev->kref);
	dev->ib = device;
	dev->guid = be64_to_cpu(device->node_guid);
	dev->ack_delay = device->attrs.local_ca_ack_delay;
	/* Indexes have 31 bits, so no local id is 0, which means "unknown". */
	dev->id_salt = get_random_u32() | BIT(31);
	xa_init_flags(&dev->ids, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->dreqs, XA_FLAGS_LOCK_IRQ);
	spin_lock_init(&dev->lock);
	INIT_LIST_HEAD(&dev->held);
	INIT_LIST_HEAD(&dev->masked);
	INIT_LIST_HEAD(&dev->p2p_reqs);
	cm_rej_cache_init(dev);
	rdma_for_each_port(device, num) {
		dev->ports[num - 1].dev = dev;
		dev->ports[num - 1].num = num;
		INIT_LIST_HEAD(&dev->ports[num - 1].pending);
		INIT_LIST_HEAD(&dev->ports[num - 1].renewed);
		cm_send_init(&dev->ports[num - 1]);
	}

	down_write(&cm_devices_lock);
	list_add_tail_rcu(&dev->item, &cm_devices);
	up_write(&cm_devices_lock);
	INIT_IB_EVENT_HANDLER(&dev->events, device, cm_device_event);
	ib_register_event_handler(&dev->events);
	ib_set_client_data(device, &cm_client, dev);

	rdma_for_each_port(device, num) {
		if (!rdma_cap_ib_cm(device, num))
			continue;
		ret = cm_port_open(&dev->ports[num - 1]);
		if (ret)
			break;
	}
	if (ret)
		cm_device_remove(device, dev);
	return ret;
}

int cm_client_register(void)
{
	cm_client.add = cm_device_add;
	cm_client.remove = cm_device_remove;
	return fallible_int(ib_register_client(&cm_client));
}

void cm_client_unregister(void)
{
	ib_unregister_client(&cm_client);
}
