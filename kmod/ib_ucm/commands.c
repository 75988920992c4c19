// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of commands, and all else that the common code has to know. */
#include <rdma/ib_user_verbs.h>

#include "iucm.h"
#include "layout.h"

static_assert(sizeof(struct ib_ucm_req) <= UCM_COMMAND_MAX);
static_assert(sizeof(struct iucm_report) <= UCM_REPLY_MAX);

/* No command has a shorter form. */
#define ROW(name, type, ...)							\
	[IB_USER_CM_CMD_##name] = { __VA_ARGS__,				\
				    .size = sizeof(struct ib_ucm_##type),	\
				    .short_size = sizeof(struct ib_ucm_##type) }
#define ON_ID(name, type, ...) \
	ROW(name, type, __VA_ARGS__, .on_id = true, .id_offset = offsetof(struct ib_ucm_##type, id))

static const struct ucm_command iucm_commands[] = {
	ROW(CREATE_ID, create_id, iucm_create_id, .reply_size = sizeof(u32)),
	ROW(DESTROY_ID, destroy_id, iucm_destroy_id, .reply_size = sizeof(u32)),
	ROW(EVENT, event_get, iucm_get_event, .reply_size = sizeof(struct ib_ucm_event_resp)),

	ON_ID(ATTR_ID, attr_id, iucm_attr_id, .reply_size = sizeof(struct ib_ucm_attr_id_resp)),
	ON_ID(INIT_QP_ATTR, init_qp_attr, iucm_init_qp_attr,
	      .reply_size = sizeof(struct ib_uverbs_qp_attr)),
	ON_ID(LISTEN, listen, iucm_listen),
	ON_ID(NOTIFY, notify, iucm_notify),
	ON_ID(SEND_REQ, req, iucm_send_req, .fetch = iucm_fetch_req, .has_event = true),
	ON_ID(SEND_REP, rep, iucm_send_rep, .fetch = iucm_fetch_rep),
	ON_ID(SEND_RTU, private_data, iucm_send_rtu, .fetch = iucm_fetch_data),
	ON_ID(SEND_DREQ, private_data, iucm_send_dreq, .fetch = iucm_fetch_data),
	ON_ID(SEND_DREP, private_data, iucm_send_drep, .fetch = iucm_fetch_data),
	ON_ID(SEND_REJ, info, iucm_send_rej, .fetch = iucm_fetch_info),
	ON_ID(SEND_MRA, mra, iucm_send_mra, .fetch = iucm_fetch_mra),
	ON_ID(SEND_LAP, lap, iucm_send_lap, .fetch = iucm_fetch_lap, .has_event = true),
	/* An APR lets the peer send its next LAP. */
	ON_ID(SEND_APR, info, iucm_send_apr, .fetch = iucm_fetch_info, .has_event = true),
	ON_ID(SEND_SIDR_REQ, sidr_req, iucm_send_sidr_req, .fetch = iucm_fetch_sidr_req,
	      .has_event = true),
	ON_ID(SEND_SIDR_REP, sidr_rep, iucm_send_sidr_rep, .fetch = iucm_fetch_sidr_rep),
};

/* Removal may take a while to reach this id, so refuse commands from its start. */
static int iucm_run_on_id(const struct ucm_command *command, struct ucm_call *call)
{
	return READ_ONCE(to_iucm_ctx(call->ctx)->dev->gone) ? -ENXIO : command->run(call);
}

static struct hawser_stat iucm_objects[] = {
	[UCM_OBJ_FILE]		= { "file" },
	[UCM_OBJ_CONTEXT]	= { "context" },
	[UCM_OBJ_EVENT]		= { "event" },
	[IUCM_OBJ_DEVICE]	= { "device" },
	{}
};

const struct ucm_abi iucm_abi = {
	.commands = iucm_commands,
	.command_count = ARRAY_SIZE(iucm_commands),
	.ctx_size = sizeof(struct iucm_ctx),
	.report_size = sizeof(struct iucm_report),
	.objects = iucm_objects,
	.init = iucm_ctx_init,
	.run_on_id = iucm_run_on_id,
	.close = iucm_ctx_close,
};
