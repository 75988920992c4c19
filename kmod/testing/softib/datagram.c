// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a posted send to a packet, and from a packet to a posted receive. Only
 * the kernel can post, and the addresses of its buffers are pointers.
 */
#include <linux/slab.h>

#include "softib.h"

#define SIB_GRH_VERSION 6
#define SIB_GRH_NEXT_IS_BTH 0x1b
/* What follows a GRH besides the payload: the BTH, the DETH and the ICRC. */
#define SIB_GRH_OVERHEAD 24
#define SIB_QKEY_OF_QP BIT(31)

/**
 * struct sib_attachment - a QP that wants a group's packets; under sib_lock
 * @item: in sib_attachments
 * @qp: which; ib_core refuses to destroy it meanwhile
 * @mgid: the group
 * @mlid: its LID
 */
struct sib_attachment {
	struct list_head item;
	struct sib_qp *qp;
	union ib_gid mgid;
	u16 mlid;
};

static LIST_HEAD(sib_attachments);

static void *sib_buffer(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static u64 sib_total_length(const struct ib_sge *sges, int count)
{
	u64 length = 0;

	while (count--)
		length += sges[count].length;
	return length;
}

static struct sib_work *sib_work_alloc(struct sib_qp *qp, u64 wr_id, enum ib_wc_opcode opcode,
				       int sge_count)
{
	struct sib_work *work;

	work = kzalloc(struct_size(work, sges, sge_count), GFP_ATOMIC | __GFP_NOWARN);
	if (work) {
		work->wc = (struct ib_wc) { .wr_id = wr_id, .opcode = opcode, .qp = &qp->ib };
		work->sge_count = sge_count;
	}
	return work;
}

static struct sib_work *sib_receive_take(struct sib_qp *qp)
{
	struct sib_work *work = list_first_entry_or_null(&qp->receives, struct sib_work, item);

	if (work) {
		list_del(&work->item);
		qp->receive_count--;
	}
	return work;
}

/* A QP in error completes its receives, and one that is reset loses them. */
void sib_receives_flush(struct sib_qp *qp)
{
	struct sib_work *work;

	lockdep_assert_held(&sib_lock);

	while ((work = sib_receive_take(qp))) {
		if (qp->attr.qp_state == IB_QPS_ERR)
			sib_cq_complete(qp->init.recv_cq, work, IB_WC_WR_FLUSH_ERR);
		else
			kfree(work);
	}
}

static int sib_receive_post(struct sib_qp *qp, const struct ib_recv_wr *wr)
{
	struct sib_work *work;

	if (qp->attr.qp_state == IB_QPS_RESET || (u32)wr->num_sge > qp->init.cap.max_recv_sge)
		return -EINVAL;
	if (qp->receive_count == qp->init.cap.max_recv_wr)
		return -ENOMEM;

	work = sib_work_alloc(qp, wr->wr_id, IB_WC_RECV, wr->num_sge);
	if (!work)
		return -ENOMEM;
	memcpy(work->sges, wr->sg_list, flex_array_size(work, sges, wr->num_sge));
	list_add_tail(&work->item, &qp->receives);
	qp->receive_count++;
	if (qp->attr.qp_state == IB_QPS_ERR)
		sib_receives_flush(qp);
	return 0;
}

static int sib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	unsigned long flags;
	int ret = 0;

	spin_lock_irqsave(&sib_lock, flags);
	for (; wr && !ret; wr = wr->next) {
		ret = sib_receive_post(to_sib(qp, qp), wr);
		if (ret)
			*bad = wr;
	}
	spin_unlock_irqrestore(&sib_lock, flags);
	return ret;
}

/* Write at an offset into a receive's buffers, which are known to have room. */
static void sib_scatter(const struct sib_work *work, u32 offset, const void *data, u32 length)
{
	const struct ib_sge *sge;
	u32 part;

	for (sge = work->sges; length; sge++) {
		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(length, sge->length - offset);
		memcpy(sib_buffer(sge) + offset, data, part);
		data += part;
		length -= part;
		offset = 0;
	}
}

