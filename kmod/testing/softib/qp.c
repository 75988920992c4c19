// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs and their attributes. Connected ones have nothing more. */
#include <linux/xarray.h>

#include "softib.h"

#define SIB_QPN_RANGE XA_LIMIT(0x100, 0x3fffff)
#define SIB_MAX_TIMER 31
#define SIB_MAX_RETRIES 7

static u32 sib_next_qpn;

/* Held while a QP's event handler runs, and to take a QP out of sib_qps. */
static DEFINE_MUTEX(sib_qp_event_lock);

static void sib_qp_reset(struct sib_qp *qp)
{
	qp->attr = (struct ib_qp_attr) {
		.qp_state = IB_QPS_RESET,
		.path_mig_state = IB_MIG_MIGRATED,
		.cap = qp->init.cap,
		.port_num = qp->ib.qp_type == IB_QPT_GSI ? qp->init.port_num : 0,
	};
}

static int sib_qp_claim_gsi(struct sib_qp *qp)
{
	struct sib_port *port;
	int ret = 0;

	if (!rdma_is_port_valid(qp->ib.device, qp->init.port_num))
		return -EINVAL;

	qp->ib.qp_num = SIB_GSI_QPN;
	port = sib_port(qp->ib.device, qp->init.port_num);
	spin_lock_irq(&sib_lock);
	if (port->gsi)
		ret = -EBUSY;
	else
		port->gsi = qp;
	spin_unlock_irq(&sib_lock);
	return ret;
}

static int sib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			 struct ib_udata *udata)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	enum ib_qp_type type = init->qp_type;
	int ret;

	if (init->create_flags || init->srq ||
	    (type != IB_QPT_GSI && type != IB_QPT_UD && type != IB_QPT_RC && type != IB_QPT_UC))
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq || init->cap.max_inline_data ||
	    max(init->cap.max_send_wr, init->cap.max_recv_wr) > SIB_MAX_QUEUE ||
	    max(init->cap.max_send_sge, init->cap.max_recv_sge) > SIB_MAX_SGE)
		return -EINVAL;

	qp->init = *init;
	INIT_LIST_HEAD(&qp->receives);
	sib_qp_reset(qp);
	if (type == IB_QPT_GSI)
		return sib_qp_claim_gsi(qp);

	ret = xa_alloc_cyclic(&sib_qps, &ibqp->qp_num, qp, SIB_QPN_RANGE, &sib_next_qpn,
			      GFP_KERNEL);
	return min(ret, 0);
}

static void sib_qp_flush(struct sib_qp *qp)
{
	sib_sends_flush(qp);
	sib_receives_flush(qp);
}

void sib_qp_fail(struct sib_qp *qp)
{
	lockdep_assert_held(&sib_lock);

	qp->attr.qp_state = IB_QPS_ERR;
	sib_qp_flush(qp);
}

static void sib_qp_forget_work(struct sib_qp *qp)
{
	sib_cq_forget(qp->init.send_cq, &qp->ib);
	sib_cq_forget(qp->init.recv_cq, &qp->ib);
}

static int sib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct sib_qp *qp = to_sib(qp, ibqp);

	mutex_lock(&sib_qp_event_lock);
	if (ibqp->qp_type != IB_QPT_GSI)
		xa_erase(&sib_qps, ibqp->qp_num);
	mutex_unlock(&sib_qp_event_lock);

	spin_lock_irq(&sib_lock);
	if (ibqp->qp_type == IB_QPT_GSI)
		sib_port(ibqp->device, qp->init.port_num)->gsi = NULL;
	sib_qp_reset(qp);
	sib_qp_flush(qp);
	spin_unlock_irq(&sib_lock);

	sib_qp_forget_work(qp);
	return 0;
}

#define SIB_FIELD(bit, member) \
	{ bit, offsetof(struct ib_qp_attr, member), sizeof_field(struct ib_qp_attr, member) }

