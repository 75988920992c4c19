// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Replies to messages that have no id here, such as the REJ for an unknown service. */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "mad.h"

/* Per device. It bounds the memory that unsolicited messages can tie up. */
#define CM_REPLIES_MAX 1024

/**
 * struct cm_deferred_reply - a reply that waits for its address to be resolved
 * @work: does that, and sends
 * @to: where the message that it answers came from
 * @ends: that message's addresses, for cm_impair_reply()
 * @again: whether it counts as a retry
 * @mad: the reply
 */
struct cm_deferred_reply {
	struct work_struct work;
	struct cm_origin to;
	struct hawser_ends ends;
	bool again;
	struct cm_mad mad;
};

static void cm_reply_work(struct work_struct *work)
{
	struct cm_deferred_reply *reply = container_of(work, typeof(*reply), work);
	struct cm_device *dev = reply->to.port->dev;
	struct ib_mad_send_buf *buf = NULL;
	struct cm_av av;

	if (!READ_ONCE(dev->gone) && !cm_response_av(&reply->to, &av)) {
		if (!cm_impairing() ||
		    !cm_impair_reply(&av, &reply->ends, &reply->mad, reply->again))
			buf = cm_mad_alloc(&av, 1, &reply->mad, reply->again);
		if (buf)
			cm_post_uncached(av.port, &av.ah, buf);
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

/* Send @mad back to where the message in @ev came from. */
static void cm_reply_mad(const struct cm_event *ev, const struct cm_mad *mad, bool again)
{
	struct cm_deferred_reply *reply = fallible_alloc(kmalloc(sizeof(*reply), GFP_KERNEL));
	struct cm_device *dev = ev->from.port->dev;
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

	reply->to = ev->from;
	cm_message_ends(ev, &reply->ends);
	reply->again = again;
	reply->mad = *mad;
	cm_object_add(CM_OBJ_SEND, 1);
	INIT_WORK(&reply->work, cm_reply_work);
	queue_work(cm_reply_wq, &reply->work);
}

/* Answer the message in @ev with a bare REJ, DREP or SIDR_REP. */
void cm_reply(const struct cm_event *ev, enum cm_kind kind, u16 status)
{
	const struct cm_msg *received = &ev->msg;
	struct cm_msg msg = {
		.kind = kind,
		.tid = received->tid,
		.local_id = received->remote_id,
		.remote_id = received->local_id,
		.service_id = received->service_id,
		.subject = received->kind == CM_REP ? CM_ABOUT_REP :
			   received->kind == CM_MRA ? CM_ABOUT_OTHER : CM_ABOUT_REQ,
		.status = status,
	};
	struct cm_mad mad;

	cm_wire_encode(&msg, &mad);
	/* If a DREQ finds no connection, then we have answered it before. */
	cm_reply_mad(ev, &mad, kind == CM_DREP);
}
