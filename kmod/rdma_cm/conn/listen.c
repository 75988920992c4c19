// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listening. An id that is attached to a device listens there itself. A wildcard has no
 * device. It owns a per-device listener on each one instead: an internal id that comes
 * and goes with that device, and gives requests the wildcard's handler and context.
 *
 * Destroying a per-device listener waits for its callback, which may call anything. So
 * it is first claimed, that is, moved to the caller's list under cma_topology, and later
 * destroyed with no lock held.
 */
#include <linux/wait_bit.h>

#include "conn.h"

/* Under cma_topology. */
static LIST_HEAD(cma_wildcards);

static int cma_listen_on_device(struct cma_id *id)
{
	int ret;

	lockdep_assert_held(&id->lock);

	/* If the ib_cm listener is shared, requests can arrive before the call returns. */
	cma_set_state(id, CMA_LISTEN);
	cma_port_listen(id);
	ret = id->transport->listen(id);
	if (ret) {
		cma_port_unlisten(id);
		cma_set_state(id, CMA_ADDR_BOUND);
	}
	return ret;
}

static void cma_dev_listener_claim(struct cma_id *listener, struct list_head *to_destroy)
{
	lockdep_assert_held(&cma_topology);

	if (listener->claimed)
		return;
	listener->claimed = true;
	list_move_tail(&listener->wildcard.item, to_destroy);
}

void cma_dev_listeners_destroy(struct list_head *listeners)
{
	struct cma_id *listener, *next, *owner;

	list_for_each_entry_safe(listener, next, listeners, wildcard.item) {
		owner = listener->wildcard.owner;
		list_del_init(&listener->wildcard.item);
		rdma_destroy_id(&listener->pub);
		if (atomic_dec_and_test(&owner->wildcard.listener_count))
			wake_up_var(&owner->wildcard.listener_count);
	}
}

static bool cma_device_suits(struct cma_device *dev, struct cma_id *owner)
{
	if (!cma_type_fits(owner, dev))
		return false;
	return cma_family(owner) != AF_IB || rdma_cap_ib_cm(dev->ib, rdma_start_port(dev->ib));
}

/*
 * Add the new @listener to @owner, and attach it to @dev. If that is being removed,
 * which is no error, put @listener on @failed and return false.
 */
static bool cma_dev_listener_add(struct cma_id *listener, struct cma_id *owner,
				 struct cma_device *dev, struct list_head *failed)
{
	bool attached;

	lockdep_assert_held(&cma_topology);

	/* None of this changes while the owner listens, but for its TOS. */
	*cma_src(listener) = *cma_src(owner);
	listener->binding.key = owner->binding.key;
	listener->backlog = owner->backlog;
	listener->options.afonly = owner->options.afonly;
	listener->options.tos = READ_ONCE(owner->options.tos);
	listener->wildcard.owner = owner;
	list_add_tail(&listener->wildcard.item, &owner->wildcard.listeners);
	atomic_inc(&owner->wildcard.listener_count);

	/* Unlike that of any other id, this lock nests inside cma_topology and the wildcard's. */
	mutex_lock_nested(&listener->lock, SINGLE_DEPTH_NESTING);
	attached = !cma_attach(listener, dev, 0);
	mutex_unlock(&listener->lock);
	if (!attached)
		cma_dev_listener_claim(listener, failed);
	return attached;
}

/* Unless the caller holds cma_topology, a removal may have destroyed @listener by now. */
static int cma_dev_listener_start(struct cma_id *listener)
{
	int ret = 0;

	mutex_lock_nested(&listener->lock, SINGLE_DEPTH_NESTING);
	if (!cma_is_dead(listener)) {
		cma_restrack_add(listener);
		ret = cma_listen_on_device(listener);
	}
	mutex_unlock(&listener->lock);
	return ret;
}

/*
 * The error of a listen on @dev that a wildcard ignores, or 0. ib_cm may have failed to
 * add the device, and that must not keep every wildcard from listening on the others.
 */
static int cma_harmless_error(struct cma_device *dev)
{
	return rdma_cap_iw_cm(dev->ib, rdma_start_port(dev->ib)) ? 0 : -ENODEV;
}

/**
 * struct cma_device_walk - a new wildcard's position in cma_devices; on its caller's stack
 * @after: the serial of the latest device that it has tried, or 0
 * @last: the highest serial when it began. Later devices are left to cma_listen_add_device().
 * @more: a further device was left to try
 */
struct cma_device_walk {
	u64 after;
	u64 last;
	bool more;
};

/* Returns the next device for @owner, and moves @walk past it; or NULL. */
static struct cma_device *cma_next_device(struct cma_id *owner, struct cma_device_walk *walk)
{
	struct cma_device *dev, *next = NULL;

	lockdep_assert_held(&cma_topology);

	walk->more = false;
	list_for_each_entry(dev, &cma_devices, item) {
		if (dev->serial <= walk->after || dev->serial > walk->last ||
		    !cma_device_suits(dev, owner))
			continue;
		if (next) {
			walk->more = true;
			break;
		}
		next = dev;
		walk->after = dev->serial;
	}
	return next;
}

/*
 * Listen on the next device, if there is one. The first call makes @owner a wildcard.
 * cma_topology is not held for what can take long: charging a cgroup, and calling a driver.
 */
static int cma_listen_on_next(struct cma_id *owner, struct cma_device_walk *walk,
			      struct list_head *failed)
{
	struct cma_id *listener = cma_id_create_child(owner, owner->pub.qp_type);
	struct cma_device *dev;
	int harmless, ret;

	if (!listener)
		return -ENOMEM;

