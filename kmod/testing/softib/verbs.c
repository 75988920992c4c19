// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The objects that need next to no state: contexts and PDs. */
#include "softib.h"

struct sib_ucontext {
	struct ib_ucontext ib;
};

struct sib_pd {
	struct ib_pd ib;
};

static int sib_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

/*
 * A process has nothing of ours mapped, so there is nothing to take back. That
 * disassociation is offered at all is what lets ib_uverbs go without waiting.
 */
static void sib_end_ucontext(struct ib_ucontext *context)
{
}

static int sib_pd_nothing_to_do(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* Buffers are kernel addresses, so there are no regions. ib_core insists on the three calls. */
static struct ib_mr *sib_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *sib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				     int access, COMPAT_REG_MR_REST)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int sib_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EINVAL;
}

const struct ib_device_ops sib_verbs_ops = {
	.alloc_ucontext = sib_alloc_ucontext,
	.dealloc_ucontext = sib_end_ucontext,
	.disassociate_ucontext = sib_end_ucontext,
	.alloc_pd = sib_pd_nothing_to_do,
	.dealloc_pd = sib_pd_nothing_to_do,
	.get_dma_mr = sib_get_dma_mr,
	.reg_user_mr = sib_reg_user_mr,
	.dereg_mr = sib_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, sib_ucontext, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, sib_pd, ib),
};
