// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all other files share: the lock, finding ports and QPs, and packets. */
#include <linux/slab.h>

#include "softib.h"

DEFINE_SPINLOCK(sib_lock); /* see softib.h */
struct workqueue_struct *sib_wq;

/* A change takes both sib_lock and device.c's mutex. */
struct sib_device *sib_slots[SIB_MAX_DEVICES];

/* Numbers are unique across devices, so that one used on the wrong device finds nothing. */
DEFINE_XARRAY_ALLOC(sib_qps);

/* Only a port that is up can be found. */
struct sib_port *sib_port_by_lid(u16 lid)
{
	unsigned int slot = (lid >> SIB_PORT_BITS) - 1;
	u32 num = lid % BIT(SIB_PORT_BITS);
	struct sib_device *dev;

	lockdep_assert_held(&sib_lock);

	dev = slot < SIB_MAX_DEVICES ? sib_slots[slot] : NULL;
	if (!dev || !rdma_is_port_valid(&dev->ib, num) || !dev->ports[num - 1].up)
		return NULL;
	return &dev->ports[num - 1];
}

struct sib_port *sib_port_by_gid(const union ib_gid *gid)
{
	struct sib_port *port = sib_port_by_lid(be64_to_cpu(gid->global.interface_id));

	return port && !memcmp(&port->gid, gid, sizeof(*gid)) ? port : NULL;
}

/* Returns the index of the entry that accepts a packet's P_Key, or -ENOENT. */
int sib_port_match_pkey(const struct sib_port *port, u16 pkey)
{
	int i;

	lockdep_assert_held(&sib_lock);

	for (i = 0; i < SIB_MAX_PKEYS; i++)
		if (sib_pkeys_match(port->pkeys[i], pkey))
			return i;
	return -ENOENT;
}

/* The QP lasts as long as sib_lock is held. */
struct sib_qp *sib_qp_find(struct sib_device *dev, u32 qpn)
{
	struct sib_qp *qp = xa_load(&sib_qps, qpn);

	lockdep_assert_held(&sib_lock);
	return qp && qp->ib.device == &dev->ib ? qp : NULL;
}

struct sib_packet *sib_packet_alloc(u32 length)
{
	struct sib_packet *packet;

	packet = kzalloc(struct_size(packet, data, length), GFP_ATOMIC | __GFP_NOWARN);
	if (packet)
		packet->length = length;
	return packet;
}

/* Returns an &enum sib_cm_kind, or -ENOMSG for any other packet. */
int sib_cm_kind(const struct sib_packet *packet)
{
	const struct ib_mad_hdr *mad = (const void *)packet->data;
	unsigned int kind;

	if (packet->dest_qp != SIB_GSI_QPN || packet->length != IB_MGMT_MAD_SIZE ||
	    mad->mgmt_class != IB_MGMT_CLASS_CM)
		return -ENOMSG;
	kind = be16_to_cpu(mad->attr_id) - SIB_CM_FIRST;
	return kind < SIB_CM_KINDS ? kind : -ENOMSG;
}