/* Returns the counter that tells what became of the packet. */
static enum sib_counter sib_qp_receive(struct sib_qp *qp, struct sib_port *port,
				       const struct sib_packet *packet)
{
	u32 length = sizeof(packet->grh) + packet->length;
	struct sib_work *work;
	int pkey_index;

	if (!qp || qp->attr.port_num != port->num ||
	    (qp->ib.qp_type != IB_QPT_GSI && qp->ib.qp_type != IB_QPT_UD) ||
	    qp->attr.qp_state < IB_QPS_RTR || qp->attr.qp_state == IB_QPS_ERR)
		return SIB_NO_QP;

	/* QP 1 is in every partition of its port. */
	pkey_index = qp == port->gsi ? sib_port_match_pkey(port, packet->pkey) :
				       qp->attr.pkey_index;
	if (pkey_index < 0 || !sib_pkeys_match(port->pkeys[pkey_index], packet->pkey))
		return SIB_BAD_PKEY;
	if (packet->qkey != qp->attr.qkey)
		return SIB_BAD_QKEY;

	work = sib_receive_take(qp);
	if (!work)
		return SIB_NO_BUFFER;
	if (sib_total_length(work->sges, work->sge_count) < length) {
		sib_cq_complete(qp->init.recv_cq, work, IB_WC_LOC_LEN_ERR);
		return SIB_NO_BUFFER;
	}

	sib_scatter(work, 0, &packet->grh, sizeof(packet->grh));
	sib_scatter(work, sizeof(packet->grh), packet->data, packet->length);
	work->wc.byte_len = length;
	work->wc.wc_flags = packet->global ? IB_WC_GRH : 0;
	work->wc.src_qp = packet->src_qp;
	work->wc.slid = packet->slid;
	work->wc.sl = packet->sl;
	work->wc.pkey_index = pkey_index;
	work->wc.port_num = port->num;
	sib_cq_complete(qp->init.recv_cq, work, IB_WC_SUCCESS);
	return SIB_DELIVERED;
}

static bool sib_attached_to(const struct sib_attachment *to, const union ib_gid *mgid, u16 mlid)
{
	return to->mlid == mlid && !memcmp(&to->mgid, mgid, sizeof(*mgid));
}

void sib_port_receive(struct sib_port *port, const struct sib_packet *packet)
{
	struct sib_attachment *to;
	struct sib_qp *qp;

	lockdep_assert_held(&sib_lock);

	if (packet->dlid >= SIB_FIRST_MLID) {
		list_for_each_entry(to, &sib_attachments, item)
			if (to->qp->ib.device == &port->dev->ib &&
			    to->qp->attr.port_num == port->num &&
			    sib_attached_to(to, &packet->grh.dgid, packet->dlid))
				sib_count(sib_qp_receive(to->qp, port, packet), 1);
	} else if (packet->global && sib_port_by_gid(&packet->grh.dgid) != port) {
		sib_count(SIB_NO_ROUTE, 1);
	} else {
		qp = packet->dest_qp == SIB_GSI_QPN ? port->gsi :
						      sib_qp_find(port->dev, packet->dest_qp);
		sib_count(sib_qp_receive(qp, port, packet), 1);
	}
}

static void sib_packet_address(struct sib_packet *packet, const struct sib_port *from,
			       const struct rdma_ah_attr *to)
{
	const struct ib_global_route *route = rdma_ah_read_grh(to);

	packet->slid = from->lid;
	packet->dlid = rdma_ah_get_dlid(to);
	packet->sl = rdma_ah_get_sl(to);
	packet->global = rdma_ah_get_ah_flags(to) & IB_AH_GRH;
	if (!packet->global)
		return;

	packet->grh = (struct ib_grh) {
		.version_tclass_flow = cpu_to_be32(SIB_GRH_VERSION << 28 |
						   route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK)),
		.paylen = cpu_to_be16(ALIGN(packet->length, 4) + SIB_GRH_OVERHEAD),
		.next_hdr = SIB_GRH_NEXT_IS_BTH,
		.hop_limit = route->hop_limit,
		.sgid = from->gid,
		.dgid = route->dgid,
	};
}