	mutex_lock(&cma_topology);
	if (list_empty(&owner->wildcard.item)) {
		list_add_tail(&owner->wildcard.item, &cma_wildcards);
		walk->last = cma_last_serial;
	}
	dev = cma_next_device(owner, walk);
	if (!dev) {
		mutex_unlock(&cma_topology);
		cma_id_discard(listener);
		return 0;
	}
	if (!cma_dev_listener_add(listener, owner, dev, failed)) {
		mutex_unlock(&cma_topology);
		return 0;
	}
	harmless = cma_harmless_error(dev);
	cma_id_get(listener);
	mutex_unlock(&cma_topology);

	ret = cma_dev_listener_start(listener);
	if (ret) {
		mutex_lock(&cma_topology);
		cma_dev_listener_claim(listener, failed);
		mutex_unlock(&cma_topology);
	}
	cma_id_put(listener);
	return ret == harmless ? 0 : ret;
}

static void cma_wildcard_unlink(struct cma_id *owner, struct list_head *to_destroy)
{
	struct cma_id *listener, *next;

	mutex_lock(&cma_topology);
	list_del_init(&owner->wildcard.item);
	list_for_each_entry_safe(listener, next, &owner->wildcard.listeners, wildcard.item)
		cma_dev_listener_claim(listener, to_destroy);
	mutex_unlock(&cma_topology);
}

static int cma_listen_wildcard(struct cma_id *owner, struct list_head *failed)
{
	struct cma_device_walk walk = {};
	int ret;

	do {
		ret = cma_listen_on_next(owner, &walk, failed);
	} while (!ret && walk.more);

	if (ret)
		cma_wildcard_unlink(owner, failed);
	else
		cma_set_state(owner, CMA_LISTEN);
	return ret;
}

static int cma_listen_on_new(struct cma_id *owner, struct cma_device *dev,
			     struct list_head *failed)
{
	struct cma_id *listener = cma_id_create_child(owner, owner->pub.qp_type);
	int ret;

	if (!listener)
		return -ENOMEM;
	if (!cma_dev_listener_add(listener, owner, dev, failed))
		return 0;

	ret = cma_dev_listener_start(listener);
	if (ret)
		cma_dev_listener_claim(listener, failed);
	return ret == cma_harmless_error(dev) ? 0 : ret;
}

/* If one wildcard cannot listen on the new device, the others still do. */
void cma_listen_add_device(struct cma_device *dev, struct list_head *failed)
{
	struct cma_id *owner;
	int ret;

	lockdep_assert_held(&cma_topology);

	list_for_each_entry(owner, &cma_wildcards, wildcard.item) {
		ret = cma_device_suits(dev, owner) ? cma_listen_on_new(owner, dev, failed) : 0;
		if (ret)
			ibdev_warn_ratelimited(dev->ib, "cannot extend the listener on port %u: %d\n",
					       cma_addr_port(cma_src(owner)), ret);
	}
}

/* The device of a per-device listener is being removed. Its wildcard gets no event. */
void cma_dev_listener_remove(struct cma_id *listener)
{
	LIST_HEAD(to_destroy);

	mutex_lock(&cma_topology);
	cma_dev_listener_claim(listener, &to_destroy);
	mutex_unlock(&cma_topology);
	cma_dev_listeners_destroy(&to_destroy);
}

/* For any id that is being destroyed. */
void cma_listen_stop(struct cma_id *id)
{
	LIST_HEAD(to_destroy);

	cma_port_unlisten(id);

	if (!list_empty(&id->wildcard.item)) {
		cma_wildcard_unlink(id, &to_destroy);
		cma_dev_listeners_destroy(&to_destroy);
	}
	/* A removal may have claimed some, and they can still call the wildcard's handler. */
	wait_var_event(&id->wildcard.listener_count,
		       !atomic_read_acquire(&id->wildcard.listener_count));
}

void cma_visit_wildcards(void (*visit)(struct cma_id *id, void *arg), void *arg)
{
	struct cma_id *owner;

	lockdep_assert_held(&cma_topology);

	list_for_each_entry(owner, &cma_wildcards, wildcard.item)
		visit(owner, arg);
}

static int cma_listen(struct cma_id *id, int backlog, struct list_head *failed)
{
	const union cma_addr any = { .in.sin_family = AF_INET };
	int ret = 0;

	if (id->state != CMA_ADDR_BOUND)
		ret = cma_bind(id, &any, NULL);
	ret = ret ?: cma_port_make_exclusive(id);
	if (ret)
		return ret;

	id->backlog = backlog;
	ret = id->dev ? cma_listen_on_device(id) : cma_listen_wildcard(id, failed);
	return cma_call_failed(id, "listen", ret);
}

/**
 * rdma_listen() - take connection requests
 * @cm_id: a bound id; an idle one is bound to 0.0.0.0 and some port first
 * @backlog: passed to iWARP adapters. Elsewhere a handler that has no room
 *	returns -ENOMEM, and the peer tries again.
 *
 * Each request is a CONNECT_REQUEST on a new id, with the handler and context of
 * @cm_id. Those that arrive through one device come one at a time. A listener on
 * a wildcard address serves every device, present and future, and gets no event
 * when one goes.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno.
 */
int rdma_listen(struct rdma_cm_id *cm_id, int backlog)
{
	struct cma_id *id = to_cma_id(cm_id);
	LIST_HEAD(failed);
	int ret;

	cma_lock(id);
	ret = cma_listen(id, backlog, &failed);
	cma_unlock(id);
	cma_dev_listeners_destroy(&failed);
	return ret;
}
EXPORT_SYMBOL(rdma_listen);
