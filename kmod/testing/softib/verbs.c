// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The objects that need next to no state: contexts, PDs and address handles. */
#include "softib.h"

#define SIB_MAX_SL 15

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

bool sib_address_valid(struct ib_device *device, const struct rdma_ah_attr *attr)
{
	return rdma_is_port_valid(device, rdma_ah_get_port_num(attr)) &&
	       rdma_ah_get_sl(attr) <= SIB_MAX_SL;
}

static int sib_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			 struct ib_udata *udata)
{
	struct sib_ah *ah = to_sib(ah, ibah);

	if (!sib_address_valid(ibah->device, init->ah_attr))
		return -EINVAL;

	ah->attr = *init->ah_attr;
	/* The reference is ib_core's, and a query must not hand it out. */
	ah->attr.grh.sgid_attr = NULL;
	return 0;
}

static int sib_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_sib(ah, ah)->attr;
	return 0;
}

static int sib_destroy_ah(struct ib_ah *ah, u32 flags)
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
	.create_ah = sib_create_ah,
	.query_ah = sib_query_ah,
	.destroy_ah = sib_destroy_ah,
	.get_dma_mr = sib_get_dma_mr,
	.reg_user_mr = sib_reg_user_mr,
	.dereg_mr = sib_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, sib_ucontext, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, sib_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, sib_ah, ib),
};
