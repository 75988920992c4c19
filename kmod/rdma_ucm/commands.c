// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of commands, and all else that the common code has to know. */
#include "ucma.h"

enum ucma_needs {
	UCMA_DEVICE	= BIT(0), /* the id has to be attached to a device */
	UCMA_LOCKED	= BIT(1), /* run under rdma_lock_handler() */
};

static_assert(sizeof(struct rdma_ucm_write_cm_event) <= UCM_COMMAND_MAX);
static_assert(sizeof(struct rdma_ucm_event_resp) <= UCM_REPLY_MAX);

#define ROW(name, type, ...) \
	[RDMA_USER_CM_CMD_##name] = { __VA_ARGS__, .size = sizeof(struct rdma_ucm_##type) }
#define ON_ID(name, type, more, ...)						\
	ROW(name, type, __VA_ARGS__, .on_id = true, .flags = (more),		\
	    .id_offset = offsetof(struct rdma_ucm_##type, id))

static const struct ucm_command ucma_commands[] = {
	ROW(CREATE_ID, create_id, ucma_create_id, .reply_size = sizeof(u32)),
	ROW(DESTROY_ID, destroy_id, ucma_destroy_id, .reply_size = sizeof(u32)),
	ROW(MIGRATE_ID, migrate_id, ucma_migrate_id),
	ROW(GET_EVENT, get_event, ucma_get_event,
	    .reply_size = offsetof(struct rdma_ucm_event_resp, reserved)),
	ROW(JOIN_IP_MCAST, join_ip_mcast, ucma_join_ip),
	ROW(JOIN_MCAST, join_mcast, ucma_join),
	ROW(LEAVE_MCAST, destroy_id, ucma_leave, .reply_size = sizeof(u32)),

	ON_ID(BIND_IP, bind_ip, 0, ucma_bind_ip, ucma_bind_ip_valid),
	ON_ID(BIND, bind, 0, ucma_bind, ucma_bind_valid),
	ON_ID(RESOLVE_IP, resolve_ip, 0, ucma_resolve_ip, ucma_resolve_ip_valid, .has_event = true),
	ON_ID(RESOLVE_ADDR, resolve_addr, 0, ucma_resolve_addr, ucma_resolve_addr_valid,
	      .has_event = true),
	ON_ID(RESOLVE_ROUTE, resolve_route, UCMA_DEVICE, ucma_resolve_route, .has_event = true),
	ON_ID(LISTEN, listen, 0, ucma_listen),
	ON_ID(CONNECT, connect, UCMA_DEVICE, ucma_connect, ucma_connect_valid, .has_event = true,
	      .short_size = offsetof(struct rdma_ucm_connect, ece)),
	ON_ID(ACCEPT, accept, UCMA_DEVICE | UCMA_LOCKED, ucma_accept,
	      .short_size = offsetof(struct rdma_ucm_accept, ece)),
	ON_ID(REJECT, reject, UCMA_DEVICE, ucma_reject, ucma_reject_valid),
	ON_ID(DISCONNECT, disconnect, UCMA_DEVICE, ucma_disconnect),
	ON_ID(NOTIFY, notify, UCMA_DEVICE, ucma_notify),
	ON_ID(SET_OPTION, set_option, UCMA_LOCKED, ucma_set_option, ucma_set_option_valid,
	      ucma_fetch_option),
	ON_ID(QUERY, query, UCMA_LOCKED, ucma_query),
	ON_ID(QUERY_ROUTE, query, UCMA_LOCKED, ucma_query_route,
	      .reply_size = offsetof(struct rdma_ucm_query_route_resp, ibdev_index)),
	ON_ID(INIT_QP_ATTR, init_qp_attr, UCMA_DEVICE, ucma_init_qp_attr,
	      ucma_init_qp_attr_valid, .reply_size = sizeof(struct ib_uverbs_qp_attr)),
	ON_ID(WRITE_CM_EVENT, write_cm_event, UCMA_LOCKED, ucma_write_event,
	      ucma_write_event_valid, .has_event = true),
#ifdef HAVE_SERVICE_RECORDS
	ON_ID(RESOLVE_IB_SERVICE, resolve_ib_service, 0, ucma_resolve_service, .has_event = true),
#else
	[RDMA_USER_CM_CMD_RESOLVE_IB_SERVICE] = { ucma_resolve_service },
#endif
};

static int ucma_run_on_id(const struct ucm_command *command, struct ucm_call *call)
{
	struct rdma_cm_id *cm_id = ucma_id(call);
	int ret = -EINVAL;

	if (command->flags & UCMA_LOCKED)
		rdma_lock_handler(cm_id);
	if (!(command->flags & UCMA_DEVICE) || READ_ONCE(cm_id->device))
		ret = command->run(call);
	if (command->flags & UCMA_LOCKED)
		rdma_unlock_handler(cm_id);
	return ret;
}

static struct hawser_stat ucma_objects[] = {
	[UCM_OBJ_FILE]		= { "file" },
	[UCM_OBJ_CONTEXT]	= { "context" },
	[UCM_OBJ_EVENT]		= { "event" },
	[UCMA_OBJ_GROUP]	= { "group" },
	{}
};

const struct ucm_abi ucma_abi = {
	.commands = ucma_commands,
	.command_count = ARRAY_SIZE(ucma_commands),
	.ctx_size = sizeof(struct ucma_ctx),
	.report_size = sizeof(struct rdma_ucm_event_resp),
	.objects = ucma_objects,
	.run_on_id = ucma_run_on_id,
	.close = ucma_ctx_close,
	.cleanup = ucma_groups_free,
};
