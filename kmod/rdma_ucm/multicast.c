// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Joining and leaving multicast groups. */
#include <linux/slab.h>
#include <hawser/limit.h>

#include "ucma.h"

hawser_limit_param(max_groups, ucm_max_groups);
MODULE_PARM_DESC(max_groups, "Multicast memberships per file (default 16384)");

/* A group's handle leads to its id, under whose mutex the group itself is found. */
DEFINE_XARRAY_ALLOC(ucma_group_handles);

static void ucma_group_free(struct ucm_ctx *ctx, struct ucma_group *group)
{
	ucm_groups_add(ctx, -1);
	xa_erase(&ucma_group_handles, group->handle);
	hlist_del(&group->item);
	kfree(group);
	ucm_object_add(UCMA_OBJ_GROUP, -1);
}

/* For an id that is closed, so that rdma_cm has left its groups already. */
void ucma_groups_free(struct ucm_ctx *ctx)
{
	struct ucma_group *group;
	struct hlist_node *next;

	lockdep_assert_held(&ctx->mutex);

	hlist_for_each_entry_safe(group, next, &to_ucma_ctx(ctx)->groups, item)
		ucma_group_free(ctx, group);
}

static int ucma_group_join(struct ucma_ctx *ctx, struct rdma_ucm_join_mcast *cmd,
			   u8 join_state, u32 *handle)
{
	struct ucma_group *group = fallible_alloc(kzalloc(sizeof(*group), hawser_gfp()));
	int ret;

	if (!group)
		return -ENOMEM;
	if (fallible_int(xa_alloc(&ucma_group_handles, &group->handle, &ctx->ucm,
				  xa_limit_31b, GFP_KERNEL))) {
		kfree(group);
		return -ENOMEM;
	}
	group->uid = cmd->uid;
	hlist_add_head(&group->item, &ctx->groups);
	ucm_groups_add(&ctx->ucm, 1);
	ucm_object_add(UCMA_OBJ_GROUP, 1);
	*handle = group->handle;

	ret = rdma_join_multicast(ctx->cm_id, (struct sockaddr *)&cmd->addr, join_state, group);
	if (ret)
		ucma_group_free(&ctx->ucm, group);
	return ret;
}

/* Returns how many of the group's events were read. */
static u32 ucma_group_leave(struct ucm_ctx *ucm, u32 handle)
{
	struct ucma_ctx *ctx = to_ucma_ctx(ucm);
	struct ucma_group *group;
	u32 reported = 0;

	lockdep_assert_held(&ucm->mutex);

	hlist_for_each_entry(group, &ctx->groups, item) {
		if (group->handle != handle)
			continue;
		if (ctx->cm_id)
			rdma_cm_leave_group(ctx->cm_id, group);
		reported = ucm_events_drop(ucm, &group->reported);
		ucma_group_free(ucm, group);
		break;
	}
	return reported;
}

int ucma_join(struct ucm_call *call)
{
	struct rdma_ucm_join_mcast *cmd = call->in;
	int size = rdma_addr_size_kss(&cmd->addr);
	struct ucm_ctx *ctx;
	u32 handle = 0;
	int ret;

	if (!size)
		return -EINVAL;
	if (call->out_size < sizeof(u32))
		return -ENOSPC;
	if (size != cmd->addr_size || cmd->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return -EINVAL;

	ctx = ucm_ctx_find_live(&ucm_handles, call->file, cmd->id);
	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	ret = ucm_event_check_limit(ctx) ?:
	      ucm_file_check_limit(call->file, (struct ucm_usage) { .groups = 1 }) ?:
	      ucma_group_join(to_ucma_ctx(ctx), cmd,
			      cmd->join_flags == RDMA_MC_JOIN_FLAG_FULLMEMBER ?
			      BIT(FULLMEMBER_JOIN) : BIT(SENDONLY_FULLMEMBER_JOIN),
			      &handle);
	ucm_ctx_unlock(ctx);
	if (ret || !ucm_copy_out(cmd->response, &handle, sizeof(handle)))
		return ret;

	/* The application will never know the handle, so it could never leave. */
	ctx = ucm_ctx_find(&ucma_group_handles, call->file, handle);
	if (!IS_ERR(ctx)) {
		ucma_group_leave(ctx, handle);
		ucm_ctx_unlock(ctx);
	}
	return -EFAULT;
}

/* The older form, for IP addresses and full members only. */
int ucma_join_ip(struct ucm_call *call)
{
	struct rdma_ucm_join_ip_mcast old = *(struct rdma_ucm_join_ip_mcast *)call->in;
	struct rdma_ucm_join_mcast *cmd = call->in;

	*cmd = (struct rdma_ucm_join_mcast) {
		.response = old.response,
		.uid = old.uid,
		.id = old.id,
		.addr_size = rdma_addr_size_in6(&old.addr),
		.join_flags = RDMA_MC_JOIN_FLAG_FULLMEMBER,
	};
	if (cmd->addr_size)
		memcpy(&cmd->addr, &old.addr, sizeof(old.addr));
	return ucma_join(call);
}

int ucma_leave(struct ucm_call *call)
{
	struct rdma_ucm_destroy_id *cmd = call->in;
	bool can_reply = ucm_can_reply_number(cmd->response);
	struct ucm_ctx *ctx = ucm_ctx_find_live(&ucma_group_handles, call->file, cmd->id);
	int ret = -EFAULT;

	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (can_reply)
		ret = ucm_reply_number(call, cmd->response, ucma_group_leave(ctx, cmd->id));
	ucm_ctx_unlock(ctx);
	return ret;
}
