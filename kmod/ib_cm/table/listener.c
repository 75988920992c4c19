// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listeners. No request can match two of them on one device, so a lookup takes
 * the first that it finds. Those on a single service id, which are nearly all,
 * are in a tree; those on a range are in a list.
 */
#include <linux/slab.h>

#include "table.h"

#define CM_EXACT U64_MAX

/**
 * struct cm_listener - what an id listens for; under cm_device.lock
 * @node: in cm_device.exact
 * @item: in cm_device.masked
 * @id: the listening id
 * @shares: how many destroys it takes to stop listening
 * @service: the service id, less the bits outside @mask
 * @mask: the bits of a service id that count
 * @filtered: whether any bit of the private data counts
 * @compare: the filter on private data; there is one only if @filtered
 */
struct cm_listener {
	union {
		struct rb_node node;
		struct list_head item;
	};
	struct cm_id *id;
	unsigned int shares;
	u64 service;
	u64 mask;
	bool filtered;
	struct ib_cm_compare_data compare[];
};

#define to_listener(rb) rb_entry(rb, struct cm_listener, node)

static atomic64_t cm_assigned_services;

static int cm_listener_cmp(const void *key, const struct rb_node *node)
{
	return cm_order(*(const u64 *)key, to_listener(node)->service);
}

static bool cm_listener_less(struct rb_node *a, const struct rb_node *b)
{
	return to_listener(a)->service < to_listener(b)->service;
}

/**
 * struct cm_pattern - a set of requests; a single one has full masks
 * @service: the service id
 * @mask: the bits of it that count
 * @data: the start of the private data
 * @data_mask: the bits of that which count, or NULL for all
 */
struct cm_pattern {
	u64 service;
	u64 mask;
	const u8 *data;
	const u8 *data_mask;
};

/* Two patterns overlap unless they differ in a bit that counts for both. */
static bool cm_overlaps(const struct cm_listener *l, const struct cm_pattern *p)
{
	int i;

	if ((l->service ^ p->service) & l->mask & p->mask)
		return false;

	for (i = 0; l->filtered && i < IB_CM_COMPARE_SIZE; i++)
		if ((l->compare->data[i] ^ p->data[i]) & l->compare->mask[i] &
		    (p->data_mask ? p->data_mask[i] : U8_MAX))
			return false;
	return true;
}

static struct cm_listener *cm_listen_search(struct cm_device *dev,
					    const struct cm_pattern *p)
{
	struct cm_listener *l;
	struct rb_node *node;

	lockdep_assert_held(&dev->lock);

	if (p->mask == CM_EXACT) {
		rb_for_each(node, &p->service, &dev->exact, cm_listener_cmp)
			if (cm_overlaps(to_listener(node), p))
				return to_listener(node);
	} else {
		for (node = rb_first(&dev->exact); node; node = rb_next(node))
			if (cm_overlaps(to_listener(node), p))
				return to_listener(node);
	}

	list_for_each_entry(l, &dev->masked, item)
		if (cm_overlaps(l, p))
			return l;
	return NULL;
}

/* Returns the listener for a request, with a reference, or NULL. */
struct cm_id *cm_listen_find(struct cm_device *dev, const struct cm_msg *msg)
{
	struct cm_pattern request = { msg->service_id, CM_EXACT, msg->data };
	struct cm_id *id = NULL;
	struct cm_listener *l;
	unsigned long flags;

	spin_lock_irqsave(&dev->lock, flags);
	l = cm_listen_search(dev, &request);
	if (l) {
		id = l->id;
		cm_id_ref(id);
	}
	spin_unlock_irqrestore(&dev->lock, flags);
	return id;
}

