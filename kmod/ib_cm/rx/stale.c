// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Stale connections: a new REQ or REP names a remote QP that an older id is connected to. */
#include "rx.h"

/* The least time that a consumer has to answer a DREQ before its QP counts as stale. */
#define CM_DREQ_ANSWER_MS 1000

/*
 * The REQ or REP in @ev names a remote QP that @old was connected to. If it still is,
 * the peer has lost that connection without telling us: reject the message, and
 * disconnect @old. Drops the reference on @old.
 *
 * Returns false, having done nothing, if @old has released the QP meanwhile.
 */
bool cm_reject_stale(struct cm_event *ev, struct cm_id *old)
{
	struct cm_msg dreq = { .kind = CM_DREQ };
	bool connected, closing;

	spin_lock_irq(&old->lock);
	connected = cm_remote_has_qp(old);
	/* If the peer's DREQ has just come, give the consumer time to answer it. */
	closing = old->state == CM_DREQ_RCVD &&
		  (old->draining || hawser_stamp_age_ms(old->dreq_stamp) < CM_DREQ_ANSWER_MS);
	spin_unlock_irq(&old->lock);

	if (closing) {
		cm_dropped(CM_DROP_UNEXPECTED);
	} else if (connected) {
		cm_message_failed(ev, "stale");
		cm_reply(ev, CM_REJ, IB_CM_REJ_STALE_CONN);
		cm_call(old, CM_SEND_DREQ, &dreq);
	}
	cm_id_unref(old);
	return connected;
}
