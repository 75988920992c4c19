// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that create, reference and destroy an id. */
#include "ib_cm/conn/conn.h"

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
 * ib_cm_id_charge() - charge a request's id to the active memory cgroup
 * @cm_id: the new id, which was allocated before anyone knew who it is for
 *
 * Context: In the request's callback. May sleep.
 * Return: 0, or -ENOMEM if the cgroup is at its limit.
 */
int ib_cm_id_charge(struct ib_cm_id *cm_id)
{
	return !hawser_memcg() || compat_charge(to_cm_id(cm_id), hawser_gfp()) ? 0 : -ENOMEM;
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
	return kref_put(&id->users, cm_id_release);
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
	if (!kref_put(&id->users, cm_id_release) && ended_here)
		pr_warn_once("an id was destroyed while still referenced, by %pS\n",
			     __builtin_return_address(0));
}
EXPORT_SYMBOL(ib_destroy_cm_id);

/**
 * ib_cm_set_direct_handler() - let an id's events skip its worker
 * @cm_id: an id that has no events yet, or is in the callback of its request
 * @handler: is called by the thread that receives for the whole port, unless the id
 *	has earlier events queued. So it must never wait. If it returns false, the
 *	event goes to the usual handler.
 *
 * Context: May sleep.
 */
void ib_cm_set_direct_handler(struct ib_cm_id *cm_id, ib_cm_direct_handler handler)
{
	struct cm_id *id = to_cm_id(cm_id);

	spin_lock_irq(&id->lock);
	id->direct_handler = handler;
	spin_unlock_irq(&id->lock);
}
EXPORT_SYMBOL_NS_GPL(ib_cm_set_direct_handler, HAWSER_INTERNAL);
