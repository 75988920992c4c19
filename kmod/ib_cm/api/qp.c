// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Between an id and its QP: the attributes for each transition, and QP events. */
#include "ib_cm/conn/conn.h"

/* The states in which both sides' connection parameters are known, or at least proposed. */
#define CM_PARAMS_KNOWN							\
	(BIT(CM_REQ_RCVD) | BIT(CM_MRA_REQ_SENT) | BIT(CM_REP_SENT) |	\
	 BIT(CM_MRA_REP_RCVD) | BIT(CM_REP_RCVD) | BIT(CM_MRA_REP_SENT) |	\
	 BIT(CM_ESTABLISHED) | GENMASK(CM_MRA_LAP_RCVD, CM_LAP_IDLE))
#define CM_PATH_KNOWN (CM_PARAMS_KNOWN | BIT(CM_REQ_SENT) | BIT(CM_MRA_REQ_RCVD))

static int cm_attr_init(struct cm_id *id, struct ib_qp_attr *attr)
{
	attr->port_num = id->av.port->num;
	attr->pkey_index = id->av.pkey_index;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (id->params.responder_resources)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ |
					 IB_ACCESS_REMOTE_ATOMIC |
					 compat_flush_access(id->dev->ib);
	return IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS;
}

/* After a migration, and until the next LAP, there is only the one path. */
static const struct cm_av *cm_alternate(struct cm_id *id)
{
	return id->proposed_av ?: id->migrated ? &id->av : &id->alt_av;
}

static int cm_attr_alternate(struct cm_id *id, struct ib_qp_attr *attr)
{
	const struct cm_av *alt = cm_alternate(id);

	attr->alt_ah_attr = alt->ah;
	attr->alt_port_num = alt->port ? alt->port->num : 0;
	attr->alt_pkey_index = alt->pkey_index;
	attr->alt_timeout = alt->timeout;
	return IB_QP_ALT_PATH;
}

static int cm_attr_rearm(struct ib_qp_attr *attr)
{
	attr->path_mig_state = IB_MIG_REARM;
	return IB_QP_PATH_MIG_STATE;
}

static bool cm_has_alternate(struct cm_id *id)
{
	return rdma_ah_get_dlid(&cm_alternate(id)->ah);
}

static int cm_attr_rtr(struct cm_id *id, struct ib_qp_attr *attr)
{
	int mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
		   IB_QP_RQ_PSN;
	const struct cm_conn_params *params = &id->params;

	attr->ah_attr = id->av.ah;
	if (id->source.netdev)
		cm_ah_set_source(&attr->ah_attr, cm_source_gid_attr(id));
	if (id->av.ah.type == RDMA_AH_ATTR_TYPE_IB && params->data_dlid &&
	    params->data_dlid != be16_to_cpu(IB_LID_PERMISSIVE))
		rdma_ah_set_dlid(&attr->ah_attr, params->data_dlid);
	attr->path_mtu = params->mtu;
	attr->dest_qp_num = params->remote_qpn;
	attr->rq_psn = params->rq_psn;

	if (params->qp_type == IB_QPT_RC || params->qp_type == IB_QPT_XRC_TGT) {
		attr->max_dest_rd_atomic = params->responder_resources;
		attr->min_rnr_timer = 0;
		mask |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
	}
	if (cm_has_alternate(id))
		mask |= cm_attr_alternate(id, attr);
	return mask;
}

