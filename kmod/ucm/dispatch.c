// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From write() to a command. The module's table says how long each is and what it
 * needs, and this does the copying, the checks and the locking for all of them.
 * The checks come in Linux's order, since that decides which errno a caller sees.
 */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <rdma/ib.h>

#include "ucm.h"

/* Both ABIs start each command with this. */
struct ucm_header {
	u32 cmd;
	u16 in;
	u16 out;
};

static int ucm_run_on_id(const struct ucm_command *command, struct ucm_call *call)
{
	u32 handle = *(u32 *)(call->in + command->id_offset);
	int ret;

	if (command->fetch)
		call->extra = command->fetch(call);

	call->ctx = ucm_ctx_find_live(&ucm_handles, call->file, handle);
	ret = PTR_ERR_OR_ZERO(call->ctx);
	if (!ret) {
		ret = PTR_ERR_OR_ZERO(call->extra);
		if (!ret && command->has_event)
			ret = ucm_event_reserve(call->ctx);
		ret = ret ?: ucm_abi.run_on_id(command, call);
		ucm_ctx_unlock(call->ctx);
	}

	if (!IS_ERR_OR_NULL(call->extra))
		kfree(call->extra);
	return ret;
}

static int ucm_run(const struct ucm_command *command, struct ucm_call *call,
		   const char __user *body, size_t body_len)
{
	size_t size = command->size;
	int ret;

	if (!command->run)
		return -ENOSYS;
	if (call->out_size < command->reply_size)
		return -ENOSPC;
	if (body_len < command->short_size)
		return -EINVAL;

	if (WARN_ON_ONCE(size > UCM_COMMAND_MAX))
		return -EFAULT;
	if (command->short_size && body_len < size) {
		size = command->short_size;
		memset(call->in + size, 0, command->size - size);
	}
	if (fallible_copy(copy_from_user(call->in, body, size)))
		return -EFAULT;
	if (command->valid && !command->valid(call))
		return -EINVAL;

	ret = command->on_id ? ucm_run_on_id(command, call) : command->run(call);
	if (ret || !call->reply_len)
		return ret;
	if (call->long_out)
		return ucm_copy_out(call->reply_to, call->long_out, call->reply_len);
	if (WARN_ON_ONCE(call->reply_len > UCM_REPLY_MAX))
		return -EFAULT;
	return ucm_copy_out(call->reply_to, call->out, call->reply_len);
}

ssize_t ucm_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos)
{
	u8 in[UCM_COMMAND_MAX] __aligned(8) __uninitialized;
	u8 out[UCM_REPLY_MAX] __aligned(8) __uninitialized;
	struct ucm_call call = { filp, filp->private_data, .in = in, .out = out };
	struct ucm_header header;
	struct mem_cgroup *memcg, *outer;
	u32 row;
	int ret;

	/* Or a setuid program could be tricked into writing commands as its output. */
	if (!ib_safe_file_access(filp)) {
		pr_notice_once("refusing a write by process %d, whose credentials are not those of the open\n",
			       task_tgid_vnr(current));
		return -EACCES;
	}

	if (len < sizeof(header))
		return -EINVAL;
	if (fallible_copy(copy_from_user(&header, buf, sizeof(header))))
		return -EFAULT;
	if (header.cmd >= ucm_abi.command_count || header.in > len - sizeof(header))
		return -EINVAL;
	row = array_index_nospec(header.cmd, ucm_abi.command_count);

	call.out_size = header.out;
	memcg = get_mem_cgroup_from_mm(current->mm);
	outer = set_active_memcg(memcg);
	ret = ucm_run(&ucm_abi.commands[row], &call, buf + sizeof(header), header.in);
	if (call.long_out)
		kvfree(call.long_out);
	set_active_memcg(outer);
	mem_cgroup_put(memcg);
	return ret ?: (ssize_t)len;
}
