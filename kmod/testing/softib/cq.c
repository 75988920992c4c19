// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. They are lists of finished work, and so cannot overflow. */
#include <linux/slab.h>

#include "softib.h"

/* Handlers expect an interrupt's context, and NAPI needs its softirq run afterwards. */
static void sib_cq_interrupt(struct work_struct *work)
{
	struct sib_cq *cq = container_of(work, struct sib_cq, interrupt);

	local_bh_disable();
	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	local_bh_enable();
}

/* Takes over @work. */
void sib_cq_complete(struct ib_cq *ibcq, struct sib_work *work, enum ib_wc_status status)
{
	struct sib_cq *cq = to_sib(cq, ibcq);

	lockdep_assert_held(&sib_lock);

	work->wc.status = status;
	list_add_tail(&work->item, &cq->completions);
	if (cq->armed && ibcq->comp_handler)
		queue_work(sib_wq, &cq->interrupt);
	cq->armed = false;
}

/*
 * Discard the completions of a QP that makes no more. Waiting for the handler
 * here means that a CQ without QPs is quiet, which ib_free_cq() relies on.
 */
void sib_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp)
{
	struct sib_cq *cq = to_sib(cq, ibcq);
	struct sib_work *work, *next;

	spin_lock_irq(&sib_lock);
	list_for_each_entry_safe(work, next, &cq->completions, item) {
		if (work->wc.qp == qp) {
			list_del(&work->item);
			kfree(work);
		}
	}
	spin_unlock_irq(&sib_lock);
	flush_work(&cq->interrupt);
}

static int sib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			 struct compat_cq_user_data *user)
{
	struct sib_cq *cq = to_sib(cq, ibcq);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SIB_MAX_QUEUE)
		return -EINVAL;

	ibcq->cqe = attr->cqe;
	INIT_LIST_HEAD(&cq->completions);
	INIT_WORK(&cq->interrupt, sib_cq_interrupt);
	return 0;
}

/* Its QPs have gone before it, each through sib_cq_forget(). */
static int sib_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	WARN_ON(!list_empty(&to_sib(cq, cq)->completions));
	return 0;
}

static int sib_poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wc)
{
	struct sib_cq *cq = to_sib(cq, ibcq);
	struct sib_work *work;
	unsigned long flags;
	int count;

	spin_lock_irqsave(&sib_lock, flags);
	for (count = 0; count < room && !list_empty(&cq->completions); count++) {
		work = list_first_entry(&cq->completions, struct sib_work, item);
		wc[count] = work->wc;
		list_del(&work->item);
		kfree(work);
	}
	spin_unlock_irqrestore(&sib_lock, flags);
	return count;
}

static int sib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags how)
{
	struct sib_cq *cq = to_sib(cq, ibcq);
	unsigned long flags;
	bool waiting;

	spin_lock_irqsave(&sib_lock, flags);
	cq->armed = true;
	waiting = !list_empty(&cq->completions);
	spin_unlock_irqrestore(&sib_lock, flags);
	return waiting && (how & IB_CQ_REPORT_MISSED_EVENTS);
}

const struct ib_device_ops sib_cq_ops = {
	.create_cq = sib_create_cq,
	.destroy_cq = sib_destroy_cq,
	.poll_cq = sib_poll_cq,
	.req_notify_cq = sib_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, sib_cq, ib),
};
