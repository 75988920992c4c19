// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listening. An id that is attached to a device listens there itself. A wildcard
 * has no device, and owns a proxy on each one instead: a hidden id that comes
 * and goes with that device, and hands out the owner's handler and context.
 *
 * Destroying a proxy waits for its callback, which may call anything. So proxies
 * are taken off their owner's list under cma_topology, and destroyed with no
 * lock held.
 */
#include <linux/wait_bit.h>

#include "conn.h"

/* Under cma_topology. */
static LIST_HEAD(cma_wildcards);

static int cma_listen_here(struct cma_id *id)
{
	int ret;

	lockdep_assert_held(&id->lock);

	/* A shared ib_cm listener may pass requests on before we have our share. */
	cma_set_state(id, CMA_LISTEN);
	cma_port_listen(id);
	ret = id->transport->listen(id);
	if (ret) {
		cma_port_unlisten(id);
		cma_set_state(id, CMA_ADDR_BOUND);
	}
	return ret;
}

static void cma_proxy_take(struct cma_id *proxy, struct list_head *doomed)
{
	lockdep_assert_held(&cma_topology);

	if (proxy->wildcard.taken)
		return;
	proxy->wildcard.taken = true;
	list_move_tail(&proxy->wildcard.item, doomed);
}

void cma_proxies_destroy(struct list_head *proxies)
{
	struct cma_id *proxy, *next, *owner;

	list_for_each_entry_safe(proxy, next, proxies, wildcard.item) {
		owner = proxy->wildcard.owner;
		list_del_init(&proxy->wildcard.item);
		rdma_destroy_id(&proxy->pub);
		if (atomic_dec_and_test(&owner->wildcard.living))
			wake_up_var(&owner->wildcard.living);
	}
}

static bool cma_device_suits(struct cma_device *dev, struct cma_id *owner)
{
	if (!cma_type_fits(owner, dev))
		return false;
	return cma_family(owner) != AF_IB || rdma_cap_ib_cm(dev->ib, rdma_start_port(dev->ib));
}

/*
 * Make the new @proxy one of @owner's, and attach it. If @dev is NULL or on its
 * way out, which is no error, the proxy goes on @failed and the result is false.
 */
static bool cma_proxy_place(struct cma_id *proxy, struct cma_id *owner, struct cma_device *dev,
			    struct list_head *failed)
{
	bool attached;

	lockdep_assert_held(&cma_topology);

	/* None of this changes while the owner listens, but for its TOS. */
	*cma_src(proxy) = *cma_src(owner);
	proxy->claim.key = owner->claim.key;
	proxy->backlog = owner->backlog;
	proxy->options.afonly = owner->options.afonly;
	proxy->options.tos = READ_ONCE(owner->options.tos);
	proxy->wildcard.owner = owner;
	list_add_tail(&proxy->wildcard.item, &owner->wildcard.proxies);
	atomic_inc(&owner->wildcard.living);

	/* This comes after cma_topology and its owner's, unlike the lock of any other id. */
	mutex_lock_nested(&proxy->lock, SINGLE_DEPTH_NESTING);
	attached = dev && !cma_attach(proxy, dev, 0);
	mutex_unlock(&proxy->lock);
	if (!attached)
		cma_proxy_take(proxy, failed);
	return attached;
}

