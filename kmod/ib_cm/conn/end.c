// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of an id: creation, references, and the three ways to end. */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "ib_cm/cm.h"

static unsigned long cm_id_index(struct cm_device *dev, u32 local_id)
{
	return local_id ^ dev->id_salt;
}

/* The new id is idle, and the caller is its one user. */
struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp)
{
	struct cm_id *id;
	u32 index;
	int ret;

	id = fallible_alloc(kzalloc(sizeof(*id), gfp));
	if (!id)
		return ERR_PTR(-ENOMEM);

	id->pub.device = dev->ib;
	id->pub.cm_handler = handler;
	id->pub.context = context;
	id->pub.remote_cm_qpn = 1;
	id->dev = dev;
	id->born = hawser_stamp();
	id->creator = task_tgid_nr(current);
	kref_init(&id->users);
	refcount_set(&id->refs, 1);
	spin_lock_init(&id->lock);
	INIT_WORK(&id->work, cm_event_work);
	INIT_LIST_HEAD(&id->turns.waiting);
	INIT_LIST_HEAD(&id->events);
	RB_CLEAR_NODE(&id->remote.id_node);
	RB_CLEAR_NODE(&id->remote.qp_node);
	cm_resend_init(id);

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
		kfree(id);
		return ERR_PTR(ret);
	}

	cm_object_add(CM_OBJ_ID, 1);
	return id;
}

/* Returns the id with a reference, or NULL. */
struct cm_id *cm_id_find(struct cm_device *dev, u32 local_id)
{
	struct cm_id *id;

