// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checks a call, from user space or from a rule, and hands it to its layer. */

#include <linux/string.h>

#include "consumer.h"

static bool consumer_op_creates(u32 op)
{
	return op == CONSUMER_IB_CREATE || op == CONSUMER_IB_INSERT_LISTEN ||
	       op == CONSUMER_IB_CREATE_AND_LISTEN || op == CONSUMER_RDMA_CREATE;
}

static bool consumer_op_takes_addr(u32 op)
{
	return op == CONSUMER_RDMA_BIND || op == CONSUMER_RDMA_RESOLVE_ADDR ||
	       op == CONSUMER_RDMA_JOIN || op == CONSUMER_RDMA_LEAVE;
}

int consumer_call_check(const struct consumer_call *call, bool in_rule)
{
	const struct sockaddr *addr = (const struct sockaddr *)call->addr;

	if (call->op >= CONSUMER_OP_COUNT || call->handler >= CONSUMER_HANDLERS ||
	    call->data_len > CONSUMER_DATA_SIZE || call->qp_num >= BIT(24) ||
	    call->timeout >= BIT(5) || call->peer_timeout >= BIT(5) ||
	    call->retries >= BIT(4) || !memchr(call->device, 0, sizeof(call->device)))
		return -EINVAL;
	if (in_rule ? consumer_op_creates(call->op) : call->op == CONSUMER_HOLD)
		return -EINVAL;
	/* An AF_IB address would not fit. */
	if (consumer_op_takes_addr(call->op) && addr->sa_family != AF_INET &&
	    addr->sa_family != AF_INET6)
		return -EAFNOSUPPORT;
	return 0;
}

/* Picked numbers come from the upper half, far from those of real QPs. */
u32 consumer_call_qp_num(const struct consumer_call *call)
{
	static atomic_t picked;

	return call->qp_num ?: BIT(23) | (atomic_inc_return(&picked) & GENMASK(21, 0));
}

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
