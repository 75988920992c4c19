// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting MADs, for an id or in reply to a message that has none. */
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <rdma/ib_cache.h>
#include <hawser/limit.h>

#include "ib_cm/cm.h"
#include "ib_cm/core/trace.h"

/* A bound on the memory that strangers can tie up, per device. */
#define CM_REPLIES_MAX 1024

/* The MAD layer queues without limit behind a port that has stalled. */
static unsigned int cm_max_sends = 65536;
hawser_limit_param(max_sends, cm_max_sends);
MODULE_PARM_DESC(max_sends, "Messages per port that are being sent (default 65536)");

/* A peer can ask for any number of repeats, so they get only this fraction of that. */
#define CM_REPEAT_SHARE 8

/* The length of QP1's send queue, unless ib_core is told otherwise. */
#define CM_SEND_QUEUE 128

/* Whoever waits for that to drain is woken after so many MADs, and gives up after so long. */
#define CM_DRAIN_STEP 16
#define CM_DRAIN_MS 100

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

void cm_send_init(struct cm_port *port)
{
	init_waitqueue_head(&port->drained);
	port->stalled_at = -1;
}

/* The MADs that have been made and are not yet freed. */
static int cm_sends(const struct cm_port *port)
{
	return atomic_read(&port->sends_begun) - atomic_read(&port->sends_done);
}

/* Returns a buffer with @mad in it, to be posted or freed; or NULL, and the MAD is lost. */
static struct ib_mad_send_buf *cm_mad_alloc(const struct cm_av *av, u32 qpn,
					    const struct cm_mad *mad, bool again)
{
	enum cm_kind kind = cm_wire_kind(mad);
	struct cm_port *port = av->port;
	int limit = READ_ONCE(cm_max_sends);
	struct ib_mad_send_buf *buf;

	if (cm_sends(port) >= (again ? DIV_ROUND_UP(limit, CM_REPEAT_SHARE) : limit)) {
		cm_dropped(CM_DROP_TX_FULL);
		return NULL;
	}

	/* Counted first, so that nobody sees the answer before the count. */
	trace_icm_send(port, kind, again);
	cm_count(port, CM_TX_MSGS, kind);
	if (again)
		cm_count(port, CM_TX_RETRIES, kind);

	buf = fallible_ptr(ib_create_send_mad(port->agent, qpn, av->pkey_index, 0,
					      IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_ATOMIC,
					      IB_MGMT_BASE_VERSION));
	if (IS_ERR(buf)) {
		cm_dropped(CM_DROP_TX_FAILED);
		return NULL;
	}
	memcpy(buf->mad, mad, sizeof(*mad));
	cm_object_add(CM_OBJ_SEND, 1);
	atomic_inc(&port->sends_begun);
	return buf;
}

void cm_mad_free(struct cm_port *port, struct ib_mad_send_buf *buf)
{
	/* Its full barrier pairs with that of the wait in cm_send_drain(). */
	int done = atomic_inc_return(&port->sends_done);

	if (waitqueue_active(&port->drained) && (done % CM_DRAIN_STEP == 0 || !cm_sends(port)))
		wake_up(&port->drained);
	ib_free_send_mad(buf);
	cm_object_add(CM_OBJ_SEND, -1);
}

/*
 * Send @mad to the peer of @id. The caller keeps the id's path from changing, and
 * removal takes that before the agent goes.
 */
void cm_post(const struct cm_id *id, const struct cm_mad *mad, bool again)
{
	const struct ib_gid_attr *renewed = NULL;
	struct rdma_ah_attr attr = id->av.ah;
	struct ib_mad_send_buf *buf;

	if (!id->av.port)
		return;

	if (!cm_source_exists(&attr)) {
		renewed = cm_source_lookup(id);
		if (!renewed) {
			cm_dropped(CM_DROP_TX_FAILED);
			return;
		}
		cm_ah_set_source(&attr, renewed);
	}

	buf = cm_mad_alloc(&id->av, id->pub.remote_cm_qpn, mad, again);
	if (buf)
		cm_post_to_peer(id->av.peer, &attr, buf);
	if (renewed)
		rdma_put_gid_attr(renewed);
}

void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR)
		cm_dropped(CM_DROP_TX_FAILED);
	cm_ah_put(wc->send_buf->context[0]);
	cm_mad_free(agent->context, wc->send_buf);
}

/*
 * Wait until all but @rest of the port's present MADs have left, but not for long,
 * and not at all for a port that has stalled. No answer is waited for.
 */
void cm_send_drain(struct cm_port *port, unsigned int rest)
{
	int done = atomic_read(&port->sends_done);
	int goal = atomic_read(&port->sends_begun) - rest;

	if (done != READ_ONCE(port->stalled_at) &&
	    !wait_event_timeout(port->drained, atomic_read(&port->sends_done) - goal >= 0,
				msecs_to_jiffies(CM_DRAIN_MS)))
		WRITE_ONCE(port->stalled_at, done);
}

/* For callers that send without pacing. Every other MAD of the port queues behind theirs. */
void cm_send_throttle(struct cm_port *port)
{
	if (cm_sends(port) > CM_SEND_QUEUE)
		cm_send_drain(port, CM_SEND_QUEUE / 2);
}

static void cm_reply_work(struct work_struct *work)
{
	struct cm_pending_reply *reply = container_of(work, typeof(*reply), work);
	struct cm_device *dev = reply->to.port->dev;
	struct ib_mad_send_buf *buf;
	struct cm_av av;

	if (!READ_ONCE(dev->gone) && !cm_av_from_origin(&reply->to, &av)) {
		buf = cm_mad_alloc(&av, 1, &reply->mad, reply->again);
		if (buf)
			cm_post_alone(av.port, &av.ah, buf);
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
static void cm_reply_mad(const struct cm_origin *to, const struct cm_mad *mad, bool again)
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
