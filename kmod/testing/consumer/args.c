// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The arguments of a call: checks and defaults. */

#include <linux/string.h>

#include "consumer.h"

bool consumer_op_creates(u32 op)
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
