// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* QPs that rdma_cm manages for a consumer, and attributes for those it does not. */
#include <rdma/rdma_cm_ib.h>

#include "core.h"

/* The Q_Key of the id's port space, or for IPoIB, of its broadcast group. */
int cma_qkey_default(struct cma_id *id)
{
	struct ib_sa_mcmember_rec group;
	union ib_gid mgid;
	int ret;

	lockdep_assert_held(&id->lock);

	if (id->pub.ps == RDMA_PS_UDP || id->pub.ps == RDMA_PS_IB)
		id->qkey = RDMA_UDP_QKEY;
	if (id->pub.ps != RDMA_PS_IPOIB)
		return 0;

	ib_addr_get_mgid(cma_link(id), &mgid);
	ret = ib_sa_get_mcmember_rec(id->pub.device, id->pub.port_num, &mgid, &group);
	if (!ret)
		id->qkey = be32_to_cpu(group.qkey);
	return ret;
}

/* Set the Q_Key, unless the id has a different one already. */
int cma_qkey_agree(struct cma_id *id, u32 qkey)
{
	lockdep_assert_held(&id->lock);

	if (!qkey || qkey != (id->qkey ?: qkey))
		return -EINVAL;
	id->qkey = qkey;
	return 0;
}

static int cma_qp_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	int ret;

	lockdep_assert_held(&id->lock);
	if (!id->dev)
		return -EINVAL;

	ret = id->transport->qp_attr(id, attr, mask);
	if (ret)
		return ret;
	if ((*mask & IB_QP_TIMEOUT) && id->options.ack_timeout >= 0)
		attr->timeout = id->options.ack_timeout;
	if ((*mask & IB_QP_MIN_RNR_TIMER) && id->options.min_rnr_timer >= 0)
		attr->min_rnr_timer = id->options.min_rnr_timer;
	return 0;
}

/* The consumer's own @param, if any, overrides what the peer proposed. */
static int cma_qp_move(struct cma_id *id, struct ib_qp *qp, enum ib_qp_state state,
		       const struct rdma_conn_param *param)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask = 0, ret;

	ret = cma_qp_attr(id, &attr, &mask);
	if (ret)
		return ret;
	if (param) {
		attr.max_dest_rd_atomic = param->responder_resources;
		attr.max_rd_atomic = param->initiator_depth;
	}
	return fallible_int(ib_modify_qp(qp, &attr, mask));
}

/* Take our QP to RTS, through INIT again since its access flags are known only now. */
int cma_qp_connect(struct cma_id *id, const struct rdma_conn_param *param)
{
	struct ib_qp *qp = cma_qp(id);

	if (!qp)
		return 0;

	return cma_qp_move(id, qp, IB_QPS_INIT, NULL) ?:
	       cma_qp_move(id, qp, IB_QPS_RTR, param) ?:
	       cma_qp_move(id, qp, IB_QPS_RTS, param);
}

static int cma_qp_force(struct ib_qp *qp, enum ib_qp_state state, int zeroed)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return ib_modify_qp(qp, &attr, IB_QP_STATE | zeroed);
}

/* Flush the work requests of the id's QP, if it has one. */
int cma_qp_fail(struct cma_id *id)
{
	return cma_qp(id) ? cma_qp_force(cma_qp(id), IB_QPS_ERR, 0) : 0;
}

static int cma_qp_create(struct cma_id *id, struct ib_pd *pd, struct ib_qp_init_attr *init)
{
	struct ib_qp *qp;
	int ret;

	init->port_num = id->pub.port_num;
	qp = fallible_ptr(ib_create_qp(pd, init));
	if (IS_ERR(qp))
		return PTR_ERR(qp);

	ret = cma_qp_move(id, qp, IB_QPS_INIT, NULL);
	if (!ret && id->pub.qp_type == IB_QPT_UD)
		ret = cma_qp_force(qp, IB_QPS_RTR, 0) ?:
		      cma_qp_force(qp, IB_QPS_RTS, IB_QP_SQ_PSN);
	if (ret) {
		ib_destroy_qp(qp);
		return ret;
	}

	id->pub.qp = qp;
	id->qp_num = qp->qp_num;
	id->srq = !!qp->srq;
	return 0;
}

/**
 * rdma_create_qp() - make a QP that follows the id's connection by itself
 * @cm_id: an id that has a device
 * @pd: on that device
 * @qp_init_attr: as for ib_create_qp()
 *
 * The QP becomes @cm_id->qp. It takes receives at once, and if it is UD, sends.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno.
 */
int rdma_create_qp(struct rdma_cm_id *cm_id, struct ib_pd *pd,
		   struct ib_qp_init_attr *qp_init_attr)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret = -EINVAL;

	cma_lock(id);
	if (cm_id->device == pd->device && !id->qp_destroying)
		ret = cma_qp_create(id, pd, qp_init_attr);
	cma_call_failed(id, "create_qp", ret);
	cma_unlock(id);
	return ret;
}
EXPORT_SYMBOL(rdma_create_qp);

/**
 * rdma_destroy_qp() - destroy the QP from rdma_create_qp()
 * @cm_id: its id
 *
 * Context: May sleep.
 */
void rdma_destroy_qp(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = to_cma_id(cm_id);
	struct ib_qp *qp;

	cma_lock(id);
	qp = cma_qp(id);
	if (qp) {
		/*
		 * An iWARP driver waits here for iw_cm's queue, where a callback may
		 * want the lock. Consumers' completion handlers still read @cm_id->qp.
		 */
		id->qp_destroying = true;
		mutex_unlock(&id->lock);
		ib_destroy_qp(qp);
		mutex_lock(&id->lock);
		id->qp_destroying = false;
		cm_id->qp = NULL;
	}
	cma_unlock(id);
}
EXPORT_SYMBOL(rdma_destroy_qp);

/**
 * rdma_init_qp_attr() - get the attributes for a QP that the consumer manages
 * @cm_id: an id that has a device
 * @qp_attr: its qp_state says for which transition; the rest is filled in
 * @qp_attr_mask: set to the mask for ib_modify_qp()
 *
 * Context: May sleep.
 * Return: 0, or a negative errno.
 */
int rdma_init_qp_attr(struct rdma_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		      int *qp_attr_mask)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret;

	cma_lock(id);
	ret = cma_qp_attr(id, qp_attr, qp_attr_mask);
	cma_unlock(id);
	return ret;
}
EXPORT_SYMBOL(rdma_init_qp_attr);
