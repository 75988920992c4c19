// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting MADs, for an id or in reply to a message that has none. */
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <rdma/ib_cache.h>
#include <hawser/limit.h>

#include "cm.h"
#include "trace.h"

/* A bound on the memory that strangers can tie up, per device. */
#define CM_REPLIES_MAX 1024

/* The MAD layer queues without limit behind a port that has stalled. */
static unsigned int cm_max_sends = 65536;
hawser_limit_param(max_sends, cm_max_sends);
MODULE_PARM_DESC(max_sends, "Messages per port that are being sent (default 65536)");

/* A peer can ask for any number of repeats, so they get only this fraction of that. */
#define CM_REPEAT_SHARE 8

/**
 * struct cm_pending_reply - a reply that waits for its address to be resolved
 * @work: does that, and sends
 * @to: where the message that it answers came from
 * @again: whether it counts as a retry
 * @mad: the reply
 */
struct cm_pending_reply {
	struct work_struct work;
	struct cm_origin to;
	bool again;
	struct cm_mad mad;
};

/* Each exchange gets its own, so a peer can tell a new request from a resend. */
u64 cm_new_tid(struct cm_port *port)
{
	return (u64)port->agent->hi_tid << 32 | (u32)atomic_inc_return(&port->tid);
}

/* A send from a deleted address fails in the driver, and rxe's QP1 never recovers from that. */
static bool cm_source_exists(const struct rdma_ah_attr *ah)
{
	bool exists;

	if (ah->type != RDMA_AH_ATTR_TYPE_ROCE)
		return true;
	/* A consumer's path need not suit the port. */
	if (!ah->grh.sgid_attr)
		return false;

	rcu_read_lock();
	exists = !IS_ERR(rdma_read_gid_attr_ndev_rcu(ah->grh.sgid_attr));
	rcu_read_unlock();
	return exists;
}

static int cm_post_buf(struct cm_av *av, struct ib_mad_send_buf *buf, bool again)
{
	struct cm_handle *handle = cm_handle_get(av, again);
	int ret;

	if (!handle)
		return -ENOMEM;

	buf->ah = cm_handle_ah(handle);
	buf->context[0] = handle;
	cm_object_add(CM_OBJ_SEND, 1);
	atomic_inc(&av->port->sends);
	ret = fallible_int(ib_post_send_mad(buf, NULL));
	if (ret) {
		atomic_dec(&av->port->sends);
		cm_object_add(CM_OBJ_SEND, -1);
		cm_handle_put(handle);
	}
	return ret;
}

static void cm_post(struct cm_av *av, u32 qpn, const struct cm_mad *mad,
		    bool again)
{
	enum cm_kind kind = cm_wire_kind(mad);
	struct cm_port *port = av->port;
	unsigned int limit = READ_ONCE(cm_max_sends);
	struct ib_mad_send_buf *buf;

	if (atomic_read(&port->sends) >= (again ? DIV_ROUND_UP(limit, CM_REPEAT_SHARE) : limit)) {
		cm_dropped(CM_DROP_TX_FULL);
		return;
	}
	if (!cm_source_exists(&av->ah)) {
		cm_dropped(CM_DROP_TX_FAILED);
		return;
	}

	/* Counted first, so that nobody sees the answer before the count. */
	trace_icm_send(port, kind, again);
	cm_count(port, CM_TX_MSGS, kind);
	if (again)
		cm_count(port, CM_TX_RETRIES, kind);

	buf = fallible_ptr(ib_create_send_mad(port->agent, qpn, av->pkey_index, 0,
					      IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_ATOMIC,
					      IB_MGMT_BASE_VERSION));
	if (!IS_ERR(buf)) {
		memcpy(buf->mad, mad, sizeof(*mad));
		if (!cm_post_buf(av, buf, again))
			return;
		ib_free_send_mad(buf);
	}
	cm_dropped(CM_DROP_TX_FAILED);
}

/* Removal takes the id's path before the agent goes. */
void cm_send_mad(struct cm_id *id, const struct cm_mad *mad, bool again)
{
	lockdep_assert_held(&id->lock);

	if (id->av.port)
		cm_post(&id->av, id->pub.remote_cm_qpn, mad, again);
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct cm_port *port = agent->context;

	atomic_dec(&port->sends);
	if (wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR)
		cm_dropped(CM_DROP_TX_FAILED);
	cm_handle_put(wc->send_buf->context[0]);
	ib_free_send_mad(wc->send_buf);
	cm_object_add(CM_OBJ_SEND, -1);
}

static void cm_reply_work(struct work_struct *work)
{
	struct cm_pending_reply *reply = container_of(work, typeof(*reply), work);
	struct cm_device *dev = reply->to.port->dev;
	struct cm_av av;

	if (!READ_ONCE(dev->gone) && !cm_av_from_origin(&reply->to, &av)) {
		cm_post(&av, 1, &reply->mad, reply->again);
		cm_av_release(&av);
	}
	kfree(reply);
	cm_object_add(CM_OBJ_SEND, -1);

	/* Removal reads the count under the lock, so @dev lasts until the unlock. */
	spin_lock_irq(&dev->lock);
	if (!--dev->replies && dev->gone)
		wake_up_var(&dev->replies);
	spin_unlock_irq(&dev->lock);
}

/* Send @mad back to where a message came from. */
void cm_reply_mad(const struct cm_origin *to, const struct cm_mad *mad,
		  bool again)
{
	struct cm_pending_reply *reply = fallible_alloc(kmalloc(sizeof(*reply), GFP_KERNEL));
	struct cm_device *dev = to->port->dev;
	bool room;

	spin_lock_irq(&dev->lock);
	room = reply && !dev->gone && dev->replies < CM_REPLIES_MAX;
	if (room)
		dev->replies++;
	spin_unlock_irq(&dev->lock);
	if (!room) {
		cm_dropped(CM_DROP_NO_RESOURCES);
		kfree(reply);
		return;
	}

	reply->to = *to;
	reply->again = again;
	reply->mad = *mad;
	cm_object_add(CM_OBJ_SEND, 1);
	INIT_WORK(&reply->work, cm_reply_work);
	queue_work(cm_reply_wq, &reply->work);
}

/* Answer the message in @ev with a bare REJ, DREP or SIDR_REP. */
void cm_reply(const struct cm_event *ev, enum cm_kind kind, u16 status)
{
	const struct cm_msg *heard = &ev->msg;
	struct cm_msg msg = {
		.kind = kind,
		.tid = heard->tid,
		.local_id = heard->remote_id,
		.remote_id = heard->local_id,
		.service_id = heard->service_id,
		.subject = heard->kind == CM_REP ? CM_ABOUT_REP : CM_ABOUT_REQ,
		.status = status,
	};
	struct cm_mad mad;

	cm_wire_encode(&msg, &mad);
	/* If a DREQ finds no connection, then we have answered it before. */
	cm_reply_mad(&ev->from, &mad, kind == CM_DREP);
}
