// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A port's outstanding sends: their buffers, their limit, and waiting for them to complete. */
#include <hawser/limit.h>

#include "ib_cm/core/trace.h"
#include "mad.h"

/* The MAD layer queues without limit behind a port that has stalled. */
static unsigned int cm_max_sends = 65536;
hawser_limit_param(max_sends, cm_max_sends);
MODULE_PARM_DESC(max_sends, "Messages per port that are being sent (default 65536)");

/* A peer can cause any number of resends, so those may use only this fraction of max_sends. */
#define CM_REPEAT_SHARE 8

/* The length of QP1's send queue, unless ib_core is told otherwise. */
#define CM_SEND_QUEUE 128

/* A task that waits for that queue is woken after so many MADs. */
#define CM_DRAIN_STEP 16

/* The longest wait of a throttle; and the time without a completion that ends a flush. */
#define CM_THROTTLE_MS 100
#define CM_STALL_MS 1000

void cm_send_init(struct cm_port *port)
{
	init_waitqueue_head(&port->drained);
	port->stalled_at = -1;
	port->stopped_at = -1;
}

/* ib_core has begun to remove the device, or to move it. Its clients hear of that one by one. */
static bool cm_port_is_going(struct cm_port *port)
{
	struct cm_device *dev = port->dev;
	bool going;

	/* ib_core frees the device by RCU, after we have marked it. */
	rcu_read_lock();
	going = READ_ONCE(dev->gone) || mutex_is_locked(&dev->ib->unregistration_lock);
	rcu_read_unlock();
	return going;
}

static bool cm_send_has_room(struct cm_port *port, enum cm_kind kind, bool again)
{
	int limit = READ_ONCE(cm_max_sends);

	if (again)
		return cm_sends(port) < DIV_ROUND_UP(limit, CM_REPEAT_SHARE);
	/* A port that is going will resend nothing, and each id has only one such DREQ. */
	return cm_sends(port) < limit || (kind == CM_DREQ && cm_port_is_going(port));
}

/* Returns a buffer with @mad in it, to be posted or freed; or NULL, and the MAD is lost. */
struct ib_mad_send_buf *cm_mad_alloc(const struct cm_av *av, u32 qpn,
				     const struct cm_mad *mad, bool again)
{
	enum cm_kind kind = cm_wire_kind(mad);
	struct cm_port *port = av->port;
	struct ib_mad_send_buf *buf;

	if (!cm_send_has_room(port, kind, again)) {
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
	int done = atomic_inc_return(&port->sends_done);

	/* The full barrier of the increment pairs with that of the wait in cm_send_await(). */
	if (waitqueue_active(&port->drained) && (done % CM_DRAIN_STEP == 0 || !cm_sends(port)))
		wake_up(&port->drained);
	ib_free_send_mad(buf);
	cm_object_add(CM_OBJ_SEND, -1);
}

/* Returns true if the port has completed its send number @goal, at the latest after @ms. */
static bool cm_send_await(struct cm_port *port, int goal, unsigned int ms)
{
	return wait_event_timeout(port->drained, atomic_read(&port->sends_done) - goal >= 0,
				  msecs_to_jiffies(ms));
}

/*
 * For callers that send without pacing. Every other MAD of the port queues behind
 * theirs. On a port that is going there is nobody to make way for, and it is enough
 * to leave room below max_sends for REJs and DREPs. Nobody waits for a port that has
 * completed nothing since the last wait ran out.
 */
void cm_send_throttle(struct cm_port *port)
{
	int done = atomic_read(&port->sends_done);
	int limit = CM_SEND_QUEUE;

	if (cm_sends(port) > limit && cm_port_is_going(port))
		limit = max_t(int, limit, READ_ONCE(cm_max_sends) / 2);
	if (cm_sends(port) <= limit || done == READ_ONCE(port->stalled_at))
		return;
	if (!cm_send_await(port, atomic_read(&port->sends_begun) - limit + CM_SEND_QUEUE / 2,
			   CM_THROTTLE_MS))
		WRITE_ONCE(port->stalled_at, done);
}

/*
 * Wait until all of the port's present MADs have left, unless it stalls or @deadline
 * passes. The caller has the RTNL, so a port that has stopped is waited for only once.
 */
void cm_send_flush(struct cm_port *port, unsigned long deadline)
{
	int goal, done = atomic_read(&port->sends_done);

	if (done == READ_ONCE(port->stopped_at))
		return;

	/* Other MADs can overtake these, so they must be posted before a count says anything. */
	wait_event_timeout(port->drained, !atomic_read(&port->unposted),
			   msecs_to_jiffies(CM_STALL_MS));
	goal = atomic_read(&port->sends_begun);
	while (time_before(jiffies, deadline)) {
		done = atomic_read(&port->sends_done);
		if (cm_send_await(port, goal, CM_STALL_MS))
			return;
		if (done == atomic_read(&port->sends_done)) {
			WRITE_ONCE(port->stopped_at, done);
			return;
		}
	}
}
