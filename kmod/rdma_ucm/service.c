// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands for InfiniBand's service records, if ib_core can ask for those. */
#include <linux/slab.h>

#include "ucma.h"

#ifdef HAVE_SERVICE_RECORDS

static_assert(sizeof(struct ib_user_service_rec) == sizeof(struct sa_service_rec));

int ucma_resolve_service(struct ucm_call *call)
{
	struct rdma_ucm_resolve_ib_service *cmd = call->in;

	return rdma_resolve_ib_service(ucma_id(call), &cmd->ibs);
}

/* The count is that of all records, whether or not they fit. */
int ucma_query_services(struct ucm_call *call)
{
	const struct rdma_route *route = &ucma_id(call)->route;
	const struct rdma_ucm_query *cmd = call->in;
	struct rdma_ucm_query_ib_service_resp *resp;
	size_t fitting;

	if (call->out_size < sizeof(*resp))
		return -ENOSPC;
	if (!route->service_recs)
		return -ENODATA;

	fitting = min_t(size_t, route->num_service_recs,
			(call->out_size - sizeof(*resp)) / sizeof(*resp->recs));
	resp = fallible_alloc(kvzalloc(struct_size(resp, recs, fitting), GFP_KERNEL));
	if (!resp)
		return -ENOMEM;

	resp->num_service_recs = route->num_service_recs;
	memcpy(resp->recs, route->service_recs, flex_array_size(resp, recs, fitting));
	call->long_out = resp;
	return ucm_reply(call, cmd->response, struct_size(resp, recs, fitting));
}

#else

/* To this kernel's own rdma_ucm, these are an unknown command and an unknown option. */
int ucma_resolve_service(struct ucm_call *call)
{
	return -EINVAL;
}

int ucma_query_services(struct ucm_call *call)
{
	return -ENOSYS;
}

#endif