/* For a placed proxy. Unless the caller holds cma_topology, a removal may have taken it. */
static int cma_proxy_listen(struct cma_id *proxy)
{
	int ret = 0;

	mutex_lock_nested(&proxy->lock, SINGLE_DEPTH_NESTING);
	if (!cma_retired(proxy)) {
		cma_restrack_add(proxy);
		ret = cma_listen_here(proxy);
	}
	mutex_unlock(&proxy->lock);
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

/* The first device for @owner with a serial above @after and up to @last. */
static struct cma_device *cma_next_device(struct cma_id *owner, u64 after, u64 last)
{
	struct cma_device *dev;

	lockdep_assert_held(&cma_topology);

	list_for_each_entry(dev, &cma_devices, item)
		if (dev->serial > after && dev->serial <= last && cma_device_suits(dev, owner))
			return dev;
	return NULL;
}

/*
 * Listen on the next device, if it is still there, and move @after past it. This lets
 * go of cma_topology for what can take long: charging a cgroup, and calling a driver.
 */
static int cma_listen_on_next(struct cma_id *owner, u64 *after, u64 last,
			      struct list_head *failed)
{
	struct cma_device *dev;
	struct cma_id *proxy;
	int harmless, ret;

	mutex_unlock(&cma_topology);
	proxy = cma_id_create_like(owner, owner->pub.qp_type);
	mutex_lock(&cma_topology);
	if (!proxy)
		return -ENOMEM;

	dev = cma_next_device(owner, *after, last);
	if (dev)
		*after = dev->serial;
	if (!cma_proxy_place(proxy, owner, dev, failed))
		return 0;

	harmless = cma_harmless_error(dev);
	cma_id_get(proxy);
	mutex_unlock(&cma_topology);
	ret = cma_proxy_listen(proxy);
	mutex_lock(&cma_topology);
	if (ret)
		cma_proxy_take(proxy, failed);
	cma_id_put(proxy);
	return ret == harmless ? 0 : ret;
}

static void cma_wildcard_withdraw(struct cma_id *owner, struct list_head *doomed)
{
	struct cma_id *proxy, *next;

	lockdep_assert_held(&cma_topology);

	list_del_init(&owner->wildcard.item);
	list_for_each_entry_safe(proxy, next, &owner->wildcard.proxies, wildcard.item)
		cma_proxy_take(proxy, doomed);
}

static int cma_listen_everywhere(struct cma_id *owner, struct list_head *failed)
{
	u64 after = 0, last;
	int ret = 0;

	mutex_lock(&cma_topology);
	/* Later devices are left to cma_listen_add_device(). */
	list_add_tail(&owner->wildcard.item, &cma_wildcards);
	last = cma_last_serial;
	while (!ret && cma_next_device(owner, after, last))
		ret = cma_listen_on_next(owner, &after, last, failed);
	if (ret)
		cma_wildcard_withdraw(owner, failed);
	else
		cma_set_state(owner, CMA_LISTEN);
	mutex_unlock(&cma_topology);
	return ret;
}

static int cma_listen_on_new(struct cma_id *owner, struct cma_device *dev,
			     struct list_head *failed)
{
	struct cma_id *proxy = cma_id_create_like(owner, owner->pub.qp_type);
	int ret;

	if (!proxy)
		return -ENOMEM;
	if (!cma_proxy_place(proxy, owner, dev, failed))
		return 0;

	ret = cma_proxy_listen(proxy);
	if (ret)
		cma_proxy_take(proxy, failed);
	return ret == cma_harmless_error(dev) ? 0 : ret;
}

/* One listener that cannot have the new device does not keep the others from it. */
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

/* The proxy's device is going. Its owner is not told, and keeps listening. */
void cma_proxy_evict(struct cma_id *proxy)
{
	LIST_HEAD(doomed);

	mutex_lock(&cma_topology);
	cma_proxy_take(proxy, &doomed);
	mutex_unlock(&cma_topology);
	cma_proxies_destroy(&doomed);
}

/* For any id that is being destroyed. */
void cma_listen_stop(struct cma_id *id)
{
	LIST_HEAD(doomed);

	cma_port_unlisten(id);

	if (!list_empty(&id->wildcard.item)) {
		mutex_lock(&cma_topology);
		cma_wildcard_withdraw(id, &doomed);
		mutex_unlock(&cma_topology);
		cma_proxies_destroy(&doomed);
	}
	/* A removal may have taken some, and their callbacks are still ours. */
	wait_var_event(&id->wildcard.living, !atomic_read_acquire(&id->wildcard.living));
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
	ret = ret ?: cma_port_claim_alone(id);
	if (ret)
		return ret;

	id->backlog = backlog;
	return id->dev ? cma_listen_here(id) : cma_listen_everywhere(id, failed);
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
	cma_proxies_destroy(&failed);
	return ret;
}
EXPORT_SYMBOL(rdma_listen);