static const struct sib_field {
	int bit;
	size_t offset;
	size_t size;
} sib_fields[] = {
	SIB_FIELD(IB_QP_STATE, qp_state),
	SIB_FIELD(IB_QP_ACCESS_FLAGS, qp_access_flags),
	SIB_FIELD(IB_QP_PKEY_INDEX, pkey_index),
	SIB_FIELD(IB_QP_PORT, port_num),
	SIB_FIELD(IB_QP_QKEY, qkey),
	SIB_FIELD(IB_QP_AV, ah_attr),
	SIB_FIELD(IB_QP_PATH_MTU, path_mtu),
	SIB_FIELD(IB_QP_TIMEOUT, timeout),
	SIB_FIELD(IB_QP_RETRY_CNT, retry_cnt),
	SIB_FIELD(IB_QP_RNR_RETRY, rnr_retry),
	SIB_FIELD(IB_QP_RQ_PSN, rq_psn),
	SIB_FIELD(IB_QP_SQ_PSN, sq_psn),
	SIB_FIELD(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
	SIB_FIELD(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	SIB_FIELD(IB_QP_MIN_RNR_TIMER, min_rnr_timer),
	SIB_FIELD(IB_QP_DEST_QPN, dest_qp_num),
	SIB_FIELD(IB_QP_PATH_MIG_STATE, path_mig_state),
	SIB_FIELD(IB_QP_ALT_PATH, alt_ah_attr),
	SIB_FIELD(IB_QP_ALT_PATH, alt_port_num),
	SIB_FIELD(IB_QP_ALT_PATH, alt_pkey_index),
	SIB_FIELD(IB_QP_ALT_PATH, alt_timeout),
};

static void sib_attr_merge(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	const struct sib_field *field;

	for (field = sib_fields; field < sib_fields + ARRAY_SIZE(sib_fields); field++)
		if (mask & field->bit)
			memcpy((u8 *)to + field->offset, (const u8 *)from + field->offset,
			       field->size);
	/* Those references are ib_core's. */
	to->ah_attr.grh.sgid_attr = NULL;
	to->alt_ah_attr.grh.sgid_attr = NULL;
}

static bool sib_path_valid(struct ib_device *device, const struct rdma_ah_attr *path, u32 port)
{
	return sib_address_valid(device, path) && rdma_ah_get_port_num(path) == port &&
	       (to_sib(device, device)->roce ||
		rdma_is_valid_unicast_lid((struct rdma_ah_attr *)path));
}

/* Whether a QP may have all of @attr, of which the members in @mask are new. */
static bool sib_attr_valid(struct ib_device *device, const struct ib_qp_attr *attr, int mask)
{
	if ((mask & IB_QP_PORT) && !rdma_is_port_valid(device, attr->port_num))
		return false;
	if ((mask & IB_QP_AV) && !sib_path_valid(device, &attr->ah_attr, attr->port_num))
		return false;
	if ((mask & IB_QP_ALT_PATH) &&
	    !sib_path_valid(device, &attr->alt_ah_attr, attr->alt_port_num))
		return false;
	if ((mask & IB_QP_PATH_MTU) && (attr->path_mtu < IB_MTU_256 || attr->path_mtu > SIB_MTU))
		return false;
	if (attr->path_mig_state != IB_MIG_MIGRATED &&
	    (attr->path_mig_state > IB_MIG_ARMED || !attr->alt_port_num))
		return false;

	return max(attr->pkey_index, attr->alt_pkey_index) < SIB_MAX_PKEYS &&
	       max3(attr->timeout, attr->alt_timeout, attr->min_rnr_timer) <= SIB_MAX_TIMER &&
	       max(attr->retry_cnt, attr->rnr_retry) <= SIB_MAX_RETRIES &&
	       max(attr->max_rd_atomic, attr->max_dest_rd_atomic) <= SIB_MAX_RD_ATOMIC &&
	       attr->dest_qp_num <= IB_QPN_MASK;
}

static void sib_take_alternate(struct ib_qp_attr *attr)
{
	attr->ah_attr = attr->alt_ah_attr;
	attr->port_num = attr->alt_port_num;
	attr->pkey_index = attr->alt_pkey_index;
	attr->timeout = attr->alt_timeout;
	attr->path_mig_state = IB_MIG_MIGRATED;

	memset(&attr->alt_ah_attr, 0, sizeof(attr->alt_ah_attr));
	attr->alt_port_num = 0;
	attr->alt_pkey_index = 0;
	attr->alt_timeout = 0;
}

static int sib_qp_change(struct sib_qp *qp, const struct ib_qp_attr *wanted, int mask)
{
	struct ib_qp_attr next = qp->attr;

	lockdep_assert_held(&sib_lock);

	sib_attr_merge(&next, wanted, mask);
	if ((mask & IB_QP_CUR_STATE) && wanted->cur_qp_state != qp->attr.qp_state)
		return -EINVAL;
	if (next.qp_state > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(qp->attr.qp_state, next.qp_state, qp->ib.qp_type, mask) ||
	    !sib_attr_valid(qp->ib.device, &next, mask))
		return -EINVAL;

	/* There is no peer to agree with, so arming takes no time. */
	if (next.path_mig_state == IB_MIG_REARM)
		next.path_mig_state = IB_MIG_ARMED;
	else if (next.path_mig_state == IB_MIG_MIGRATED && qp->attr.path_mig_state == IB_MIG_ARMED)
		sib_take_alternate(&next);

	qp->attr = next;
	if (next.qp_state == IB_QPS_RESET)
		sib_qp_reset(qp);
	if (next.qp_state == IB_QPS_RESET || next.qp_state == IB_QPS_ERR)
		sib_qp_flush(qp);
	return 0;
}

static int sib_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	struct sib_qp *qp = to_sib(qp, ibqp);
	int ret;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;

	spin_lock_irq(&sib_lock);
	ret = sib_qp_change(qp, attr, mask);
	spin_unlock_irq(&sib_lock);

	if (!ret && (mask & IB_QP_STATE) && attr->qp_state == IB_QPS_RESET)
		sib_qp_forget_work(qp);
	return ret;
}

static int sib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			struct ib_qp_init_attr *init)
{
	struct sib_qp *qp = to_sib(qp, ibqp);

	spin_lock_irq(&sib_lock);
	*attr = qp->attr;
	spin_unlock_irq(&sib_lock);

	attr->cur_qp_state = attr->qp_state;
	*init = qp->init;
	return 0;
}

