// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The alternate path that a LAP proposes. Both sides can load it into their QP, but
 * it replaces the id's alternate path only once an APR has accepted it.
 */
#include <linux/slab.h>

#include "sm.h"

struct cm_av *cm_proposed_av_create(struct cm_id *id, struct sa_path_rec *path)
{
	struct cm_av *av;
	int ret;

	av = fallible_alloc(kmalloc(sizeof(*av), hawser_gfp()));
	if (!av)
		return ERR_PTR(-ENOMEM);
	ret = cm_av_from_path(id->dev, path, NULL, av);
	/* A message has no MAC address, so RoCE has no alternate paths. */
	if (!ret && rdma_protocol_roce(id->dev->ib, av->port->num)) {
		cm_av_release(av);
		ret = -EINVAL;
	}
	if (!ret)
		return av;
	kfree(av);
	return ERR_PTR(ret);
}

void cm_proposed_av_free(struct cm_av *av)
{
	if (IS_ERR_OR_NULL(av))
		return;
	cm_av_release(av);
	kfree(av);
}

void cm_lap_end(struct cm_id *id, bool accepted)
{
	lockdep_assert_held(&id->lock);

	if (accepted) {
		swap(id->alt_av, *id->proposed_av);
		id->migrated = false;
	}
	cm_proposed_av_free(id->proposed_av);
	id->proposed_av = NULL;
}
