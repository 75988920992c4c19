// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The QP of an rdma_cm id. */

#include "consumer.h"

#define CONSUMER_QUEUE_DEPTH	4

int consumer_rdma_create_qp(struct consumer_id *id)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * CONSUMER_QUEUE_DEPTH };
	struct ib_qp_init_attr qp_attr = {
		.qp_type = id->rdma->qp_type,
		.cap.max_send_wr = CONSUMER_QUEUE_DEPTH,
		.cap.max_recv_wr = CONSUMER_QUEUE_DEPTH,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct ib_device *device = id->rdma->device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	int ret;

	lockdep_assert_held(&id->qp_lock);

	if (id->qp_closed)
		return -ESTALE;
	if (id->pd)
		return -EEXIST;
	if (!device)
		return -ENODEV;

	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	ret = PTR_ERR_OR_ZERO(cq);
	if (ret)
		goto free_pd;

	qp_attr.send_cq = cq;
	qp_attr.recv_cq = cq;
	ret = rdma_create_qp(id->rdma, pd, &qp_attr);
	if (ret)
		goto free_cq;
	id->pd = pd;
	id->cq = cq;
	return 0;

free_cq:
	ib_destroy_cq(cq);
free_pd:
	ib_dealloc_pd(pd);
	return ret;
}

/* The QP has to go before its id does. */
void consumer_rdma_close_qp(struct consumer_id *id)
{
	mutex_lock(&id->qp_lock);
	id->qp_closed = true;
	if (id->pd) {
		rdma_destroy_qp(id->rdma);
		ib_destroy_cq(id->cq);
		ib_dealloc_pd(id->pd);
		id->pd = NULL;
	}
	mutex_unlock(&id->qp_lock);
}

int consumer_rdma_post_recv(struct consumer_id *id)
{
	struct ib_recv_wr empty = {};

	lockdep_assert_held(&id->qp_lock);

	return id->pd ? ib_post_recv(id->rdma->qp, &empty, NULL) : -ENOTCONN;
}