	rcu_read_lock();
	id = xa_load(&dev->ids, cm_id_index(dev, local_id));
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

/* After this, the id has no claim on the device but the memory of @dev. */
static void cm_id_detach(struct cm_id *id, struct cm_av *av, struct cm_av *alt)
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

void cm_id_free(struct cm_id *id)
{
	cm_id_detach(id, &id->av, &id->alt_av);
	cm_device_put(id->dev);
	cm_object_add(CM_OBJ_LINGERING, -1);
	kfree_rcu(id, rcu);
}

/* Begin a callback or a sleeping call on @id, unless it is too late for that. */
bool cm_id_enter(struct cm_id *id)
{
	bool allowed;

	spin_lock_irq(&id->lock);
	allowed = !id->muted;
	if (allowed)
		id->busy++;
	spin_unlock_irq(&id->lock);
	return allowed;
}

void cm_id_leave(struct cm_id *id)
{
	bool awaited;

	spin_lock_irq(&id->lock);
	awaited = !--id->busy && id->muted;
	spin_unlock_irq(&id->lock);
	if (awaited)
		wake_up_var(&id->busy);
}

static bool cm_id_mute(struct cm_id *id)
{
	bool quiet;

	spin_lock_irq(&id->lock);
	id->muted = true;
	quiet = !id->busy;
	spin_unlock_irq(&id->lock);
	return quiet;
}

/* When this returns, no callback is running and none will. */
static void cm_id_silence(struct cm_id *id)
{
	wait_var_event(&id->busy, cm_id_mute(id));
}

/* Stop callbacks and tell the peer. Returns false if that was done before. */
static bool cm_id_end(struct cm_id *id, enum cm_input how)
{
	bool first;

	spin_lock_irq(&id->lock);
	first = !id->ended;
	id->ended = true;
	id->muted = true;
	if (first) {
		/* An XRC target QP is shared, and outlives whoever connected it. */
		if (id->pub.state == IB_CM_ESTABLISHED &&
		    id->terms.qp_type == IB_QPT_XRC_TGT)
			how = CM_ABANDON;
		if (id->state == CM_LISTEN)
			cm_listen_stop(id);
		cm_step(id, how, NULL);
		/* With no room to wait for the DREP, the DREQ is sent just once. */
		if (id->state == CM_CLOSING && !cm_linger_begin(id, CM_CLOSING))
			cm_step(id, CM_ABANDON, NULL);
	}
	spin_unlock_irq(&id->lock);
	return first;
}

/* End the id for its consumer, and wait for its callback. Returns what cm_id_end() does. */
static bool cm_id_destroy(struct cm_id *id)
{
	bool first = cm_id_end(id, CM_END);
	struct cm_port *port;

	cm_id_silence(id);

	/* What an id says last is not paced, and a process that exits ends thousands. */
	port = READ_ONCE(id->av.port);
	if (port)
		cm_send_throttle(port);
	return first;
}

/* Each path that can drop the last user has ended the id first. */
static void cm_id_unused(struct kref *users)
{
	struct cm_id *id = container_of(users, struct cm_id, users);

	spin_lock_irq(&id->lock);
	cm_source_release(id);
	spin_unlock_irq(&id->lock);

	cm_object_add(CM_OBJ_LINGERING, 1);
	cm_object_add(CM_OBJ_ID, -1);
	cm_id_unref(id);
}

/*
 * End an id on its creator's behalf, without waiting for its callback. If a
 * destroy got there first, then the creator's reference is that call's to drop.
 */
void cm_id_finish(struct cm_id *id, enum cm_input how)
{
	if (cm_id_end(id, how))
		kref_put(&id->users, cm_id_unused);
}

/* The device is going. The id stays valid, but all calls on it fail. */
void cm_id_unplug(struct cm_id *id)
{
	struct cm_av av = {}, alt = {};

	cm_id_silence(id);

	spin_lock_irq(&id->lock);
	if (id->state == CM_LISTEN)
		cm_listen_stop(id);
	cm_step(id, CM_ABANDON, NULL);
	cm_source_release(id);
	swap(av, id->av);
	swap(alt, id->alt_av);
	spin_unlock_irq(&id->lock);

	cm_id_detach(id, &av, &alt);
}

/**
 * ib_create_cm_id() - make an idle communication id
 * @device: the device that it will use
 * @cm_handler: called for each event, in process context, one call at a time
 * @context: for the handler
 *
 * Context: May sleep.
 * Return: the id, with one reference; or ERR_PTR() of -ENOMEM, or of -ENODEV if
 * the device has no port that speaks the CM protocol or is being removed.
 */
struct ib_cm_id *ib_create_cm_id(struct ib_device *device,
				 ib_cm_handler cm_handler, void *context)
{
	struct cm_device *dev = cm_device_find(device);
	struct cm_id *id;

	if (!dev)
		return ERR_PTR(-ENODEV);
	id = cm_id_create(dev, cm_handler, context, hawser_gfp());
	cm_device_put(dev);
	return IS_ERR(id) ? ERR_CAST(id) : &id->pub;
}
EXPORT_SYMBOL(ib_create_cm_id);

/**
 * ib_cm_id_charge() - charge a request's id to whoever pays for memory now
 * @cm_id: the new id, which was allocated before anyone knew who it is for
 *
 * Context: In the request's callback. May sleep.
 * Return: 0, or -ENOMEM if the payer's cgroup is at its limit.
 */
int ib_cm_id_charge(struct ib_cm_id *cm_id)
{
	return !hawser_payer() || compat_charge(to_cm_id(cm_id), hawser_gfp()) ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_NS_GPL(ib_cm_id_charge, HAWSER_INTERNAL);

/**
 * ib_cm_id_get() - take a reference on an id
 * @cm_id: an id that the caller has a reference on, or is handling an event of
 *
 * The reference keeps the memory valid. It does not keep anyone from ending the
 * id, after which calls on it return -EINVAL.
 *
 * Context: Any.
 */
void ib_cm_id_get(struct ib_cm_id *cm_id)
{
	kref_get(&to_cm_id(cm_id)->users);
}
EXPORT_SYMBOL_GPL(ib_cm_id_get);

/**
 * ib_cm_id_put() - drop a reference on an id
 * @cm_id: the id
 *
 * Dropping the last one destroys the id. This does not give up a share of a
 * listener; ib_destroy_cm_id() does.
 *
 * Context: May sleep. Not from the id's own handler.
 * Return: 1 if that was the last reference, otherwise 0.
 */
int ib_cm_id_put(struct ib_cm_id *cm_id)
{
	struct cm_id *id = to_cm_id(cm_id);

	might_sleep();
	/* The second test is for a share that was taken after the first. */
	if (refcount_dec_not_one(&id->users.refcount) || cm_listen_unshare(id))
		return 0;

	/* A running callback may yet take a reference, so ours has to outlast it. */
	cm_id_destroy(id);
	return kref_put(&id->users, cm_id_unused);
}
EXPORT_SYMBOL_GPL(ib_cm_id_put);

/**
 * ib_destroy_cm_id() - end an id, or give up one share of a listener
 * @cm_id: the id
 *
 * Unless other shares remain, this tells the peer and waits for a running
 * callback, which for a listener includes those of new requests. It never waits
 * for the peer, and at most 100 ms for room in the port's send queue. Either way
 * the caller's reference is gone.
 *
 * Context: May sleep. Not from the id's own handler.
 */
void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	struct cm_id *id = to_cm_id(cm_id);
	bool ended_here;

	might_sleep();
	if (cm_listen_unshare(id))
		return;

	ended_here = cm_id_destroy(id);
	if (!kref_put(&id->users, cm_id_unused) && ended_here)
		pr_warn_once("an id was destroyed while still referenced, by %pS\n",
			     __builtin_return_address(0));
}
EXPORT_SYMBOL(ib_destroy_cm_id);
