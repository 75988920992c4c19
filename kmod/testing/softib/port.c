// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a port tells ib_core, and the changes that a subnet manager would make to it. */
#include "softib.h"

#define SIB_ROCE_GIDS 128
#define SIB_SMALL_GID_TABLE 16

void sib_port_announce(struct sib_port *port, enum ib_event_type type)
{
	const struct ib_event event = {
		.device = &port->dev->ib,
		.element.port_num = port->num,
		.event = type,
	};

	/* A RoCE port's link can change while its device is being added or removed. */
	if (ib_device_try_get(event.device)) {
		ib_dispatch_event(&event);
		ib_device_put(event.device);
	}
}

/* ib_core hands an event on from a work item, and its SA client answers with another. */
void sib_port_events_wait(void)
{
	flush_workqueue(ib_wq);
	flush_workqueue(ib_wq);
}

void sib_port_set_up(struct sib_port *port, bool up)
{
	bool changed;

	spin_lock_irq(&sib_lock);
	changed = port->up != up;
	port->up = up;
	if (!up)
		sib_groups_drop(port);
	spin_unlock_irq(&sib_lock);

	if (changed)
		sib_port_announce(port, up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

void sib_port_set_pkeys(struct sib_port *port, const u16 pkeys[SIB_MAX_PKEYS])
{
	spin_lock_irq(&sib_lock);
	memcpy(port->pkeys, pkeys, sizeof(port->pkeys));
	spin_unlock_irq(&sib_lock);

	sib_port_announce(port, IB_EVENT_PKEY_CHANGE);
}

static u32 sib_protocols(const struct sib_device *dev)
{
	u32 infiniband = RDMA_CORE_PORT_IBA_IB;

	if (sib_has(dev, SIB_ONLY_V1))
		return RDMA_CORE_PORT_IBA_ROCE;
	if (sib_has(dev, SIB_BOTH_VERSIONS))
		return RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	if (dev->roce)
		return RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;

	if (sib_has(dev, SIB_OMNI_PATH))
		infiniband = RDMA_CORE_PORT_INTEL_OPA | RDMA_CORE_CAP_OPA_AH;
	if (sib_has(dev, SIB_GRH_REQUIRED))
		infiniband |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	/* Nothing manages this subnet from outside, so there is no QP 0. */
	return infiniband & ~RDMA_CORE_CAP_IB_SMI;
}

static int sib_gid_count(const struct sib_device *dev)
{
	if (!dev->roce)
		return 1;
	return sib_has(dev, SIB_FEW_GIDS) ? SIB_SMALL_GID_TABLE : SIB_ROCE_GIDS;
}

static int sib_pkey_count(const struct sib_device *dev)
{
	return dev->roce ? 1 : SIB_MAX_PKEYS;
}

static enum rdma_link_layer sib_get_link_layer(struct ib_device *device, u32 num)
{
	return to_sib(device, device)->roce ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

static int sib_get_port_immutable(struct ib_device *device, u32 num,
				  struct ib_port_immutable *immutable)
{
	const struct sib_device *dev = to_sib(device, device);

	immutable->gid_tbl_len = sib_gid_count(dev);
	immutable->pkey_tbl_len = sib_pkey_count(dev);
	immutable->max_mad_size = sib_has(dev, SIB_OMNI_PATH) ? OPA_MGMT_MAD_SIZE :
								IB_MGMT_MAD_SIZE;
	immutable->core_cap_flags = sib_protocols(dev);
	return 0;
}

static int sib_query_port(struct ib_device *device, u32 num, struct ib_port_attr *attr)
{
	struct sib_port *port = sib_port(device, num);
	unsigned long flags;

	spin_lock_irqsave(&sib_lock, flags);
	*attr = (struct ib_port_attr) {
		.state = port->up ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = port->up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_POLLING,
		.port_cap_flags = port->capabilities,
		.subnet_prefix = be64_to_cpu(port->gid.global.subnet_prefix),
		.lid = port->dev->roce ? 0 : port->lid,
		.sm_lid = port->dev->roce ? 0 : SIB_SA_LID,
		.ip_gids = port->dev->roce,
		.gid_tbl_len = sib_gid_count(port->dev),
		.pkey_tbl_len = sib_pkey_count(port->dev),
		.max_mtu = SIB_MTU,
		.active_mtu = SIB_MTU,
		.max_msg_sz = ib_mtu_enum_to_int(SIB_MTU),
		.max_vl_num = 1,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_SDR,
	};
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

static int sib_modify_port(struct ib_device *device, u32 num, int mask,
			   struct ib_port_modify *change)
{
	struct sib_port *port = sib_port(device, num);
	unsigned long flags;

	if (mask)
		return -EOPNOTSUPP;

	spin_lock_irqsave(&sib_lock, flags);
	port->capabilities |= change->set_port_cap_mask;
	port->capabilities &= ~change->clr_port_cap_mask;
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

static int sib_query_gid(struct ib_device *device, u32 num, int index, union ib_gid *gid)
{
	if (index)
		return -EINVAL;
	*gid = sib_port(device, num)->gid;
	return 0;
}

static int sib_query_pkey(struct ib_device *device, u32 num, u16 index, u16 *pkey)
{
	unsigned long flags;

	if (index >= SIB_MAX_PKEYS)
		return -EINVAL;

	spin_lock_irqsave(&sib_lock, flags);
	*pkey = sib_port(device, num)->pkeys[index];
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

const struct ib_device_ops sib_port_ops = {
	.get_port_immutable = sib_get_port_immutable,
	.get_link_layer = sib_get_link_layer,
	.query_port = sib_query_port,
	.modify_port = sib_modify_port,
	.query_gid = sib_query_gid,
	.query_pkey = sib_query_pkey,
};
