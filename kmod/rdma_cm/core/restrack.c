// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Showing ids in "rdma resource show cm_id", if it is safe to. */
#include "core.h"

#define CMA_MATCHES_LAYOUT(ours, theirs) \
	(offsetof(struct cma_id, ours) == offsetof(struct restrack_layout, theirs))

static_assert(CMA_MATCHES_LAYOUT(pub, id) && CMA_MATCHES_LAYOUT(state, state) &&
	      CMA_MATCHES_LAYOUT(qp_num, qp_num) && CMA_MATCHES_LAYOUT(res, res));

/* Decided under cma_topology, before the first id can attach to anything. */
static enum { CMA_UNPROBED, CMA_TRACKING, CMA_NOT_TRACKING } cma_tracking;

/* A fake id, after enough zeros that a wrong container_of() in ib_core stays within it. */
struct cma_decoy {
	u8 margin[SZ_4K];
	struct restrack_layout id;
};

/*
 * Find out whether ib_core has the layout that we expect. It accepts an entry only if
 * container_of() leads to an id with a device, and the decoy has a device at the
 * expected offset alone. If that offset is right, the state and the QP number, which lie
 * in between, can at worst be shown wrongly.
 */
void cma_restrack_probe(struct ib_device *device)
{
	/* Static, so that a failed allocation cannot turn tracking off. */
	static struct cma_decoy decoy;
	struct rdma_restrack_entry *entry = &decoy.id.res;

	lockdep_assert_held(&cma_topology);
	if (cma_tracking != CMA_UNPROBED)
		return;

	decoy.id.id.device = device;
	rdma_restrack_new(entry, RDMA_RESTRACK_CM_ID);
	rdma_restrack_set_name(entry, KBUILD_MODNAME);
	rdma_restrack_add(entry);
	cma_tracking = entry->valid ? CMA_TRACKING : CMA_NOT_TRACKING;
	rdma_restrack_del(entry);

	if (cma_tracking != CMA_TRACKING)
		pr_warn("cannot verify ib_core's layout of an id, so \"rdma resource show cm_id\" will be empty\n");
}

/* Show @id if it has a device by now, which it then keeps until it is destroyed. */
void cma_restrack_add(struct cma_id *id)
{
	lockdep_assert_held(&id->lock);

	if (id->dev && !id->res.valid && cma_tracking == CMA_TRACKING)
		rdma_restrack_add(&id->res);
}

/**
 * rdma_res_to_id() - get the id that a resource tracking entry belongs to
 * @res: an entry of type RDMA_RESTRACK_CM_ID
 *
 * Context: Any.
 * Return: the id.
 */
struct rdma_cm_id *rdma_res_to_id(struct rdma_restrack_entry *res)
{
	return &container_of(res, struct cma_id, res)->pub;
}
EXPORT_SYMBOL(rdma_res_to_id);
