// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The peer's ids that have answered early resends of a REQ with an MRA.
 *
 * With SR-IOV, mlx4 maps an id at its first MRA. A REJ that the id receives releases the
 * mapping; one that it sends does so only in newer drivers. Any server may be such a
 * function, so we owe a REJ to each of these ids but the one that sends the REP.
 *
 * A request has several if the peer's REJs are lost, since the next copy counts as new.
 * MRAs can overtake each other, so which ids are gone is known only when the REQ ends.
 */
#include <linux/slab.h>

#include "sm.h"

/* An id takes one copy of the REQ to be made, and another to send an MRA. */
#define CM_MRA_SENDERS_MAX CM_EARLY_MAX

/* An MRA for the id's REQ has come from @sender. */
void cm_mra_senders_add(struct cm_id *id, u32 sender)
{
	struct cm_resend *resend = &id->resend;
	unsigned int i, count = resend->nr_mra_senders;
	u32 *senders;

	lockdep_assert_held(&id->lock);

	/* Unless an early resend drew the first MRA, Linux would leave the mappings too. */
	if (id->state == CM_REQ_SENT ? resend->copy != CM_COPY_EARLY : !count)
		return;
	if (count == CM_MRA_SENDERS_MAX)
		return;
	for (i = 0; i < count; i++)
		if (resend->mra_senders[i] == sender)
			return;

	senders = krealloc_array(resend->mra_senders, count + 1, sizeof(*senders),
				 GFP_ATOMIC | __GFP_NOWARN);
	if (!senders)
		return;
	senders[count] = sender;
	resend->mra_senders = senders;
	resend->nr_mra_senders++;
}

/* Address @rej, which ends the id's REQ, to the first sender, who then needs no other. */
void cm_mra_senders_address(struct cm_id *id, struct cm_msg *rej)
{
	lockdep_assert_held(&id->lock);

	if (!id->resend.nr_mra_senders)
		return;
	rej->remote_id = id->resend.mra_senders[0];
	id->resend.mra_senders[0] = 0;
}

/*
 * The id's REQ has ended. These REJs name no sender, so only the peer's driver takes note
 * of them, and ours does not release a mapping that the id may still need.
 */
noinline_for_stack void cm_mra_senders_release(struct cm_id *id)
{
	struct cm_resend *resend = &id->resend;
	struct cm_msg rej = {
		.kind = CM_REJ,
		.tid = id->tid,
		.subject = CM_ABOUT_OTHER,
		.status = IB_CM_REJ_INVALID_COMM_ID,
	};
	unsigned int i;

	lockdep_assert_held(&id->lock);

	for (i = 0; i < resend->nr_mra_senders; i++) {
		rej.remote_id = resend->mra_senders[i];
		if (rej.remote_id && rej.remote_id != be32_to_cpu(id->pub.remote_id))
			cm_post_msg(id, &rej, false);
	}
	kfree(resend->mra_senders);
	resend->mra_senders = NULL;
	resend->nr_mra_senders = 0;
}
