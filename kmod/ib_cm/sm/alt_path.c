// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The alternate path that a LAP proposes. Both sides can load it into their QP, but
 * it replaces the id's alternate path only once an APR has accepted it.
 */
#include <linux/slab.h>

#include "sm.h"

struct cm_av *cm_offer_create(struct cm_id *id, struct sa_path_rec *path)
{
	struct cm_av *offer;
	int ret;

	offer = fallible_alloc(kmalloc(sizeof(*offer), hawser_gfp()));
	if (!offer)
		return ERR_PTR(-ENOMEM);
	ret = cm_av_from_path(id->dev, path, NULL, offer);
	/* A message has no MAC address, so RoCE has no alternate paths. */
	if (!ret && rdma_protocol_roce(id->dev->ib, offer->port->num)) {
		cm_av_release(offer);
		ret = -EINVAL;
	}
	if (!ret)
		return offer;
	kfree(offer);
	return ERR_PTR(ret);
}

void cm_offer_free(struct cm_av *offer)
{
	if (IS_ERR_OR_NULL(offer))
		return;
	cm_av_release(offer);
	kfree(offer);
}

void cm_lap_settle(struct cm_id *id, bool agreed)
{
	lockdep_assert_held(&id->lock);

	if (agreed) {
		swap(id->alt_av, *id->offer);
		id->migrated = false;
	}
	cm_offer_free(id->offer);
	id->offer = NULL;
}
