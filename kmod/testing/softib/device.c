// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Plugging devices into the switch, and their addresses. A LID is the slot plus
 * one, then four bits of port number, and a GUID ends with that LID.
 */
#include <linux/module.h>

#include "softib.h"

#define SIB_SMALL_AH_TABLE 512
#define SIB_ROCE_ACK_DELAY 15 /* as rxe's */
#define SIB_GUID_BASE 0x0200000000000000ULL /* locally administered */
#define SIB_SUBNET_PREFIX 0xfe80000000000000ULL

/* IPoIB takes it for granted that an adapter has a parent device. */
struct device *sib_parent;

/* Changing sib_slots takes this and sib_lock, so either will do for reading. */
static DEFINE_MUTEX(sib_topology);

static int sib_query_device(struct ib_device *device, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	const struct sib_device *dev = to_sib(device, device);
	u8 ack_delay = dev->roce ? SIB_ROCE_ACK_DELAY : SIB_ACK_DELAY;

	*attr = (struct ib_device_attr) {
		.sys_image_guid = device->node_guid,
		.device_cap_flags = IB_DEVICE_AUTO_PATH_MIG | IB_DEVICE_PORT_ACTIVE_EVENT,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_pd = INT_MAX,
		.max_ah = sib_has(dev, SIB_FEW_AHS) ? SIB_SMALL_AH_TABLE : INT_MAX,
		.max_cq = INT_MAX,
		.max_qp = INT_MAX,
		.max_cqe = SIB_MAX_QUEUE,
		.max_qp_wr = SIB_MAX_QUEUE,
		.max_send_sge = SIB_MAX_SGE,
		.max_recv_sge = SIB_MAX_SGE,
		.max_qp_rd_atom = SIB_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = SIB_MAX_RD_ATOMIC,
		.max_mcast_grp = SIB_MAX_GROUPS,
		.max_mcast_qp_attach = INT_MAX,
		.max_total_mcast_qp_attach = INT_MAX,
		.max_pkeys = SIB_MAX_PKEYS,
		.local_ca_ack_delay = sib_has(dev, SIB_NO_ACK_DELAY) ? 0 : ack_delay,
	};
	return 0;
}

static const struct ib_device_ops sib_device_ops = {
	.owner = THIS_MODULE,
	.uverbs_abi_ver = 1,
	.query_device = sib_query_device,
};

static struct sib_device *sib_device_alloc(const char *name, u32 ports, bool roce, u32 habits)
{
	struct sib_device *dev = ib_alloc_device(sib_device, ib);

	if (!dev)
		return NULL;

	strscpy(dev->name, name, sizeof(dev->name));
	strscpy(dev->ib.node_desc, KBUILD_MODNAME, sizeof(dev->ib.node_desc));
	dev->roce = roce;
	dev->habits = habits;
	xa_init(&dev->own_ids);
	xa_init(&dev->wire_ids);
	dev->ib.node_type = RDMA_NODE_IB_CA;
	dev->ib.phys_port_cnt = ports;
	dev->ib.num_comp_vectors = 1;
	dev->ib.dev.parent = sib_parent;
	ib_set_device_ops(&dev->ib, &sib_device_ops);
	ib_set_device_ops(&dev->ib, &sib_port_ops);
	ib_set_device_ops(&dev->ib, &sib_verbs_ops);
	ib_set_device_ops(&dev->ib, &sib_ah_ops);
	ib_set_device_ops(&dev->ib, &sib_cq_ops);
	ib_set_device_ops(&dev->ib, &sib_qp_ops);
	ib_set_device_ops(&dev->ib, &sib_datagram_ops);
	ib_set_device_ops(&dev->ib, &sib_send_ops);
	/* Nothing else tells a client what a length counts, or that its ids are mapped. */
	if (sib_has(dev, SIB_BARE_LENGTH))
		dev->ib.ops.driver_id = RDMA_DRIVER_QEDR;
	if (sib_has(dev, SIB_ID_MAPPING))
		dev->ib.ops.driver_id = RDMA_DRIVER_MLX4;
	return dev;
}

static void sib_device_address(struct sib_device *dev, unsigned int slot)
{
	u16 base = (slot + 1) << SIB_PORT_BITS;
	u32 num;

	dev->slot = slot;
	dev->ib.node_guid = cpu_to_be64(SIB_GUID_BASE | base);
	rdma_for_each_port(&dev->ib, num) {
		dev->ports[num - 1] = (struct sib_port) {
			.dev = dev,
			.num = num,
			.index = slot * SIB_MAX_PORTS + num - 1,
			.lid = base | num,
			.gid.global.subnet_prefix = cpu_to_be64(SIB_SUBNET_PREFIX),
			.gid.global.interface_id = cpu_to_be64(SIB_GUID_BASE | base | num),
			.up = true,
			.pkeys = { IB_DEFAULT_PKEY_FULL },
		};
	}
}

