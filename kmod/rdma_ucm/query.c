// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that only read an id. A reply is truncated to the application's buffer. */
#include <rdma/ib.h>
#include <rdma/ib_marshall.h>

#include "ucma.h"

static int ucma_query_reply(struct ucm_call *call, size_t size)
{
	struct rdma_ucm_query *cmd = call->in;

	return ucm_reply(call, cmd->response, min_t(size_t, call->out_size, size));
}

/* Before there is a path, fill in its GIDs and its P_Key. */
static void ucma_describe_ends(struct rdma_cm_id *cm_id, struct ib_user_path_rec *path)
{
	rdma_read_gids(cm_id, (union ib_gid *)path->sgid, (union ib_gid *)path->dgid);
	if (rdma_protocol_roce(cm_id->device, cm_id->port_num))
		path->pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	else if (rdma_cap_ib_sa(cm_id->device, cm_id->port_num))
		path->pkey = cpu_to_be16(ib_addr_get_pkey(&cm_id->route.addr.dev_addr));
}

int ucma_query_route(struct ucm_call *call)
{
	struct rdma_ucm_query_route_resp *resp = ucm_blank_reply(call);
	struct rdma_cm_id *cm_id = ucma_id(call);
	struct rdma_route *route = &cm_id->route;
	int i;

	/* rdma_cm pads its addresses with zeros. */
	memcpy(&resp->src_addr, &route->addr.src_addr, sizeof(resp->src_addr));
	memcpy(&resp->dst_addr, &route->addr.dst_addr, sizeof(resp->dst_addr));

	if (cm_id->device) {
		resp->node_guid = (__force u64)cm_id->device->node_guid;
		resp->port_num = cm_id->port_num;
		resp->ibdev_index = cm_id->device->index;
		resp->num_paths = route->num_pri_alt_paths;
		for (i = 0; i < route->num_pri_alt_paths; i++)
			ib_copy_path_rec_to_user(&resp->ib_route[i], &route->path_rec[i]);
		if (!route->num_pri_alt_paths)
			ucma_describe_ends(cm_id, &resp->ib_route[0]);
	}
	return ucma_query_reply(call, sizeof(*resp));
}

/* Put the AF_IB form of @addr in its place. */
static void ucma_addr_to_ib(struct rdma_cm_id *cm_id, struct __kernel_sockaddr_storage *addr,
			    const union ib_gid *gid, u16 pkey)
{
	struct sockaddr_ib ib = {};

	if (addr->ss_family == AF_IB)
		return;

	ib.sib_family = AF_IB;
	ib.sib_pkey = (__force __be16)pkey;
	ib.sib_sid = rdma_get_service_id(cm_id, (struct sockaddr *)addr);
	memcpy(&ib.sib_addr, gid, sizeof(*gid));
	memcpy_and_pad(addr, sizeof(*addr), &ib, sizeof(ib), 0);
}

static int ucma_query_addr(struct ucm_call *call, bool as_gids)
{
	struct rdma_ucm_query_addr_resp *resp = ucm_blank_reply(call);
	struct rdma_cm_id *cm_id = ucma_id(call);
	struct rdma_addr *addr = &cm_id->route.addr;
	union ib_gid sgid, dgid;

	if (call->out_size < offsetof(struct rdma_ucm_query_addr_resp, ibdev_index))
		return -ENOSPC;

	if (cm_id->device) {
		resp->node_guid = (__force u64)cm_id->device->node_guid;
		resp->port_num = cm_id->port_num;
		resp->ibdev_index = cm_id->device->index;
		resp->pkey = (__force u16)cpu_to_be16(ib_addr_get_pkey(&addr->dev_addr));
	}

	resp->src_addr = addr->src_addr;
	resp->dst_addr = addr->dst_addr;
	if (as_gids) {
		rdma_read_gids(cm_id, &sgid, &dgid);
		ucma_addr_to_ib(cm_id, &resp->src_addr, &sgid, resp->pkey);
		ucma_addr_to_ib(cm_id, &resp->dst_addr, &dgid, resp->pkey);
	}
	resp->src_size = rdma_addr_size_kss(&resp->src_addr);
	resp->dst_size = rdma_addr_size_kss(&resp->dst_addr);
	return ucma_query_reply(call, sizeof(*resp));
}

/* The count is that of all paths, whether or not they fit. */
static int ucma_query_paths(struct ucm_call *call)
{
	struct rdma_route *route = &ucma_id(call)->route;
	struct rdma_ucm_query_path_resp *resp = ucm_blank_reply(call);
	struct ib_path_rec_data *data = resp->path_data;
	size_t len = sizeof(*resp);
	struct sa_path_rec path;
	int i;

	if (call->out_size < len)
		return -ENOSPC;

	resp->num_paths = route->num_pri_alt_paths;
	for (i = 0; i < route->num_pri_alt_paths && len + sizeof(*data) <= call->out_size; i++) {
		path = route->path_rec[i];
		sa_convert_path_opa_to_ib(&path, &route->path_rec[i]);
		ib_sa_pack_path(&path, data[i].path_rec);
		data[i].flags = UCMA_PATH_FLAGS;
		len += sizeof(*data);
	}
	return ucma_query_reply(call, len);
}

int ucma_query(struct ucm_call *call)
{
	struct rdma_ucm_query *cmd = call->in;
	u32 what = cmd->option;

	if (what == RDMA_USER_CM_QUERY_PATH)
		return ucma_query_paths(call);
	if (what == RDMA_USER_CM_QUERY_ADDR || what == RDMA_USER_CM_QUERY_GID)
		return ucma_query_addr(call, what == RDMA_USER_CM_QUERY_GID);
	if (what == RDMA_USER_CM_QUERY_IB_SERVICE)
		return ucma_query_services(call);
	return -ENOSYS;
}

bool ucma_init_qp_attr_valid(struct ucm_call *call)
{
	struct rdma_ucm_init_qp_attr *cmd = call->in;

	return cmd->qp_state <= IB_QPS_ERR;
}

int ucma_init_qp_attr(struct ucm_call *call)
{
	struct rdma_ucm_init_qp_attr *cmd = call->in;
	struct ib_uverbs_qp_attr *resp = ucm_blank_reply(call);
	struct ib_qp_attr attr = { .qp_state = cmd->qp_state };
	struct rdma_cm_id *cm_id = ucma_id(call);
	int mask = 0, ret;

	ret = rdma_init_qp_attr(cm_id, &attr, &mask);
	if (ret)
		return ret;

	ib_copy_qp_attr_to_user(cm_id->device, resp, &attr);
	resp->qp_attr_mask = mask;
	return ucm_reply(call, cmd->response, sizeof(*resp));
}
