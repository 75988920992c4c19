// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests that were refused a moment ago. An early resend can cross the REJ, and
 * without a memory of that, the consumer would see one request twice.
 *
 * A copy may just as well come from a peer that still waits: its REJ was lost, or
 * it has rebooted and repeats its ids. The answer might be yes by now. So a copy is
 * only ever dropped, never refused, and only for as long as answers.h says.
 * Forgetting early is always safe.
 */
#include <linux/slab.h>

#include "ib_cm/proto/crossing.h"
#include "table.h"

/* An agreed interval of Linux's rdma_cm, with room to spare. */
#define CM_ANSWER_LIFE (8 * HZ)
#define CM_ANSWERS_MAX 16384

/**
 * struct cm_answer - a remembered refusal; under cm_device.lock
 * @node: in cm_device.answers
 * @age: in cm_device.answer_ages
 * @asked: when the request first arrived, in jiffies
 * @given: when it was refused, likewise
 * @request: which one that is
 */
struct cm_answer {
	struct rb_node node;
	struct list_head age;
	unsigned long asked;
	unsigned long given;
	struct cm_request_key request;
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

/* Longer than a copy is dropped, so that a second refusal knows when the first was asked for. */
static bool cm_answer_is_needed(const struct cm_answer *answer)
{
	return time_before(jiffies, answer->given + CM_ANSWER_LIFE);
}

/* Frees the answers that have expired, or all once the device is going. */
static void cm_answers_sweep(struct work_struct *work)
{
	struct cm_device *dev = container_of(work, struct cm_device,
					     answer_sweep.work);
	struct cm_answer *answer;

	spin_lock_irq(&dev->lock);
	while ((answer = cm_answer_oldest(dev))) {
		if (!dev->gone && cm_answer_is_needed(answer)) {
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

/* Remember that the request of @id is being refused. */
void cm_answers_add(struct cm_id *id)
{
	struct cm_device *dev = id->dev;
	struct cm_answer *answer;
	struct rb_node *earlier;

	lockdep_assert_held(&id->lock);

	answer = fallible_alloc(kmalloc(sizeof(*answer), GFP_NOWAIT | __GFP_NOWARN));
	if (!answer)
		return;
	answer->given = jiffies;
	answer->request = id->request;

	spin_lock(&dev->lock);
	answer->asked = id->place.since;
	earlier = rb_find(&answer->request, &dev->answers, cm_answer_cmp);
	if (earlier) {
		answer->asked = to_answer(earlier)->asked;
		cm_answer_free(dev, to_answer(earlier));
	}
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

/* Whether the request in @ev is an early resend that has crossed its REJ. */
bool cm_answers_crossed(const struct cm_event *ev)
{
	struct cm_device *dev = ev->from.port->dev;
	struct rb_node *node;
	bool crossed;

	spin_lock_irq(&dev->lock);
	node = rb_find(&ev->key, &dev->answers, cm_answer_cmp);
	crossed = node && cm_answer_crossed(jiffies_to_msecs(jiffies - to_answer(node)->asked),
					    jiffies_to_msecs(jiffies - to_answer(node)->given),
					    cm_time_to_ms(ev->msg.remote_timeout));
	spin_unlock_irq(&dev->lock);
	return crossed;
}
