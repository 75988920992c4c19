// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Recent answers. A request is resent when its answer is lost, and a resend can
 * also cross the answer or trail the whole connection. Without a memory of it,
 * such a message would look new, and the consumer would see one request twice.
 *
 * Only an exact copy of the request matches, so a peer that tries again with
 * other terms under the same id is heard. Forgetting early is always safe.
 */
#include <linux/slab.h>

#include "cm.h"

/* Two resend intervals of Linux's rdma_cm, with room to spare. */
#define CM_ANSWER_LIFE (15 * HZ)
#define CM_ANSWERS_MAX 16384

/**
 * struct cm_answer - a remembered answer; under cm_device.lock
 * @node: in cm_device.answers
 * @age: in cm_device.answer_ages
 * @expires: in jiffies
 * @request: what it answers
 * @stale: the request became a connection that has ended; there is no @mad
 * @mad: the REJ or SIDR_REP
 */
struct cm_answer {
	struct rb_node node;
	struct list_head age;
	unsigned long expires;
	struct cm_request_key request;
	bool stale;
	struct cm_mad mad[];
};

#define to_answer(rb) rb_entry(rb, struct cm_answer, node)

static int cm_answer_cmp(const void *key, const struct rb_node *node)
{
	const struct cm_request_key *a = key, *b = &to_answer(node)->request;

	return cm_order(a->tid, b->tid) ?: cm_order(a->id, b->id) ?: cm_order(a->digest, b->digest);
}

static bool cm_answer_less(struct rb_node *a, const struct rb_node *b)
{
	return cm_answer_cmp(&to_answer(a)->request, b) < 0;
}

static struct cm_answer *cm_answer_oldest(struct cm_device *dev)
{
	lockdep_assert_held(&dev->lock);
	return list_first_entry_or_null(&dev->answer_ages, struct cm_answer, age);
}

static void cm_answer_free(struct cm_device *dev, struct cm_answer *answer)
{
	lockdep_assert_held(&dev->lock);

	rb_erase(&answer->node, &dev->answers);
	list_del(&answer->age);
	dev->answer_count--;
	cm_object_add(CM_OBJ_LINGERING, -1);
	kfree(answer);
}

/* Frees the answers that have expired, or all once the device is going. */
static void cm_answers_sweep(struct work_struct *work)
{
	struct cm_device *dev = container_of(work, struct cm_device,
					     answer_sweep.work);
	struct cm_answer *answer;

	spin_lock_irq(&dev->lock);
	while ((answer = cm_answer_oldest(dev))) {
		if (!dev->gone && time_before(jiffies, answer->expires)) {
			queue_delayed_work(cm_timer_wq, &dev->answer_sweep, HZ);
			break;
		}
		cm_answer_free(dev, answer);

		spin_unlock_irq(&dev->lock);
		cond_resched();
		spin_lock_irq(&dev->lock);
	}
	spin_unlock_irq(&dev->lock);
}

void cm_answers_init(struct cm_device *dev)
{
	INIT_LIST_HEAD(&dev->answer_ages);
	INIT_DELAYED_WORK(&dev->answer_sweep, cm_answers_sweep);
}

/* With cm_device.gone set, nothing is added and the sweep is not armed again. */
void cm_answers_exit(struct cm_device *dev)
{
	cancel_delayed_work_sync(&dev->answer_sweep);
	cm_answers_sweep(&dev->answer_sweep.work);
}

/* Remember @mad as the answer to the request of @id, or if NULL, "stale". */
void cm_answers_add(struct cm_id *id, const struct cm_mad *mad)
{
	struct cm_device *dev = id->dev;
	struct cm_answer *answer;

	lockdep_assert_held(&id->lock);

	answer = fallible_alloc(kmalloc(struct_size(answer, mad, mad ? 1 : 0),
					GFP_NOWAIT | __GFP_NOWARN));
	if (!answer)
		return;
	answer->expires = jiffies + CM_ANSWER_LIFE;
	answer->request = id->request;
	answer->stale = !mad;
	if (mad)
		answer->mad[0] = *mad;

	spin_lock(&dev->lock);
	if (dev->gone) {
		kfree(answer);
	} else {
		if (dev->answer_count == CM_ANSWERS_MAX)
			cm_answer_free(dev, cm_answer_oldest(dev));
		rb_add(&answer->node, &dev->answers, cm_answer_less);
		list_add_tail(&answer->age, &dev->answer_ages);
		dev->answer_count++;
		cm_object_add(CM_OBJ_LINGERING, 1);
		queue_delayed_work(cm_timer_wq, &dev->answer_sweep, CM_ANSWER_LIFE);
	}
	spin_unlock(&dev->lock);
}

/* If the request in @ev was answered lately, do so again and return true. */
bool cm_answers_repeat(const struct cm_event *ev)
{
	struct cm_device *dev = ev->from.port->dev;
	struct rb_node *node;
	struct cm_mad mad;
	bool stale = true;

	spin_lock_irq(&dev->lock);
	node = rb_find(&ev->key, &dev->answers, cm_answer_cmp);
	if (node && !to_answer(node)->stale) {
		stale = false;
		mad = to_answer(node)->mad[0];
	}
	spin_unlock_irq(&dev->lock);

	if (!node)
		return false;
	if (stale)
		cm_reply(ev, CM_REJ, IB_CM_REJ_STALE_CONN);
	else
		cm_reply_mad(&ev->from, &mad, true);
	return true;
}
