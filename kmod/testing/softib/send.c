// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a posted send to a packet. Only the kernel can post. */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "softib.h"

#define SIB_GRH_NEXT_IS_BTH 0x1b
/* What follows a GRH besides the payload: the BTH, the DETH and the ICRC. */
#define SIB_GRH_OVERHEAD 24
#define SIB_QKEY_OF_QP BIT(31)
#define SIB_LATE_US 100

/* Of every device with that habit, oldest first; under sib_lock. */
static LIST_HEAD(sib_late_sends);

static void sib_packet_route(struct sib_packet *packet, const union ib_gid *from,
			     const struct ib_global_route *route)
{
	packet->global = true;
	packet->header.ibgrh = (struct ib_grh) {
		.version_tclass_flow = cpu_to_be32(SIB_GRH_VERSION << 28 |
						   route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK)),
		.paylen = cpu_to_be16(ALIGN(packet->length, 4) + SIB_GRH_OVERHEAD),
		.next_hdr = SIB_GRH_NEXT_IS_BTH,
		.hop_limit = route->hop_limit,
		.sgid = *from,
		.dgid = route->dgid,
	};
}

/* Fails if the source GID has been deleted. */
static int sib_packet_address(struct sib_packet *packet, const struct sib_port *from,
			      struct ib_ah *ah)
{
	struct rdma_ah_attr *to = &to_sib(ah, ah)->attr;

	packet->slid = from->lid;
	if (from->dev->roce) {
		sib_packet_route(packet, &ah->sgid_attr->gid, rdma_ah_read_grh(to));
		sib_frame_address(packet, rdma_gid_attr_network_type(ah->sgid_attr));
		ether_addr_copy(packet->dmac, rdma_ah_retrieve_dmac(to));
		return rdma_read_gid_l2_fields(ah->sgid_attr, NULL, packet->smac);
	}

	packet->dlid = rdma_ah_get_dlid(to);
	packet->sl = rdma_ah_get_sl(to);
	if (rdma_ah_get_ah_flags(to) & IB_AH_GRH)
		sib_packet_route(packet, &from->gid, rdma_ah_read_grh(to));
	return 0;
}

/* Returns NULL for a send that succeeds although nothing leaves. */
static struct sib_packet *sib_packet_make(struct sib_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_ud_wr *ud = ud_wr(wr);
	struct sib_packet *packet;
	struct sib_port *port;
	u16 pkey_index;
	int i, ret;
	u64 length;
	u8 *data;

	if (qp->attr.qp_state != IB_QPS_RTS || (u32)wr->num_sge > qp->init.cap.max_send_sge)
		return ERR_PTR(-EINVAL);
	if (wr->opcode != IB_WR_SEND ||
	    (qp->ib.qp_type != IB_QPT_GSI && qp->ib.qp_type != IB_QPT_UD))
		return ERR_PTR(-EOPNOTSUPP);

	port = sib_port(qp->ib.device, qp->attr.port_num);
	pkey_index = qp == port->gsi ? ud->pkey_index : qp->attr.pkey_index;
	length = sib_total_length(wr->sg_list, wr->num_sge);
	if (!ud->ah || pkey_index >= SIB_MAX_PKEYS || length > ib_mtu_enum_to_int(SIB_MTU))
		return ERR_PTR(-EINVAL);

	packet = sib_packet_alloc(length);
	if (!packet)
		return ERR_PTR(-ENOMEM);
	ret = sib_packet_address(packet, port, ud->ah);
	if (ret) {
		kfree(packet);
		if (sib_has(port->dev, SIB_SEND_NEEDS_GID))
			return ERR_PTR(ret);
		sib_count(SIB_NO_ROUTE, 1);
		return NULL;
	}

	packet->pkey = port->pkeys[pkey_index];
	packet->src_qp = qp->ib.qp_num;
	packet->dest_qp = ud->remote_qpn;
	packet->qkey = ud->remote_qkey & SIB_QKEY_OF_QP ? qp->attr.qkey : ud->remote_qkey;
	for (i = 0, data = packet->data; i < wr->num_sge; data += wr->sg_list[i++].length)
		memcpy(data, sib_buffer(&wr->sg_list[i]), wr->sg_list[i].length);
	return packet;
}

