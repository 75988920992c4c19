// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * REQs that were rejected a moment ago. An early resend can cross the REJ on the
 * wire, and without this cache the consumer would see one request twice.
 *
 * A copy may also come from a peer that is still waiting, because the REJ was lost,
 * or because it has rebooted and reuses its ids. The consumer might accept it by now.
 * So a copy is only ever dropped, never rejected, and only for as long as
 * proto/crossing.h says. It is always safe to lose an entry.
 */
#include <linux/slab.h>

#include "ib_cm/proto/crossing.h"
#include "table.h"

/* Longer than the resend interval of Linux's rdma_cm. */
#define CM_REJ_CACHE_TTL (8 * HZ)
#define CM_REJ_CACHE_MAX 16384

/**
 * struct cm_rej_entry - a rejected REQ; under cm_device.lock
 * @node: in cm_device.rej_cache
 * @age: in cm_device.rej_ages
 * @received: when the request first arrived, in jiffies
 * @rejected: when it was rejected, likewise
 * @request: identifies the REQ
 */
struct cm_rej_entry {
	struct rb_node node;
	struct list_head age;
	unsigned long received;
	unsigned long rejected;
	struct cm_request_key request;
};

#define to_rej(rb) rb_entry(rb, struct cm_rej_entry, node)

static int cm_rej_cmp(const void *key, const struct rb_node *node)
{
	const struct cm_request_key *a = key, *b = &to_rej(node)->request;

	return cm_order(a->tid, b->tid) ?: cm_order(a->id, b->id) ?: cm_order(a->digest, b->digest);
}

static bool cm_rej_less(struct rb_node *a, const struct rb_node *b)
{
	return cm_rej_cmp(&to_rej(a)->request, b) < 0;
}

static struct cm_rej_entry *cm_rej_oldest(struct cm_device *dev)
{
	lockdep_assert_held(&dev->lock);
	return list_first_entry_or_null(&dev->rej_ages, struct cm_rej_entry, age);
}

static void cm_rej_free(struct cm_device *dev, struct cm_rej_entry *rej)
{
	lockdep_assert_held(&dev->lock);

	rb_erase(&rej->node, &dev->rej_cache);
	list_del(&rej->age);
	dev->rej_count--;
	cm_object_add(CM_OBJ_LINGERING, -1);
	kfree(rej);
}

/*
 * An entry outlasts the time in which copies are dropped, so that a second REJ of the
 * same REQ still knows when that first arrived.
 */
static bool cm_rej_is_needed(const struct cm_rej_entry *rej)
{
	return time_before(jiffies, rej->rejected + CM_REJ_CACHE_TTL);
}

/* Frees the entries that have expired, or all if the device is being removed. */
static void cm_rej_cache_sweep(struct work_struct *work)
{
	struct cm_device *dev = container_of(work, struct cm_device,
					     rej_sweep.work);
	struct cm_rej_entry *rej;

	spin_lock_irq(&dev->lock);
	while ((rej = cm_rej_oldest(dev))) {
		if (!dev->gone && cm_rej_is_needed(rej)) {
			queue_delayed_work(cm_timer_wq, &dev->rej_sweep, HZ);
			break;
		}
		cm_rej_free(dev, rej);

		spin_unlock_irq(&dev->lock);
		cond_resched();
		spin_lock_irq(&dev->lock);
	}
	spin_unlock_irq(&dev->lock);
}

void cm_rej_cache_init(struct cm_device *dev)
{
	INIT_LIST_HEAD(&dev->rej_ages);
	INIT_DELAYED_WORK(&dev->rej_sweep, cm_rej_cache_sweep);
}

/* With cm_device.gone set, nothing is added and the sweep is not armed again. */
void cm_rej_cache_exit(struct cm_device *dev)
{
	cancel_delayed_work_sync(&dev->rej_sweep);
	cm_rej_cache_sweep(&dev->rej_sweep.work);
}

/* The REQ of @id is being rejected. */
void cm_rej_cache_add(struct cm_id *id)
{
	struct cm_device *dev = id->dev;
	struct cm_rej_entry *rej;
	struct rb_node *earlier;

	lockdep_assert_held(&id->lock);

	rej = fallible_alloc(kmalloc(sizeof(*rej), GFP_NOWAIT | __GFP_NOWARN));
	if (!rej)
		return;
	rej->rejected = jiffies;
	rej->request = id->request;

	spin_lock(&dev->lock);
	rej->received = id->pending.since;
	earlier = rb_find(&rej->request, &dev->rej_cache, cm_rej_cmp);
	if (earlier) {
		rej->received = to_rej(earlier)->received;
		cm_rej_free(dev, to_rej(earlier));
	}
	if (dev->gone) {
		kfree(rej);
	} else {
		if (dev->rej_count == CM_REJ_CACHE_MAX)
			cm_rej_free(dev, cm_rej_oldest(dev));
		rb_add(&rej->node, &dev->rej_cache, cm_rej_less);
		list_add_tail(&rej->age, &dev->rej_ages);
		dev->rej_count++;
		cm_object_add(CM_OBJ_LINGERING, 1);
		queue_delayed_work(cm_timer_wq, &dev->rej_sweep, CM_REJ_CACHE_TTL);
	}
	spin_unlock(&dev->lock);
}

/* Whether the request in @ev is an early resend that has crossed its REJ. */
bool cm_rej_cache_crossed(const struct cm_event *ev)
{
	struct cm_device *dev = ev->from.port->dev;
	struct rb_node *node;
	bool crossed;

	spin_lock_irq(&dev->lock);
	node = rb_find(&ev->key, &dev->rej_cache, cm_rej_cmp);
	crossed = node && cm_req_crossed_rej(jiffies_to_msecs(jiffies - to_rej(node)->received),
					     jiffies_to_msecs(jiffies - to_rej(node)->rejected),
					     cm_time_to_ms(ev->msg.remote_timeout));
	spin_unlock_irq(&dev->lock);
	return crossed;
}
