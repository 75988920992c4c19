// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connecting, accepting, rejecting and disconnecting, as far as all transports share them. */
#include "conn.h"

/* Without a QP from rdma_create_qp(), the parameters name the one to connect. */
static void cma_note_qp(struct cma_id *id, const struct rdma_conn_param *param)
{
	if (cma_qp(id) || !param)
		return;
	id->qp_num = param->qp_num;
	id->srq = param->srq;
}

static void cma_connect_failed(struct cma_id *id, int ret)
{
	const struct ib_gid_attr *source = cma_link(id)->sgid_attr;
	struct hawser_why why = HAWSER_WHY(CALL_FAILED, "local", "connect");

	lockdep_assert_held(&id->lock);

	if (ret == -ECONNREFUSED)
		why = HAWSER_WHY(REJECTED, "peer", "iwarp");
	else if (ret == -ETIMEDOUT)
		why = HAWSER_WHY(SILENT_PEER, "peer", "iwarp");
	else if (ret == -ENODEV && source && !rcu_access_pointer(source->ndev) &&
		 rdma_protocol_roce(source->device, source->port_num))
		why = HAWSER_WHY(SEND_FAILED, "local_stack", "source_gone");
	cma_id_failed(id, why, ret);
}

static int cma_connect(struct cma_id *id, const struct rdma_conn_param *param,
		       const struct rdma_ucm_ece *ece)
{
	static const struct rdma_conn_param defaults;
	int ret = -EINVAL;
	u32 qp_num;

	/* The reply's event waits for this lock, and so finds the state changed. */
	lockdep_assert_held(&id->handler_lock);

	cma_lock(id);
	if (id->state == CMA_ROUTE_RESOLVED) {
		qp_num = id->qp_num;
		cma_note_qp(id, param);
		/* On iWARP the wait can begin within the call. */
		WRITE_ONCE(id->entered, hawser_stamp());
		WRITE_ONCE(id->connecting, ktime_get());
		ret = id->transport->connect(id, param ?: &defaults, ece);
		if (ret) {
			id->qp_num = qp_num;
			cma_connect_ended(id, false);
		} else {
			cma_set_state(id, CMA_CONNECT);
		}
	}
	if (ret)
		cma_connect_failed(id, ret);
	cma_unlock(id);
	return ret;
}

/**
 * rdma_connect_locked() - rdma_connect() for use in the id's own handler
 * @cm_id: as there
 * @conn_param: as there
 *
 * Context: May sleep. In the handler, or under rdma_lock_handler().
 * Return: as for rdma_connect().
 */
int rdma_connect_locked(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param)
{
	return cma_connect(to_cma_id(cm_id), conn_param, &(struct rdma_ucm_ece){});
}
EXPORT_SYMBOL(rdma_connect_locked);

/**
 * rdma_connect_ece() - rdma_connect() with enhanced connection establishment
 * @cm_id: as there
 * @conn_param: as there
 * @ece: the vendor's options to offer
 *
 * Context: May sleep. Not from the id's own handler.
 * Return: as for rdma_connect().
 */
int rdma_connect_ece(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param,
		     struct rdma_ucm_ece *ece)
{
	int ret;

	rdma_lock_handler(cm_id);
	ret = cma_connect(to_cma_id(cm_id), conn_param, ece);
	rdma_unlock_handler(cm_id);
	return ret;
}
EXPORT_SYMBOL(rdma_connect_ece);

/**
 * rdma_connect() - connect, or for a UD id, look up the peer's QP
 * @cm_id: an id whose route is resolved
 * @conn_param: the connection parameters
 *
 * Success is ESTABLISHED, or CONNECT_RESPONSE if the consumer manages the QP.
 * Failure is REJECTED, UNREACHABLE or CONNECT_ERROR.
 *
 * Context: May sleep. Not from the id's own handler.
 * Return: 0, or a negative errno and there will be no event.
 */
int rdma_connect(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param)
{
	return rdma_connect_ece(cm_id, conn_param, &(struct rdma_ucm_ece){});
}
EXPORT_SYMBOL(rdma_connect);

static int cma_reject(struct cma_id *id, const void *data, u8 len, u8 reason)
{
	int ret = cma_conn(id) ? id->transport->reject(id, data, len, reason) : -EINVAL;

	if (!ret)
		WRITE_ONCE(id->finished, true);
	return ret;
}

