// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * REQs and REPs that came right behind the DREQ for their QP. Each is held until the
 * consumer has answered that DREQ, or for a moment at most, and is then received again.
 * One that cannot be held is dropped, and its sender will resend it.
 */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "table.h"

/* Linux would have rejected the message at once, and we must not be a second later. */
#define CM_HOLD_MS 900

/* Per device. The list is searched whenever a connection ends. */
#define CM_HELD_MAX 128

/**
 * struct cm_held - a message that waits for a connection to end
 * @item: in cm_device.held, under cm_device.lock
 * @work: receives it again
 * @old: the id of that connection; constant, and only to be compared
 * @receive: constant; takes over @ev
 * @ev: the message; constant
 * @withdrawn: its sender has given up; under cm_device.lock
 */
struct cm_held {
	struct list_head item;
	struct delayed_work work;
	const struct cm_id *old;
	void (*receive)(struct cm_event *ev);
	struct cm_event *ev;
	bool withdrawn;
};

static void cm_held_work(struct work_struct *work)
{
	struct cm_held *held = container_of(work, struct cm_held, work.work);
	struct cm_device *dev = held->ev->from.port->dev;
	bool wanted;

	spin_lock_irq(&dev->lock);
	list_del(&held->item);
	wanted = !dev->gone && !held->withdrawn;
	spin_unlock_irq(&dev->lock);

	if (wanted)
		held->receive(held->ev);
	else
		cm_event_free(held->ev);
	kfree(held);

	/* Removal reads the count under the lock, so @dev lasts until the unlock. */
	spin_lock_irq(&dev->lock);
	if (!--dev->held_count && dev->gone)
		wake_up_var(&dev->replies);
	spin_unlock_irq(&dev->lock);
}

static struct cm_held *cm_held_find(const struct cm_id *old)
{
	struct cm_held *held;

	lockdep_assert_held(&old->dev->lock);

	list_for_each_entry(held, &old->dev->held, item)
		if (held->old == old)
			return held;
	return NULL;
}

/* Hold a copy of @ev until @old releases its remote QP. Returns false if there is no room. */
bool cm_hold(struct cm_id *old, const struct cm_event *ev, void (*receive)(struct cm_event *ev))
{
	struct cm_held *held = kzalloc(sizeof(*held), GFP_NOWAIT | __GFP_NOWARN);
	struct cm_event *copy = cm_event_alloc(GFP_NOWAIT | __GFP_NOWARN);
	struct cm_device *dev = old->dev;
	bool room;

	lockdep_assert_held(&old->lock);

	spin_lock(&dev->lock);
	room = held && copy && !dev->gone && dev->held_count < CM_HELD_MAX && !cm_held_find(old);
	if (room) {
		*copy = *ev;
		copy->was_held = true;
		held->old = old;
		held->receive = receive;
		held->ev = copy;
		list_add_tail(&held->item, &dev->held);
		dev->held_count++;
		INIT_DELAYED_WORK(&held->work, cm_held_work);
		queue_delayed_work(cm_timer_wq, &held->work, msecs_to_jiffies(CM_HOLD_MS));
	}
	spin_unlock(&dev->lock);
	if (room)
		return true;

	if (copy)
		cm_event_free(copy);
	kfree(held);
	return false;
}

/* @old has released its remote QP. */
void cm_held_release(struct cm_id *old)
{
	struct cm_held *held;

	lockdep_assert_held(&old->lock);
	if (list_empty(&old->dev->held))
		return;

	spin_lock(&old->dev->lock);
	held = cm_held_find(old);
	if (held && cancel_delayed_work(&held->work))
		queue_delayed_work(cm_timer_wq, &held->work, 0);
	spin_unlock(&old->dev->lock);
}

/* The peer with @guid has given up on the REQ of its id @remote_id. */
void cm_held_withdraw(struct cm_device *dev, u64 guid, u32 remote_id)
{
	struct cm_held *held;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(held, &dev->held, item)
		if (held->ev->msg.guid == guid && held->ev->msg.local_id == remote_id)
			held->withdrawn = true;
	spin_unlock_irq(&dev->lock);
}
