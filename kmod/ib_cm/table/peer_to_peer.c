// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Peer-to-peer connects. Both sides send a REQ and neither listens. When one
 * arrives, the two are compared: the lesser side withdraws its own, and carries
 * on as if it had been listening.
 */
#include <linux/slab.h>

#include "table.h"

/**
 * struct cm_meeting - an unanswered peer-to-peer REQ of ours
 * @item: in cm_device.meetings, under cm_device.lock
 * @id: who sent it. Holds no reference: the entry ends with the state REQ_SENT.
 * @service_id: what it asks for; constant, like the next
 * @path: along which path
 */
struct cm_meeting {
	struct list_head item;
	struct cm_id *id;
	u64 service_id;
	struct cm_wire_path path;
};

/* The result is for cm_meeting_begin() or kfree(). */
struct cm_meeting *cm_meeting_alloc(const struct cm_msg *req, __be64 service_id)
{
	struct cm_meeting *meeting = fallible_alloc(kzalloc(sizeof(*meeting), hawser_gfp()));

	if (meeting) {
		meeting->service_id = be64_to_cpu(service_id);
		meeting->path = req->primary;
	}
	return meeting;
}

void cm_meeting_begin(struct cm_id *id, struct cm_meeting *meeting)
{
	lockdep_assert_held(&id->lock);

	meeting->id = id;
	id->meeting = meeting;
	spin_lock(&id->dev->lock);
	list_add_tail(&meeting->item, &id->dev->meetings);
	spin_unlock(&id->dev->lock);
}

void cm_meeting_end(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	list_del(&id->meeting->item);
	spin_unlock(&id->dev->lock);
	kfree(id->meeting);
	id->meeting = NULL;
}

bool cm_meeting_expects(const struct cm_meeting *meeting, const struct cm_msg *req)
{
	const struct cm_wire_path *ours = &meeting->path, *theirs = &req->primary;
	struct cm_id *id = meeting->id;

	/* With both peers on one port, each also hears its own REQ. */
	if (req->guid == id->dev->guid && req->local_id == be32_to_cpu(id->pub.local_id))
		return false;

	return req->service_id == meeting->service_id &&
	       !memcmp(ours->local_gid, theirs->remote_gid, sizeof(ours->local_gid)) &&
	       !memcmp(ours->remote_gid, theirs->local_gid, sizeof(ours->remote_gid));
}

/* Returns the id that is waiting for @req, with a reference, or NULL. */
struct cm_id *cm_meeting_find(struct cm_device *dev, const struct cm_msg *req)
{
	struct cm_meeting *meeting;
	struct cm_id *id = NULL;

	if (list_empty(&dev->meetings))
		return NULL;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(meeting, &dev->meetings, item) {
		if (cm_meeting_expects(meeting, req)) {
			id = meeting->id;
			cm_id_ref(id);
			break;
		}
	}
	spin_unlock_irq(&dev->lock);
	return id;
}
