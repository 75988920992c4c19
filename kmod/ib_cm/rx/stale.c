// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Stale connections: a new REQ or REP names a remote QP that an older id is connected to. */
#include "rx.h"

/* How long after the peer's DREQ a new use of its QP is not yet taken for a stale one. */
#define CM_DREQ_ANSWER_MS 1000

/* Whether the peer has closed @old, and our consumer has had no fair chance to answer. */
static bool cm_dreq_is_fresh(struct cm_id *old, const struct cm_event *ev)
{
	lockdep_assert_held(&old->lock);

	if (old->state != CM_DREQ_RCVD)
		return false;
	return old->draining ||
	       (!ev->was_held && hawser_stamp_age_ms(old->entered) < CM_DREQ_ANSWER_MS);
}

/* Whether Linux may have ended @old by now, and would then grant its QP a new connection. */
static bool cm_outlasts_linux(struct cm_id *old)
{
	return cm_resend_in_overtime(old) || (old->state == CM_REP_SENT && old->resend.refused);
}

/*
 * The REQ or REP in @ev names a remote QP that @old was connected to. If it still is,
 * the peer has lost that connection without telling us: reject the message, and
 * disconnect @old. If the peer has just told us, a copy of @ev goes to @receive a
 * little later instead. Drops the reference on @old.
 *
 * Returns false if @old has released the QP, and the caller should try again.
 */
bool cm_reject_stale(struct cm_event *ev, struct cm_id *old, cm_receive_fn receive)
{
	struct cm_msg dreq = { .kind = CM_DREQ };
	bool connected, closing;

	spin_lock_irq(&old->lock);
	if (cm_remote_has_qp(old) && cm_outlasts_linux(old))
		cm_time_out_early(old);
	connected = cm_remote_has_qp(old);
	closing = cm_dreq_is_fresh(old, ev);
	if (closing && (ev->was_held || !cm_hold(old, ev, receive)))
		cm_dropped(CM_DROP_UNEXPECTED);
	spin_unlock_irq(&old->lock);

	if (connected && !closing) {
		cm_message_failed(ev, HAWSER_WHY(STALE_CONNECTION, "local_stack"), old);
		cm_reply(ev, CM_REJ, IB_CM_REJ_STALE_CONN);
		cm_call(old, CM_SEND_DREQ, &dreq);
	}
	cm_id_unref(old);
	return connected;
}