static bool cma_can_accept(struct cma_id *id, const struct rdma_conn_param *param)
{
	if (id->state != CMA_CONNECT)
		return false;
	if (!param || !param->private_data)
		return true;
	return param->private_data_len <= (id->pub.qp_type == IB_QPT_UD ?
					   id->transport->max_datagram_accept_data :
					   id->transport->max_accept_data);
}

/**
 * rdma_accept_ece() - rdma_accept() with enhanced connection establishment
 * @cm_id: as there
 * @conn_param: as there
 * @ece: the vendor's options to agree to
 *
 * Context: May sleep. In the handler, or under rdma_lock_handler().
 * Return: as for rdma_accept().
 */
int rdma_accept_ece(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param,
		    struct rdma_ucm_ece *ece)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret;

	lockdep_assert_held(&id->handler_lock);

	cma_lock(id);
	if (!cma_can_accept(id, conn_param)) {
		ret = cma_call_failed(id, "accept", -EINVAL);
		cma_unlock(id);
		return ret;
	}
	cma_note_qp(id, conn_param);
	ret = cma_call_failed(id, "accept", id->transport->accept(id, conn_param, ece));
	if (ret)
		cma_qp_fail(id);
	if (ret && id->conn_id && id->conn)
		ib_cm_set_explained(id->conn);
	cma_unlock(id);

	if (ret)
		cma_reject(id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
	return ret;
}
EXPORT_SYMBOL(rdma_accept_ece);

/**
 * rdma_accept() - accept a request, or confirm a CONNECT_RESPONSE
 * @cm_id: the id of that event
 * @conn_param: the connection parameters for a request; NULL to confirm
 *
 * Too much private data changes nothing. If the attempt itself fails, the QP is
 * flushed and the peer is rejected.
 *
 * Context: May sleep. In the handler, or under rdma_lock_handler().
 * Return: 0, or a negative errno.
 */
int rdma_accept(struct rdma_cm_id *cm_id, struct rdma_conn_param *conn_param)
{
	return rdma_accept_ece(cm_id, conn_param, &(struct rdma_ucm_ece){});
}
EXPORT_SYMBOL(rdma_accept);

/**
 * rdma_reject() - refuse a request or a response
 * @cm_id: its id
 * @private_data: for the peer, or NULL
 * @private_data_len: its length
 * @reason: an &enum ib_cm_rej_reason; iWARP and UD have no room for it
 *
 * Context: May sleep.
 * Return: 0, or a negative errno.
 */
int rdma_reject(struct rdma_cm_id *cm_id, const void *private_data,
		u8 private_data_len, u8 reason)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret;

	/* The reject can cause an event whose handler destroys the id. */
	cma_id_get(id);
	ret = cma_reject(id, private_data, private_data_len, reason);
	/* ib_cm keeps its own record of this, and iw_cm none. */
	if (!ret && !id->conn_id)
		cma_id_failed(id, HAWSER_WHY(APPLICATION_REJECT, "local_application"), reason);
	cma_id_put(id);
	return ret;
}
EXPORT_SYMBOL(rdma_reject);

/**
 * rdma_disconnect() - flush the QP, and begin or confirm a disconnect
 * @cm_id: an id that has connected or been asked to
 *
 * Both sides get DISCONNECTED. Calling this again does no harm.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno.
 */
int rdma_disconnect(struct rdma_cm_id *cm_id)
{
	struct cma_id *id = to_cma_id(cm_id);

	return cma_conn(id) ? id->transport->disconnect(id) : -EINVAL;
}
EXPORT_SYMBOL(rdma_disconnect);

/**
 * rdma_notify() - pass on an asynchronous event of an id's QP
 * @cm_id: the id
 * @event: as for ib_cm_notify()
 *
 * Context: Any, also with interrupts off.
 * Return: as for ib_cm_notify(); iWARP needs no such help, and returns 0.
 */
int rdma_notify(struct rdma_cm_id *cm_id, enum ib_event_type event)
{
	struct cma_id *id = to_cma_id(cm_id);

	if (!cma_conn(id))
		return -EINVAL;
	return id->transport->notify ? id->transport->notify(id, event) : 0;
}
EXPORT_SYMBOL(rdma_notify);
