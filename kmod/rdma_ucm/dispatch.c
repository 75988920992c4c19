// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From write() to a command. The table says how long each is and what it needs,
 * and this does the copying, the checks and the locking for all of them. The
 * checks come in Linux's order, since that decides which errno a caller sees.
 */
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <rdma/ib.h>

#include "ucma.h"

enum ucma_needs {
	UCMA_ID		= BIT(0), /* run with the id that the command names, locked */
	UCMA_DEVICE	= BIT(1), /* which has to be attached to a device */
	UCMA_QUIET	= BIT(2), /* and is to get no event meanwhile */
};

/**
 * struct ucma_command - a row of the table
 * @run: does the work
 * @valid: looks at the command alone, with no lock held; optional
 * @size: the size of the command
 * @short_size: that of its older form. Without one, @size bytes are read whatever
 *	the header says.
 * @id_offset: where it has the handle
 * @reply_size: the least room that the reply needs
 * @needs: a set of &enum ucma_needs
 */
struct ucma_command {
	int (*run)(struct ucma_call *call);
	bool (*valid)(struct ucma_call *call);
	u16 size;
	u16 short_size;
	u16 id_offset;
	u16 reply_size;
	u8 needs;
};

#define ROW(name, type, ...) \
	[RDMA_USER_CM_CMD_##name] = { __VA_ARGS__, .size = sizeof(struct rdma_ucm_##type) }
#define ON_ID(name, type, more, ...)						\
	ROW(name, type, __VA_ARGS__, .needs = UCMA_ID | (more),			\
	    .id_offset = offsetof(struct rdma_ucm_##type, id))

static const struct ucma_command ucma_commands[] = {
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
	ON_ID(RESOLVE_IP, resolve_ip, 0, ucma_resolve_ip, ucma_resolve_ip_valid),
	ON_ID(RESOLVE_ADDR, resolve_addr, 0, ucma_resolve_addr, ucma_resolve_addr_valid),
	ON_ID(RESOLVE_ROUTE, resolve_route, UCMA_DEVICE, ucma_resolve_route),
	ON_ID(LISTEN, listen, 0, ucma_listen),
	ON_ID(CONNECT, connect, UCMA_DEVICE, ucma_connect, ucma_connect_valid,
	      .short_size = offsetof(struct rdma_ucm_connect, ece)),
	ON_ID(ACCEPT, accept, UCMA_DEVICE | UCMA_QUIET, ucma_accept,
	      .short_size = offsetof(struct rdma_ucm_accept, ece)),
	ON_ID(REJECT, reject, UCMA_DEVICE, ucma_reject, ucma_reject_valid),
	ON_ID(DISCONNECT, disconnect, UCMA_DEVICE, ucma_disconnect),
	ON_ID(NOTIFY, notify, UCMA_DEVICE, ucma_notify),
	ON_ID(SET_OPTION, set_option, UCMA_QUIET, ucma_set_option, ucma_set_option_valid),
	ON_ID(QUERY, query, UCMA_QUIET, ucma_query),
	ON_ID(QUERY_ROUTE, query, UCMA_QUIET, ucma_query_route,
	      .reply_size = offsetof(struct rdma_ucm_query_route_resp, ibdev_index)),
	ON_ID(INIT_QP_ATTR, init_qp_attr, UCMA_DEVICE, ucma_init_qp_attr,
	      ucma_init_qp_attr_valid, .reply_size = sizeof(struct ib_uverbs_qp_attr)),
};

/* Send the first @len bytes of the reply now. No lock may be held. */
int ucma_copy_out(struct ucma_call *call, u64 to, size_t len)
{
	if (WARN_ON_ONCE(len > sizeof(call->out)))
		return -EINVAL;
	return copy_to_user(u64_to_user_ptr(to), &call->out, len) ? -EFAULT : 0;
}

/* For a command that cannot be undone, to find a bad address beforehand. */
bool ucma_can_reply(u64 to, size_t len)
{
	return access_ok(u64_to_user_ptr(to), len) &&
	       !fault_in_safe_writeable(u64_to_user_ptr(to), len);
}

static int ucma_run_on_id(const struct ucma_command *command, struct ucma_call *call)
{
	u32 handle = *(u32 *)((u8 *)&call->in + command->id_offset);
	struct ucma_ctx *ctx = ucma_ctx_find_live(&ucma_handles, call->file, handle);
	int ret = -EINVAL;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);

	call->ctx = ctx;
	if (command->needs & UCMA_QUIET)
		rdma_lock_handler(ctx->cm_id);
	if (!(command->needs & UCMA_DEVICE) || READ_ONCE(ctx->cm_id->device))
		ret = command->run(call);
	if (command->needs & UCMA_QUIET)
		rdma_unlock_handler(ctx->cm_id);
	ucma_ctx_unlock(ctx);
	return ret;
}

static int ucma_run(const struct ucma_command *command, struct ucma_call *call,
		    const char __user *body, size_t body_len)
{
	size_t size = command->size;
	int ret;

	if (!command->run)
		return -ENOSYS;
	if (call->room < command->reply_size)
		return -ENOSPC;
	if (body_len < command->short_size)
		return -EINVAL;

	if (command->short_size && body_len < size)
		size = command->short_size;
	if (copy_from_user(&call->in, body, min(size, sizeof(call->in))))
		return -EFAULT;
	if (command->valid && !command->valid(call))
		return -EINVAL;

	ret = command->needs ? ucma_run_on_id(command, call) : command->run(call);
	if (!IS_ERR(call->option))
		kfree(call->option);
	if (!ret && call->reply_len)
		ret = ucma_copy_out(call, call->reply_to, call->reply_len);
	return ret;
}

ssize_t ucma_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos)
{
	struct rdma_ucm_cmd_hdr header;
	struct ucma_call call;
	u32 row;

	/* Or a setuid program could be tricked into writing commands as its output. */
	if (!ib_safe_file_access(filp)) {
		pr_notice_once("refusing a write by process %d, whose credentials are not those of the open\n",
			       task_tgid_vnr(current));
		return -EACCES;
	}

	if (len < sizeof(header))
		return -EINVAL;
	if (copy_from_user(&header, buf, sizeof(header)))
		return -EFAULT;
	if (header.cmd >= ARRAY_SIZE(ucma_commands) || header.in > len - sizeof(header))
		return -EINVAL;
	row = array_index_nospec(header.cmd, ARRAY_SIZE(ucma_commands));

	memset(&call, 0, sizeof(call));
	call.filp = filp;
	call.file = filp->private_data;
	call.room = header.out;
	return ucma_run(&ucma_commands[row], &call, buf + sizeof(header), header.in) ?:
	       (ssize_t)len;
}
