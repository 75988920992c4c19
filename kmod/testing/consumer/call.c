// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hands a call, from user space or from a rule, to ib_cm or rdma_cm. */

#include "consumer.h"

static int consumer_call_layer(const struct consumer_request *req)
{
	return req->id->ib ? consumer_ib_call(req) : consumer_rdma_call(req);
}

/*
 * @self is the id whose callback is calling, if any. The errors that are ours
 * are ones that the CM does not use: -EBADF for an unknown handle, -ESTALE for
 * an id that we no longer hold, -ENOTTY for a call of the other layer, and
 * -EDEADLK for a destroy or put inside the id's own handler.
 */
int consumer_call_run(const struct consumer_call *call, struct consumer_reply *reply,
		      struct consumer_id *self)
{
	struct consumer_request req = { .call = call, .reply = reply };
	int ret;

	if (call->op == CONSUMER_RDMA_CREATE)
		return consumer_rdma_create(&req);
	if (consumer_op_creates(call->op))
		return consumer_ib_create(&req);

	req.id = call->id ? consumer_id_find(call->id) : self;
	if (!req.id)
		return -EBADF;
	req.in_handler = req.id == self;

	if (call->op == CONSUMER_DESTROY || call->op == CONSUMER_IB_PUT) {
		if (req.in_handler)
			return -EDEADLK;
		if (call->op == CONSUMER_DESTROY)
			return consumer_id_destroy(req.id);
		return req.id->ib ? consumer_id_put(req.id) : -ENOTTY;
	}

	/* The CM keeps an id valid during its callback, even if a destroy has begun. */
	if (req.in_handler)
		return consumer_call_layer(&req);

	ret = consumer_id_pin(req.id);
	if (ret)
		return ret;
	ret = consumer_call_layer(&req);
	consumer_id_unpin(req.id);
	return ret;
}
