// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating an id, for a consumer or for an incoming request. */
#include <linux/slab.h>

#include "conn.h"

/* The new id is idle, and the caller is its one user. */
struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp)
{
	struct cm_id *id;
	u32 index;
	int ret;

	id = fallible_alloc(kmem_cache_zalloc(cm_id_cache, gfp));
	if (!id)
		return ERR_PTR(-ENOMEM);

	id->pub.device = dev->ib;
	id->pub.cm_handler = handler;
	id->pub.context = context;
	id->pub.remote_cm_qpn = 1;
	id->dev = dev;
	id->created = hawser_stamp();
	id->entered = id->created;
	id->creator = task_tgid_nr(current);
	kref_init(&id->users);
	refcount_set(&id->refs, 1);
	spin_lock_init(&id->lock);
	INIT_WORK(&id->work, cm_event_work);
	INIT_LIST_HEAD(&id->backlog.waiting);
	INIT_LIST_HEAD(&id->events);
	RB_CLEAR_NODE(&id->remote.id_node);
	RB_CLEAR_NODE(&id->remote.qp_node);
	INIT_DELAYED_WORK(&id->resend.timer, cm_timer_work);

	/* Allocating may drop the lock, so reserve first and test @gone last. */
	xa_lock(&dev->ids);
	ret = fallible_int(__xa_alloc_cyclic(&dev->ids, &index, NULL, xa_limit_31b,
					     &dev->next_id, GFP_KERNEL));
	if (ret >= 0 && dev->gone) {
		__xa_erase(&dev->ids, index);
		ret = -ENODEV;
	} else if (ret >= 0) {
		id->pub.local_id = cpu_to_be32(index ^ dev->id_salt);
		kref_get(&dev->kref);
		__xa_store(&dev->ids, index, id, GFP_ATOMIC);
	}
	xa_unlock(&dev->ids);
	if (ret < 0) {
		kmem_cache_free(cm_id_cache, id);
		return ERR_PTR(ret);
	}

	cm_object_add(CM_OBJ_ID, 1);
	this_cpu_inc(cm_ids_in_state[CM_IDLE]);
	return id;
}
