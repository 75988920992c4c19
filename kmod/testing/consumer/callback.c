// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the handlers of both layers do: log the callback and follow a rule. */

#include <linux/list.h>
#include <linux/slab.h>

#include "consumer.h"

#define CONSUMER_MAX_EVENTS	16384
#define CONSUMER_MAX_RULES	4096

struct consumer_script {
	struct list_head node;
	u32 used;
	struct consumer_rule rule;
};

struct consumer_entry {
	struct consumer_event event;
	bool released;
};

/* All under consumer_lock, as is what they point to. A rule itself is immutable. */
static LIST_HEAD(consumer_scripts);
static u32 consumer_script_count;
static struct consumer_entry *consumer_log[CONSUMER_MAX_EVENTS];
static u32 consumer_log_count;
static bool consumer_log_lost;

static atomic_t consumer_clock;

u32 consumer_tick(void)
{
	return atomic_inc_return(&consumer_clock);
}

int consumer_rule_add(const struct consumer_rule *rule)
{
	struct consumer_script *script;
	int ret = 0;
	u32 i;

	if (!consumer_id_find(rule->id))
		return -EBADF;
	if (rule->step_count > CONSUMER_MAX_STEPS)
		return -EINVAL;
	for (i = 0; i < rule->step_count; i++) {
		ret = consumer_call_check(&rule->steps[i], true);
		if (ret)
			return ret;
	}

	script = kzalloc(sizeof(*script), GFP_KERNEL);
	if (!script)
		return -ENOMEM;
	script->rule = *rule;

	spin_lock_irq(&consumer_lock);
	if (consumer_script_count < CONSUMER_MAX_RULES) {
		consumer_script_count++;
		list_add_tail(&script->node, &consumer_scripts);
	} else {
		kfree(script);
		ret = -ENOSPC;
	}
	spin_unlock_irq(&consumer_lock);
	return ret;
}

static const struct consumer_rule *consumer_rule_take(const struct consumer_id *id, u32 type)
{
	u32 listener = id->listener ? id->listener->handle : 0;
	struct consumer_script *script;

	lockdep_assert_held(&consumer_lock);

	list_for_each_entry(script, &consumer_scripts, node) {
		const struct consumer_rule *rule = &script->rule;

		if (rule->type != type || (rule->id != id->handle && rule->id != listener))
			continue;
		if (rule->times && script->used == rule->times)
			continue;
		script->used++;
		return rule;
	}
	return NULL;
}

/* Makes the record for the id of a request. NULL means that it must be refused. */
struct consumer_id *consumer_child(struct consumer_id *listener, struct ib_cm_id *ib,
				   struct rdma_cm_id *rdma)
{
	struct consumer_id *id = consumer_id_alloc();
	int ret = -ENOMEM;

	spin_lock_irq(&consumer_lock);
	if (id) {
		id->listener = listener;
		id->ib = ib;
		id->ib_device = ib ? ib->device : NULL;
		id->rdma = rdma;
		ret = consumer_id_publish(id);
	}
	if (ret && ret != -ESHUTDOWN)
		consumer_log_lost = true;
	spin_unlock_irq(&consumer_lock);

	if (ret) {
		kfree(id);
		return NULL;
	}
	return id;
}

static void consumer_hold(struct consumer_entry *entry)
{
	spin_lock_irq(&consumer_lock);
	entry->event.flags |= CONSUMER_EVENT_HELD;
	spin_unlock_irq(&consumer_lock);

	wait_event_idle(consumer_wait,
			READ_ONCE(entry->released) || READ_ONCE(consumer_finished));
}

/* Returns what the handler is to return. */
static int consumer_follow(const struct consumer_rule *rule, struct consumer_id *id,
			   struct consumer_entry *entry)
{
	u32 i;

	for (i = 0; i < rule->step_count; i++) {
		struct consumer_reply reply = {};
		int ret;

		if (rule->steps[i].op == CONSUMER_HOLD) {
			consumer_hold(entry);
			continue;
		}
		ret = consumer_call_run(&rule->steps[i], &reply, id);

		spin_lock_irq(&consumer_lock);
		entry->event.results[i] = ret;
		spin_unlock_irq(&consumer_lock);
	}
	return rule->result && consumer_id_claim(id) ? rule->result : 0;
}

/*
 * The body of every handler. @listener is set for a request, and @event has what
 * only the layer knows.
 */
int consumer_callback(struct consumer_id *id, struct consumer_id *listener,
		      const struct consumer_event *event)
{
	bool atomic = irqs_disabled() || !in_task();
	const struct consumer_rule *rule;
	struct consumer_entry *entry;
	unsigned long flags;
	int ret = 0;

	entry = kzalloc(sizeof(*entry), atomic ? GFP_ATOMIC : GFP_KERNEL);

	spin_lock_irqsave(&consumer_lock, flags);
	if (!entry || consumer_log_count == CONSUMER_MAX_EVENTS) {
		consumer_log_lost = true;
		spin_unlock_irqrestore(&consumer_lock, flags);
		kfree(entry);
		return 0;
	}
	entry->event = *event;
	entry->event.index = consumer_log_count;
	entry->event.id = id->handle;
	entry->event.listener = listener ? listener->handle : 0;
	entry->event.entered = consumer_tick();
	if (atomic)
		entry->event.flags |= CONSUMER_EVENT_ATOMIC;
	if (id->running++)
		entry->event.flags |= CONSUMER_EVENT_OVERLAP;
	consumer_log[consumer_log_count++] = entry;
	rule = atomic || id->gone ? NULL : consumer_rule_take(id, event->type);
	spin_unlock_irqrestore(&consumer_lock, flags);

	if (rule)
		ret = consumer_follow(rule, id, entry);

	spin_lock_irqsave(&consumer_lock, flags);
	if (id->gone || (listener && listener->gone))
		entry->event.flags |= CONSUMER_EVENT_LATE;
	if (id->ib && !id->gone)
		entry->event.state = READ_ONCE(id->ib->state);
	if (ret)
		id->gone = true;
	entry->event.returned = ret;
	entry->event.left = consumer_tick();
	id->running--;
	wake_up_all(&consumer_wait);
	spin_unlock_irqrestore(&consumer_lock, flags);
	return ret;
}

int consumer_log_read(struct consumer_event *event)
{
	int ret = 0;

	spin_lock_irq(&consumer_lock);
	if (consumer_log_lost)
		ret = -EOVERFLOW;
	else if (event->index >= consumer_log_count)
		ret = -ENOENT;
	else
		*event = consumer_log[event->index]->event;
	spin_unlock_irq(&consumer_lock);
	return ret;
}

int consumer_log_release(unsigned long index)
{
	int ret = -ENOENT;

	spin_lock_irq(&consumer_lock);
	if (index < consumer_log_count) {
		WRITE_ONCE(consumer_log[index]->released, true);
		wake_up_all(&consumer_wait);
		ret = 0;
	}
	spin_unlock_irq(&consumer_lock);
	return ret;
}

/* Frees the log and the rules, once no callback can run. */
void consumer_log_free(void)
{
	struct consumer_script *script, *next;

	spin_lock_irq(&consumer_lock);
	list_for_each_entry_safe(script, next, &consumer_scripts, node)
		kfree(script);
	INIT_LIST_HEAD(&consumer_scripts);
	consumer_script_count = 0;

	while (consumer_log_count)
		kfree(consumer_log[--consumer_log_count]);
	consumer_log_lost = false;
	spin_unlock_irq(&consumer_lock);
}