/* Takes over @work. */
static void sib_send_finish(struct sib_work *work)
{
	struct sib_device *dev = to_sib(device, work->wc.qp->device);
	struct sib_packet *packet = work->packet;

	if (packet && sib_has(dev, SIB_ID_MAPPING) && !sib_mapping_out(dev, packet)) {
		sib_count(SIB_UNMAPPED, 1);
		kfree(packet);
	} else if (packet) {
		sib_switch_send(packet);
	}

	if (work->signaled)
		sib_cq_complete(to_sib(qp, work->wc.qp)->init.send_cq, work, IB_WC_SUCCESS);
	else
		kfree(work);
}

static void sib_late_sends_finish(struct work_struct *unused)
{
	struct sib_work *work, *next;

	fsleep(SIB_LATE_US);

	spin_lock_irq(&sib_lock);
	list_for_each_entry_safe(work, next, &sib_late_sends, item) {
		list_del(&work->item);
		sib_count(SIB_WAITING, -1);
		sib_send_finish(work);
	}
	spin_unlock_irq(&sib_lock);
}

static DECLARE_WORK(sib_late_sender, sib_late_sends_finish);

/* A QP in error completes the sends that have not left, and one that is reset loses them. */
void sib_sends_flush(struct sib_qp *qp)
{
	struct sib_work *work, *next;

	lockdep_assert_held(&sib_lock);

	list_for_each_entry_safe(work, next, &sib_late_sends, item) {
		if (work->wc.qp != &qp->ib)
			continue;
		list_del(&work->item);
		sib_count(SIB_WAITING, -1);
		kfree(work->packet);
		if (qp->attr.qp_state == IB_QPS_ERR)
			sib_cq_complete(qp->init.send_cq, work, IB_WC_WR_FLUSH_ERR);
		else
			kfree(work);
	}
}

/* Whether a send that has not left was posted with @ah. */
bool sib_sends_use(const struct ib_ah *ah)
{
	struct sib_work *work;

	lockdep_assert_held(&sib_lock);

	list_for_each_entry(work, &sib_late_sends, item)
		if (work->ah == ah)
			return true;
	return false;
}

static int sib_send_post(struct sib_qp *qp, const struct ib_send_wr *wr)
{
	struct sib_device *dev = to_sib(device, qp->ib.device);
	struct sib_packet *packet;
	struct sib_work *work;

	if (dev->dead)
		return -EIO;
	work = sib_work_alloc(qp, wr->wr_id, IB_WC_SEND, 0);
	if (!work)
		return -ENOMEM;
	if (qp->attr.qp_state == IB_QPS_ERR) {
		sib_cq_complete(qp->init.send_cq, work, IB_WC_WR_FLUSH_ERR);
		return 0;
	}

	packet = sib_packet_make(qp, wr);
	if (IS_ERR(packet)) {
		kfree(work);
		return PTR_ERR(packet);
	}
	work->packet = packet;
	work->ah = ud_wr(wr)->ah;
	work->signaled = qp->init.sq_sig_type == IB_SIGNAL_ALL_WR ||
			 (wr->send_flags & IB_SEND_SIGNALED);
	if (!sib_has(dev, SIB_LATE_SENDS)) {
		sib_send_finish(work);
		return 0;
	}

	list_add_tail(&work->item, &sib_late_sends);
	sib_count(SIB_WAITS, 1);
	sib_count(SIB_WAITING, 1);
	queue_work(sib_wq, &sib_late_sender);
	return 0;
}

static int sib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad)
{
	unsigned long flags;
	int ret = 0;

	spin_lock_irqsave(&sib_lock, flags);
	for (; wr && !ret; wr = wr->next) {
		ret = sib_send_post(to_sib(qp, qp), wr);
		if (ret)
			*bad = wr;
	}
	sib_count(SIB_REFUSED, !!ret);
	spin_unlock_irqrestore(&sib_lock, flags);
	return ret;
}

const struct ib_device_ops sib_send_ops = {
	.post_send = sib_post_send,
};
