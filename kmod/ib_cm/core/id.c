// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Looking ids up, freeing them, and counting their running callbacks. */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "core.h"

static unsigned long cm_id_index(struct cm_device *dev, u32 local_id)
{
	return local_id ^ dev->id_salt;
}

/* Returns the id or NULL. It may have lost its last reference, but its memory is valid. */
struct cm_id *cm_id_find_rcu(struct cm_device *dev, u32 local_id)
{
	return xa_load(&dev->ids, cm_id_index(dev, local_id));
}

/* Returns the id with a reference, or NULL. */
struct cm_id *cm_id_find(struct cm_device *dev, u32 local_id)
{
	struct cm_id *id;

	rcu_read_lock();
	id = cm_id_find_rcu(dev, local_id);
	if (id && !refcount_inc_not_zero(&id->refs))
		id = NULL;
	rcu_read_unlock();
	return id;
}

/* Walks a device's ids from @index, returning each with a reference. */
struct cm_id *cm_id_next(struct cm_device *dev, unsigned long *index)
{
	struct cm_id *id;

	rcu_read_lock();
	do {
		id = xa_find(&dev->ids, index, ULONG_MAX, XA_PRESENT);
		++*index;
	} while (id && !refcount_inc_not_zero(&id->refs));
	rcu_read_unlock();
	return id;
}

/* Release the id's AVs and its local id. After this, device removal need not wait for it. */
void cm_id_detach(struct cm_id *id, struct cm_av *av, struct cm_av *alt)
{
	struct cm_device *dev = id->dev;

	cm_av_release(av);
	cm_av_release(alt);
	xa_erase(&dev->ids, cm_id_index(dev, be32_to_cpu(id->pub.local_id)));

	/* Pairs with the barrier in the wait of cm_device_remove(). */
	smp_mb();
	if (READ_ONCE(dev->gone))
		wake_up_var(&dev->ids);
}

/* An id is a little over 1 KiB, for which kmalloc() would take 2. */
struct kmem_cache *cm_id_cache;

static void cm_id_free_rcu(struct rcu_head *rcu)
{
	kmem_cache_free(cm_id_cache, container_of(rcu, struct cm_id, rcu));
}

void cm_id_free(struct cm_id *id)
{
	cm_id_detach(id, &id->av, &id->alt_av);
	cm_device_put(id->dev);
	this_cpu_dec(cm_ids_in_state[id->state]);
	cm_object_add(CM_OBJ_LINGERING, -1);
	call_rcu(&id->rcu, cm_id_free_rcu);
}

/* Begin a callback or a sleeping call on @id. Returns false if the id is disabled. */
bool cm_id_enter(struct cm_id *id)
{
	bool allowed;

	spin_lock_irq(&id->lock);
	allowed = !id->disabled;
	if (allowed)
		id->busy++;
	spin_unlock_irq(&id->lock);
	return allowed;
}

void cm_id_leave(struct cm_id *id)
{
	bool awaited;

	spin_lock_irq(&id->lock);
	awaited = !--id->busy && id->disabled;
	spin_unlock_irq(&id->lock);
	if (awaited)
		wake_up_var(&id->busy);
}

static bool cm_id_disable(struct cm_id *id)
{
	bool quiet;

	spin_lock_irq(&id->lock);
	id->disabled = true;
	quiet = !id->busy;
	spin_unlock_irq(&id->lock);
	return quiet;
}

/* When this returns, no callback is running and none will. */
void cm_id_disable_sync(struct cm_id *id)
{
	wait_var_event(&id->busy, cm_id_disable(id));
}