/* What an adapter does when the primary path has failed. */
int sib_qp_migrate(struct sib_device *dev, u32 qpn)
{
	struct ib_event event = { .device = &dev->ib, .event = IB_EVENT_PATH_MIG };
	struct sib_qp *qp;
	int ret = 0;

	mutex_lock(&sib_qp_event_lock);
	spin_lock_irq(&sib_lock);
	qp = sib_qp_find(dev, qpn);
	if (!qp)
		ret = -ENOENT;
	else if (qp->attr.qp_state != IB_QPS_RTS || qp->attr.path_mig_state != IB_MIG_ARMED)
		ret = -ENOTCONN;
	else
		sib_take_alternate(&qp->attr);
	spin_unlock(&sib_lock);

	/* Interrupts are still off, as they are when an adapter reports. */
	if (!ret && qp->ib.event_handler) {
		event.element.qp = &qp->ib;
		qp->ib.event_handler(&event, qp->ib.qp_context);
	}
	local_irq_enable();
	mutex_unlock(&sib_qp_event_lock);
	return ret;
}

const struct ib_device_ops sib_qp_ops = {
	.create_qp = sib_create_qp,
	.destroy_qp = sib_destroy_qp,
	.modify_qp = sib_modify_qp,
	.query_qp = sib_query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, sib_qp, ib),
};
