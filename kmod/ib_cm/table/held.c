// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * REQs and REPs that came right behind the DREQ for their QP. Each is held until the
 * consumer has answered that DREQ, or for a moment at most, and is then received again.
 * One that cannot be held is dropped, and its sender will resend it.
 */
#include <linux/sched/mm.h>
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
 * @ev: the message; only @work uses it
 * @kind: its kind; constant, like the next three
 * @guid: its sender's GUID
 * @local_id: its sender's id
 * @remote_id: for a REP, our id
 * @rej: the REJ with which its sender has withdrawn it, or NULL; under cm_device.lock
 * @receive_rej: takes over @rej; likewise
 */
struct cm_held {
	struct list_head item;
	struct delayed_work work;
	const struct cm_id *old;
	cm_receive_fn receive;
	struct cm_event *ev;
	enum cm_kind kind;
	u64 guid;
	u32 local_id;
	u32 remote_id;
	struct cm_event *rej;
	cm_receive_fn receive_rej;
};

static void cm_held_work(struct work_struct *work)
{
	struct cm_held *held = container_of(work, struct cm_held, work.work);
	struct cm_device *dev = held->ev->from.port->dev;
	/* Reclaim must not wait for storage that is reconnecting through this queue. */
	unsigned int noio = memalloc_noio_save();
	bool wanted;

	spin_lock_irq(&dev->lock);
	wanted = !dev->gone && !held->rej;
	spin_unlock_irq(&dev->lock);

	if (wanted)
		held->receive(held->ev);
	else
		cm_event_free(held->ev);

	/* Only now, so that a REJ that came meanwhile does not overtake the message. */
	spin_lock_irq(&dev->lock);
	list_del(&held->item);
	spin_unlock_irq(&dev->lock);
	if (held->rej && wanted)
		held->receive_rej(held->rej);
	else if (held->rej)
		cm_event_free(held->rej);
	kfree(held);
	memalloc_noio_restore(noio);

	/* Removal reads the count under the lock, so @dev lasts until the unlock. */
	spin_lock_irq(&dev->lock);
	if (!--dev->held_count && dev->gone)
		wake_up_var(&dev->replies);
	spin_unlock_irq(&dev->lock);
}

static void cm_held_end_wait(struct cm_held *held)
{
	if (cancel_delayed_work(&held->work))
		queue_delayed_work(cm_timer_wq, &held->work, 0);
}

static struct cm_held *cm_held_find(const struct cm_id *old)
{
	struct cm_held *held;

	lockdep_assert_held(&old->dev->lock);

	list_for_each_entry(held, &old->dev->held, item)
		if (held->old == old && !held->rej)
			return held;
	return NULL;
}

/* Hold a copy of @ev until @old releases its remote QP. Returns false if there is no room. */
bool cm_hold(struct cm_id *old, const struct cm_event *ev, cm_receive_fn receive)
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
		held->kind = ev->msg.kind;
		held->guid = ev->msg.guid;
		held->local_id = ev->msg.local_id;
		held->remote_id = ev->msg.remote_id;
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
	if (held)
		cm_held_end_wait(held);
	spin_unlock(&old->dev->lock);
}

static bool cm_rej_withdraws(const struct cm_msg *rej, const struct cm_held *held)
{
	__be64 guid = cpu_to_be64(held->guid);

	if (rej->local_id != held->local_id)
		return false;
	if (rej->status == IB_CM_REJ_TIMEOUT)
		return !memcmp(rej->info, &guid, sizeof(guid));
	return held->kind == CM_REP && rej->remote_id == held->remote_id;
}

/*
 * Takes over @ev and returns true if its REJ withdraws a held message. If that is being
 * received again already, @ev goes to @receive afterwards.
 */
bool cm_held_withdraw(struct cm_event *ev, cm_receive_fn receive)
{
	struct cm_device *dev = ev->from.port->dev;
	struct cm_held *held;
	bool taken = false;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(held, &dev->held, item) {
		taken = !held->rej && cm_rej_withdraws(&ev->msg, held);
		if (taken) {
			held->rej = ev;
			held->receive_rej = receive;
			cm_held_end_wait(held);
			break;
		}
	}
	spin_unlock_irq(&dev->lock);
	return taken;
}