/* The result is for cm_listener_insert() or kfree(), or else an ERR_PTR(). */
struct cm_listener *cm_listener_alloc(__be64 service_id, __be64 service_mask,
				      const struct ib_cm_compare_data *compare)
{
	bool filtered = compare && memchr_inv(compare->mask, 0, sizeof(compare->mask));
	struct cm_listener *l;

	if (service_id == IB_CM_ASSIGN_SERVICE_ID) {
		service_id |= cpu_to_be64(atomic64_inc_return(&cm_assigned_services));
		service_mask = 0;
	} else if ((service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID) {
		return ERR_PTR(-EINVAL);
	}

	l = fallible_alloc(kzalloc(struct_size(l, compare, filtered ? 1 : 0), hawser_gfp()));
	if (!l)
		return ERR_PTR(-ENOMEM);

	l->shares = 1;
	l->mask = be64_to_cpu(service_mask) ?: CM_EXACT;
	l->service = be64_to_cpu(service_id) & l->mask;
	l->filtered = filtered;
	if (filtered)
		l->compare[0] = *compare;
	return l;
}

static void cm_listener_link(struct cm_id *id, struct cm_listener *l)
{
	struct cm_device *dev = id->dev;

	lockdep_assert_held(&dev->lock);

	l->id = id;
	WRITE_ONCE(id->listener, l);
	id->pub.service_id = cpu_to_be64(l->service);
	if (l->mask == CM_EXACT)
		rb_add(&l->node, &dev->exact, cm_listener_less);
	else
		list_add(&l->item, &dev->masked);
	cm_object_add(CM_OBJ_LISTENER, 1);
}

static void cm_listener_unlink(struct cm_id *id)
{
	struct cm_listener *l = id->listener;

	lockdep_assert_held(&id->dev->lock);
	if (!l)
		return;

	if (l->mask == CM_EXACT)
		rb_erase(&l->node, &id->dev->exact);
	else
		list_del(&l->item);
	WRITE_ONCE(id->listener, NULL);
	cm_object_add(CM_OBJ_LISTENER, -1);
	kfree(l);
}

static bool cm_listener_share(struct cm_listener *old,
			      const struct cm_listener *l, ib_cm_handler handler)
{
	struct cm_id *id = old->id;

	if (old->service != l->service || old->mask != l->mask || old->filtered ||
	    id->pub.cm_handler != handler || id->pub.context)
		return false;

	kref_get(&id->users);
	old->shares++;
	return true;
}

/*
 * Enter @l for @id, or return -EBUSY if it overlaps another listener. If @shared is
 * given and that listener can be shared, @shared is then a new share of it.
 */
int cm_listener_insert(struct cm_id *id, struct cm_listener *l, struct cm_id **shared)
{
	static const struct ib_cm_compare_data any;
	const struct ib_cm_compare_data *compare = l->filtered ? l->compare : &any;
	struct cm_pattern wanted = { l->service, l->mask, compare->data, compare->mask };
	struct cm_listener *old;

	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	old = cm_listen_search(id->dev, &wanted);
	if (!old)
		cm_listener_link(id, l);
	else if (shared && cm_listener_share(old, l, id->pub.cm_handler))
		*shared = old->id;
	spin_unlock(&id->dev->lock);
	return old ? -EBUSY : 0;
}

/*
 * Give up one share. Returns true if others remain, in which case the caller's
 * reference is gone too. The last share leaves the table in the same step, so
 * that nobody can join a listener that is being destroyed.
 */
bool cm_listen_unshare(struct cm_id *id)
{
	struct cm_device *dev = id->dev;
	bool remain = false;

	if (!READ_ONCE(id->listener))
		return false;

	spin_lock_irq(&dev->lock);
	if (id->listener && --id->listener->shares)
		remain = refcount_dec_not_one(&id->users.refcount);
	if (!remain)
		cm_listener_unlink(id);
	spin_unlock_irq(&dev->lock);
	return remain;
}

/* Leave the table, whatever shares remain. */
void cm_listen_stop(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	cm_listener_unlink(id);
	spin_unlock(&id->dev->lock);
}

/* Returns 0 if @id is not listening. */
unsigned int cm_listen_shares(struct cm_id *id)
{
	unsigned int shares;

	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	shares = id->listener ? id->listener->shares : 0;
	spin_unlock(&id->dev->lock);
	return shares;
}