static int cm_attr_rts(struct cm_id *id, struct ib_qp_attr *attr)
{
	const struct cm_conn_params *params = &id->params;
	int mask = IB_QP_STATE | IB_QP_SQ_PSN;

	/* After a LAP or a migration, the QP is running and only needs the path. */
	if (id->pub.lap_state != IB_CM_LAP_UNINIT)
		return cm_attr_alternate(id, attr) | cm_attr_rearm(attr);

	attr->sq_psn = params->sq_psn;
	if (params->qp_type != IB_QPT_UC) {
		attr->timeout = id->av.timeout;
		mask |= IB_QP_TIMEOUT;
	}
	if (params->qp_type == IB_QPT_RC || params->qp_type == IB_QPT_XRC_INI) {
		attr->retry_cnt = params->retry_count;
		attr->rnr_retry = params->rnr_retry_count;
		attr->max_rd_atomic = params->initiator_depth;
		mask |= IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	}
	if (cm_has_alternate(id))
		mask |= cm_attr_rearm(attr);
	return mask;
}

/**
 * ib_cm_init_qp_attr() - get the attributes for a QP's next transition
 * @cm_id: an id that is connecting or connected
 * @qp_attr: its qp_state says which: INIT, RTR or RTS. The rest is filled in.
 *	The GID entries in its addresses belong to the id.
 * @qp_attr_mask: set to the mask for ib_modify_qp()
 *
 * Context: Any.
 * Return: 0, or -EINVAL if the id does not know those attributes in its state.
 */
int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr,
		       int *qp_attr_mask)
{
	enum ib_qp_state target = qp_attr->qp_state;
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	int ret = 0;

	spin_lock_irqsave(&id->lock, flags);
	if (target == IB_QPS_INIT && (BIT(id->state) & CM_PATH_KNOWN))
		*qp_attr_mask = cm_attr_init(id, qp_attr);
	else if (target == IB_QPS_RTR && (BIT(id->state) & CM_PARAMS_KNOWN))
		*qp_attr_mask = cm_attr_rtr(id, qp_attr);
	else if (target == IB_QPS_RTS && (BIT(id->state) & CM_PARAMS_KNOWN))
		*qp_attr_mask = cm_attr_rts(id, qp_attr);
	else
		ret = -EINVAL;
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}
EXPORT_SYMBOL(ib_cm_init_qp_attr);

static int cm_establish(struct cm_id *id)
{
	struct cm_event *ev;

	lockdep_assert_held(&id->lock);
	if (!cm_allows(id, CM_ESTABLISH))
		return id->pub.state == IB_CM_ESTABLISHED ? -EISCONN : -EINVAL;

	ev = cm_event_alloc(GFP_ATOMIC);
	if (!ev)
		return -ENOMEM;
	ev->type = IB_CM_USER_ESTABLISHED;
	return cm_step_event(id, CM_ESTABLISH, ev);
}

/* The QP has moved to its alternate path, so our messages follow it. */
static int cm_lap_migrate(struct cm_id *id)
{
	if (cm_step(id, CM_MIGRATE, NULL) < 0)
		return -EINVAL;

	/* In this state the id awaits no answer, so its peer may change. */
	if (id->alt_av.port && !id->migrated) {
		swap(id->av, id->alt_av);
		id->migrated = true;
		id->params.data_dlid = 0;
	}
	return 0;
}

/**
 * ib_cm_notify() - pass on an asynchronous event of an id's QP
 * @cm_id: the id
 * @event: IB_EVENT_COMM_EST if data has arrived ahead of the RTU, which then
 *	becomes IB_CM_USER_ESTABLISHED; or IB_EVENT_PATH_MIG
 *
 * Context: Any, also with interrupts off.
 * Return: 0; -EISCONN if the RTU was first after all; -EINVAL for another event
 * or the wrong state; or -ENOMEM.
 */
int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	struct cm_id *id = to_cm_id(cm_id);
	unsigned long flags;
	int ret = -EINVAL;

	spin_lock_irqsave(&id->lock, flags);
	if (event == IB_EVENT_COMM_EST)
		ret = cm_establish(id);
	else if (event == IB_EVENT_PATH_MIG)
		ret = cm_lap_migrate(id);
	spin_unlock_irqrestore(&id->lock, flags);
	return ret;
}
EXPORT_SYMBOL(ib_cm_notify);
