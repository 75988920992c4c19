// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a packet to a posted receive. Only the kernel can post. */
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "softib.h"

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

struct sib_work *sib_work_alloc(struct sib_qp *qp, u64 wr_id, enum ib_wc_opcode opcode,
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

	if (to_sib(device, qp->ib.device)->dead)
		return -EIO;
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

/* Whether @port has the GID that @packet is for. Its device must have a QP, and so a GID table. */
static bool sib_roce_addressed(struct sib_port *port, const struct sib_packet *packet)
{
	const struct ib_gid_attr *entry;
	union ib_gid from, to;

	if (ib_get_gids_from_rdma_hdr(&packet->header, packet->network, &from, &to))
		return false;
	entry = rdma_find_gid_by_port(&port->dev->ib, &to, ib_network_to_gid_type(packet->network),
				      port->num, NULL);
	if (IS_ERR(entry))
		return false;
	rdma_put_gid_attr(entry);
	return true;
}

/* Returns the counter that tells what became of the packet. */
static enum sib_counter sib_qp_receive(struct sib_qp *qp, struct sib_port *port,
				       struct sib_packet *packet)
{
	union rdma_network_hdr header = packet->header;
	u32 length = sizeof(header) + packet->length;
	struct sib_work *work;
	int pkey_index;

	if (!qp || qp->attr.port_num != port->num ||
	    (qp->ib.qp_type != IB_QPT_GSI && qp->ib.qp_type != IB_QPT_UD) ||
	    qp->attr.qp_state < IB_QPS_RTR || qp->attr.qp_state == IB_QPS_ERR)
		return SIB_NO_QP;
	if (port->dev->roce && !sib_roce_addressed(port, packet))
		return SIB_NO_ROUTE;

	/* QP 1 is in every partition of its port. */
	pkey_index = qp == port->gsi ? sib_port_match_pkey(port, packet->pkey) :
				       qp->attr.pkey_index;
	if (pkey_index < 0 || !sib_pkeys_match(port->pkeys[pkey_index], packet->pkey))
		return SIB_BAD_PKEY;
	if (packet->qkey != qp->attr.qkey)
		return SIB_BAD_QKEY;
	if (sib_has(port->dev, SIB_ID_MAPPING) && !sib_mapping_in(port->dev, packet))
		return SIB_UNMAPPED;

	work = sib_receive_take(qp);
	if (!work)
		return SIB_NO_BUFFER;
	if (sib_total_length(work->sges, work->sge_count) < length) {
		sib_cq_complete(qp->init.recv_cq, work, IB_WC_LOC_LEN_ERR);
		return SIB_NO_BUFFER;
	}

	work->wc.byte_len = length;
	work->wc.wc_flags = packet->global ? IB_WC_GRH : 0;
	work->wc.src_qp = packet->src_qp;
	work->wc.slid = packet->slid;
	work->wc.sl = packet->sl;
	work->wc.pkey_index = pkey_index;
	work->wc.port_num = port->num;
	sib_habits_report(port->dev, packet, &work->wc, &header);
	sib_report_completion(&work->wc, &header);
	sib_scatter(work, 0, &header, sizeof(header));
	sib_scatter(work, sizeof(header), packet->data, packet->length);
	sib_cq_complete(qp->init.recv_cq, work, IB_WC_SUCCESS);
	return SIB_DELIVERED;
}

static bool sib_attached_to(const struct sib_attachment *to, const union ib_gid *mgid, u16 mlid)
{
	return to->mlid == mlid && !memcmp(&to->mgid, mgid, sizeof(*mgid));
}

static bool sib_port_addressed(struct sib_port *port, const struct sib_packet *packet)
{
	if (port->dev->roce)
		return packet->network != RDMA_NETWORK_IB;
	if (packet->global)
		return sib_port_by_gid(&packet->header.ibgrh.dgid) == port;
	return !sib_has(port->dev, SIB_GRH_REQUIRED);
}

void sib_port_receive(struct sib_port *port, struct sib_packet *packet)
{
	struct sib_attachment *to;
	struct sib_qp *qp;

	lockdep_assert_held(&sib_lock);

	if (packet->dlid >= SIB_FIRST_MLID) {
		list_for_each_entry(to, &sib_attachments, item)
			if (to->qp->ib.device == &port->dev->ib &&
			    to->qp->attr.port_num == port->num &&
			    sib_attached_to(to, &packet->header.ibgrh.dgid, packet->dlid))
				sib_count(sib_qp_receive(to->qp, port, packet), 1);
	} else if (!sib_port_addressed(port, packet)) {
		sib_count(SIB_NO_ROUTE, 1);
	} else {
		qp = packet->dest_qp == SIB_GSI_QPN ? port->gsi :
						      sib_qp_find(port->dev, packet->dest_qp);
		sib_count(sib_qp_receive(qp, port, packet), 1);
	}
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
	.post_recv = sib_post_recv,
	.attach_mcast = sib_attach_mcast,
	.detach_mcast = sib_detach_mcast,
};
