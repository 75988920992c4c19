// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* SET_OPTION. */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <hawser/rdma_cm.h>
#include <rdma/rdma_cm_ib.h>

#include "ucma.h"

bool ucma_set_option_valid(struct ucm_call *call)
{
	struct rdma_ucm_set_option *cmd = call->in;

	return cmd->optlen <= KMALLOC_MAX_SIZE;
}

void *ucma_fetch_option(struct ucm_call *call)
{
	struct rdma_ucm_set_option *cmd = call->in;

	return fallible_ptr(memdup_user(u64_to_user_ptr(cmd->optval), cmd->optlen));
}

static int ucma_set_id_option(struct rdma_cm_id *cm_id, u32 name, const void *value,
			      size_t len)
{
	const u8 *byte = len == sizeof(u8) ? value : NULL;
	const int *flag = len == sizeof(int) ? value : NULL;

	switch (name) {
	case RDMA_OPTION_ID_TOS:
		if (byte)
			rdma_set_service_type(cm_id, *byte);
		return byte ? 0 : -EINVAL;
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return byte ? rdma_set_ack_timeout(cm_id, *byte) : -EINVAL;
	case RDMA_OPTION_ID_REUSEADDR:
		return flag ? rdma_set_reuseaddr(cm_id, !!*flag) : -EINVAL;
	case RDMA_OPTION_ID_AFONLY:
		return flag ? rdma_set_afonly(cm_id, !!*flag) : -EINVAL;
	default:
		return -ENOSYS;
	}
}

static int ucma_set_timing(struct rdma_cm_id *cm_id, u32 name, const u32 *value, size_t len)
{
	if (name >= HAWSER_OPTIONS)
		return -ENOSYS;
	if (len != sizeof(*value))
		return -EINVAL;
	/* Other users' messages to the peer queue behind this id's. */
	if (name == HAWSER_OPTION_WINDOW && *value && !capable(CAP_NET_ADMIN))
		return -EPERM;
	return rdma_set_timing(cm_id, array_index_nospec(name, HAWSER_OPTIONS), *value);
}

/* The first of the application's paths that serves CM messages and data both ways. */
static struct ib_path_rec_data *ucma_pick_path(struct ib_path_rec_data *paths, size_t len)
{
	size_t i;

	if (len % sizeof(*paths))
		return NULL;
	for (i = 0; i < len / sizeof(*paths); i++)
		if (paths[i].flags == UCMA_PATH_FLAGS)
			return &paths[i];
	return NULL;
}

static int ucma_set_path(struct rdma_cm_id *cm_id, struct ib_path_rec_data *given)
{
	struct rdma_cm_event resolved = { .event = RDMA_CM_EVENT_ROUTE_RESOLVED };
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB }, wide;

	if (!given || !cm_id->device)
		return -EINVAL;

	ib_sa_unpack_path(given->path_rec, &path);
	wide = path;
	if (rdma_cap_opa_ah(cm_id->device, cm_id->port_num))
		sa_convert_path_ib_to_opa(&wide, &path);

	/* librdmacm uses this in place of RESOLVE_ROUTE, and waits for the same event. */
	return rdma_set_ib_path(cm_id, &wide) ?: ucma_event_handler(cm_id, &resolved);
}

int ucma_set_option(struct ucm_call *call)
{
	struct rdma_ucm_set_option *cmd = call->in;
	struct rdma_cm_id *cm_id = ucma_id(call);

	if (cmd->level == RDMA_OPTION_ID)
		return ucma_set_id_option(cm_id, cmd->optname, call->extra, cmd->optlen);
	if (cmd->level == RDMA_OPTION_IB && cmd->optname == RDMA_OPTION_IB_PATH)
		return ucm_event_reserve(call->ctx) ?:
		       ucma_set_path(cm_id, ucma_pick_path(call->extra, cmd->optlen));
	if (cmd->level == RDMA_OPTION_HAWSER)
		return ucma_set_timing(cm_id, cmd->optname, call->extra, cmd->optlen);
	return -ENOSYS;
}