static int sib_transmit(struct sib_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_ud_wr *ud = ud_wr(wr);
	struct sib_packet *packet;
	struct sib_port *port;
	u16 pkey_index;
	u64 length;
	u8 *data;
	int i;

	if (qp->attr.qp_state != IB_QPS_RTS || (u32)wr->num_sge > qp->init.cap.max_send_sge)
		return -EINVAL;
	if (wr->opcode != IB_WR_SEND ||
	    (qp->ib.qp_type != IB_QPT_GSI && qp->ib.qp_type != IB_QPT_UD))
		return -EOPNOTSUPP;

	port = sib_port(qp->ib.device, qp->attr.port_num);
	pkey_index = qp == port->gsi ? ud->pkey_index : qp->attr.pkey_index;
	length = sib_total_length(wr->sg_list, wr->num_sge);
	if (!ud->ah || pkey_index >= SIB_MAX_PKEYS || length > ib_mtu_enum_to_int(SIB_MTU))
		return -EINVAL;

	packet = sib_packet_alloc(length);
	if (!packet)
		return -ENOMEM;
	sib_packet_address(packet, port, &to_sib(ah, ud->ah)->attr);
	packet->pkey = port->pkeys[pkey_index];
	packet->src_qp = qp->ib.qp_num;
	packet->dest_qp = ud->remote_qpn;
	packet->qkey = ud->remote_qkey & SIB_QKEY_OF_QP ? qp->attr.qkey : ud->remote_qkey;
	for (i = 0, data = packet->data; i < wr->num_sge; data += wr->sg_list[i++].length)
		memcpy(data, sib_buffer(&wr->sg_list[i]), wr->sg_list[i].length);

	sib_switch_send(packet);
	return 0;
}

static int sib_send_post(struct sib_qp *qp, const struct ib_send_wr *wr)
{
	struct sib_work *work = sib_work_alloc(qp, wr->wr_id, IB_WC_SEND, 0);
	int ret;

	if (!work)
		return -ENOMEM;
	if (qp->attr.qp_state == IB_QPS_ERR) {
		sib_cq_complete(qp->init.send_cq, work, IB_WC_WR_FLUSH_ERR);
		return 0;
	}

	ret = sib_transmit(qp, wr);
	if (!ret &&
	    (qp->init.sq_sig_type == IB_SIGNAL_ALL_WR || (wr->send_flags & IB_SEND_SIGNALED)))
		sib_cq_complete(qp->init.send_cq, work, IB_WC_SUCCESS);
	else
		kfree(work);
	return ret;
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
	spin_unlock_irqrestore(&sib_lock, flags);
	return ret;
}

static struct sib_attachment *sib_attachment_find(struct ib_qp *qp, const union ib_gid *mgid,
						  u16 mlid)
{
	struct sib_attachment *to;

	lockdep_assert_held(&sib_lock);

	list_for_each_entry(to, &sib_attachments, item)
		if (&to->qp->ib == qp && sib_attached_to(to, mgid, mlid))
			return to;
	return NULL;
}

static int sib_attach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct sib_attachment *to = kmalloc(sizeof(*to), GFP_KERNEL);
	int ret = 0;

	if (!to)
		return -ENOMEM;
	*to = (struct sib_attachment) { .qp = to_sib(qp, qp), .mgid = *mgid, .mlid = mlid };

	spin_lock_irq(&sib_lock);
	if (sib_attachment_find(qp, mgid, mlid))
		ret = -EEXIST;
	else
		list_add_tail(&to->item, &sib_attachments);
	spin_unlock_irq(&sib_lock);

	if (ret)
		kfree(to);
	return ret;
}

static int sib_detach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct sib_attachment *to;
	int ret = -EINVAL;

	spin_lock_irq(&sib_lock);
	to = sib_attachment_find(qp, mgid, mlid);
	if (to) {
		list_del(&to->item);
		kfree(to);
		ret = 0;
	}
	spin_unlock_irq(&sib_lock);
	return ret;
}

const struct ib_device_ops sib_datagram_ops = {
	.post_send = sib_post_send,
	.post_recv = sib_post_recv,
	.attach_mcast = sib_attach_mcast,
	.detach_mcast = sib_detach_mcast,
};
