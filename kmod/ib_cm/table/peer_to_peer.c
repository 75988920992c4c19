// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Our unanswered peer-to-peer REQs. In that mode both sides send a REQ, and neither
 * listens. rx/request.c matches an incoming REQ against this list.
 */
#include <linux/slab.h>

#include "table.h"

/**
 * struct cm_p2p_req - an unanswered peer-to-peer REQ of ours
 * @item: in cm_device.p2p_reqs, under cm_device.lock
 * @id: who sent it. Holds no reference: the entry ends with the state REQ_SENT.
 * @service_id: what it asks for; constant, like the next
 * @path: along which path
 */
struct cm_p2p_req {
	struct list_head item;
	struct cm_id *id;
	u64 service_id;
	struct cm_wire_path path;
};

/* The result is for cm_p2p_insert() or kfree(). */
struct cm_p2p_req *cm_p2p_alloc(const struct cm_msg *req, __be64 service_id)
{
	struct cm_p2p_req *p2p = fallible_alloc(kzalloc(sizeof(*p2p), hawser_gfp()));

	if (p2p) {
		p2p->service_id = be64_to_cpu(service_id);
		p2p->path = req->primary;
	}
	return p2p;
}

void cm_p2p_insert(struct cm_id *id, struct cm_p2p_req *p2p)
{
	lockdep_assert_held(&id->lock);

	p2p->id = id;
	id->p2p = p2p;
	spin_lock(&id->dev->lock);
	list_add_tail(&p2p->item, &id->dev->p2p_reqs);
	spin_unlock(&id->dev->lock);
}

void cm_p2p_remove(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	list_del(&id->p2p->item);
	spin_unlock(&id->dev->lock);
	kfree(id->p2p);
	id->p2p = NULL;
}

bool cm_p2p_matches(const struct cm_p2p_req *p2p, const struct cm_msg *req)
{
	const struct cm_wire_path *ours = &p2p->path, *theirs = &req->primary;
	struct cm_id *id = p2p->id;

	/* With both peers on one port, each also receives its own REQ. */
	if (req->guid == id->dev->guid && req->local_id == be32_to_cpu(id->pub.local_id))
		return false;

	return req->service_id == p2p->service_id &&
	       !memcmp(ours->local_gid, theirs->remote_gid, sizeof(ours->local_gid)) &&
	       !memcmp(ours->remote_gid, theirs->local_gid, sizeof(ours->remote_gid));
}

/* Returns the id that is waiting for @req, with a reference, or NULL. */
struct cm_id *cm_p2p_find(struct cm_device *dev, const struct cm_msg *req)
{
	struct cm_p2p_req *p2p;
	struct cm_id *id = NULL;

	if (list_empty(&dev->p2p_reqs))
		return NULL;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(p2p, &dev->p2p_reqs, item) {
		if (cm_p2p_matches(p2p, req)) {
			id = p2p->id;
			cm_id_ref(id);
			break;
		}
	}
	spin_unlock_irq(&dev->lock);
	return id;
}