static struct sib_device *sib_device_named(const char *name)
{
	unsigned int slot;

	lockdep_assert_held(&sib_topology);

	for (slot = 0; slot < SIB_MAX_DEVICES; slot++)
		if (sib_slots[slot] && !strcmp(sib_slots[slot]->name, name))
			return sib_slots[slot];
	return NULL;
}

static int sib_device_plug(struct sib_device *dev)
{
	unsigned int slot = 0;
	int ret = 0;

	mutex_lock(&sib_topology);
	while (slot < SIB_MAX_DEVICES && sib_slots[slot])
		slot++;
	if (sib_device_named(dev->name)) {
		ret = -EEXIST;
	} else if (slot == SIB_MAX_DEVICES) {
		ret = -ENOSPC;
	} else {
		sib_device_address(dev, slot);
		spin_lock_irq(&sib_lock);
		sib_slots[slot] = dev;
		spin_unlock_irq(&sib_lock);
	}
	mutex_unlock(&sib_topology);
	return ret;
}

static void sib_device_unplug(struct sib_device *dev)
{
	u32 num;

	if (dev->roce)
		sib_roce_detach(&dev->ports[0]);

	mutex_lock(&sib_topology);
	spin_lock_irq(&sib_lock);
	sib_mappings_drop(dev);
	rdma_for_each_port(&dev->ib, num)
		sib_groups_drop(sib_port(&dev->ib, num));
	sib_slots[dev->slot] = NULL;
	spin_unlock_irq(&sib_lock);
	mutex_unlock(&sib_topology);
	ib_dealloc_device(&dev->ib);
}

/*
 * With a @netdev, the device is RoCE and has one port. Clients are added and
 * removed without the mutex, as they may wait for other commands.
 */
int sib_device_add(const char *name, u32 ports, const char *netdev, u32 habits)
{
	struct sib_device *dev = sib_device_alloc(name, ports, netdev, habits);
	int ret;

	if (!dev)
		return -ENOMEM;
	ret = sib_device_plug(dev);
	if (ret) {
		ib_dealloc_device(&dev->ib);
		return ret;
	}

	if (netdev)
		ret = sib_roce_attach(&dev->ports[0], netdev);
	if (!ret)
		ret = ib_register_device(&dev->ib, name, NULL);
	if (ret) {
		sib_device_unplug(dev);
		/* That is ib_core's way to say that another driver has the name. */
		return ret == -ENFILE ? -EEXIST : ret;
	}

	mutex_lock(&sib_topology);
	dev->settled = true;
	mutex_unlock(&sib_topology);
	return 0;
}

/* Unless this fails, the device stays until sib_device_release(). */
struct sib_device *sib_device_hold(const char *name)
{
	struct sib_device *dev;
	int ret;

	mutex_lock(&sib_topology);
	dev = sib_device_named(name);
	if (dev && dev->settled)
		return dev;
	ret = dev ? -EBUSY : -ENODEV;
	mutex_unlock(&sib_topology);
	return ERR_PTR(ret);
}

void sib_device_release(void)
{
	mutex_unlock(&sib_topology);
}

static void sib_device_kill(struct sib_device *dev)
{
	const struct ib_event event = { .device = &dev->ib, .event = IB_EVENT_DEVICE_FATAL };
	u32 num;

	spin_lock_irq(&sib_lock);
	dev->dead = true;
	rdma_for_each_port(&dev->ib, num)
		if (sib_port(&dev->ib, num)->gsi)
			sib_qp_fail(sib_port(&dev->ib, num)->gsi);
	spin_unlock_irq(&sib_lock);
	ib_dispatch_event(&event);
}

/* The links stay up meanwhile, so clients can say goodbye unless the device is dead. */
static void sib_device_destroy(struct sib_device *dev)
{
	u32 num;

	if (sib_has(dev, SIB_DEAD_REMOVAL))
		sib_device_kill(dev);
	if (sib_has(dev, SIB_DOWN_REMOVAL)) {
		rdma_for_each_port(&dev->ib, num)
			sib_port_announce(sib_port(&dev->ib, num), IB_EVENT_PORT_ERR);
		sib_port_events_wait();
	}
	ib_unregister_device(&dev->ib);
	sib_device_unplug(dev);
}

int sib_device_remove(const char *name)
{
	struct sib_device *dev = sib_device_hold(name);

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	dev->settled = false;
	sib_device_release();
	sib_device_destroy(dev);
	return 0;
}

/* For unloading, when no command can be running. */
void sib_devices_remove(void)
{
	unsigned int slot;

	for (slot = 0; slot < SIB_MAX_DEVICES; slot++)
		if (sib_slots[slot])
			sib_device_destroy(sib_slots[slot]);
}
