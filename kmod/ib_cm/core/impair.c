// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The rules of "hawser impair", and the messages that they delay. A duplicate is a copy
 * with the shortest delay. A copy takes none of its port's sends, and its rule's work item
 * delivers one at a time, so other messages and timers do not wait behind them.
 */
#include <linux/jhash.h>
#include <linux/sched/mm.h>

#include "impair.h"

/* For all rules together. Past it, a message goes on unharmed. */
#define CM_DELAYED_MAX 4096

DEFINE_STATIC_KEY_FALSE(cm_impair_key);

/* Held while a copy is on no list and not yet delivered, so that removal can wait for it. */
static DEFINE_MUTEX(cm_delivery_lock);

/* Guards the next two, and the rules. Nests inside the locks of whoever sends. */
DEFINE_SPINLOCK(cm_impair_lock);
LIST_HEAD(cm_rules);
static unsigned int cm_delayed_count;

/* Set cm_id.impaired. Either end may wait for a message, and both may be on this host. */
static void cm_mark_ids(const u32 ids[2], u8 impaired)
{
	struct cm_device *dev;
	struct cm_id *id;
	int i;

	rcu_read_lock();
	list_for_each_entry_rcu(dev, &cm_devices, item) {
		for (i = 0; i < 2; i++) {
			id = cm_id_find_rcu(dev, ids[i]);
			if (id)
				WRITE_ONCE(id->impaired, impaired);
		}
	}
	rcu_read_unlock();
}

static struct cm_delayed *cm_rule_first(struct cm_rule *rule)
{
	return list_first_entry_or_null(&rule->delayed, struct cm_delayed, item);
}

static void cm_rule_arm(struct cm_rule *rule)
{
	struct cm_delayed *first = cm_rule_first(rule);
	unsigned long due = first && time_before(first->due, rule->end) ? first->due : rule->end;
	long left = max_t(long, due - jiffies, 0);

	lockdep_assert_held(&cm_impair_lock);

	/* The timer wheel may be late by an eighth, so come early and arm again. */
	if (first || rule->on)
		mod_delayed_work(cm_timer_wq, &rule->work, left - left / 8);
}

static void cm_deliver_all(struct list_head *copies)
{
	/* Reclaim must not wait for storage that is reconnecting through us. */
	unsigned int noio = memalloc_noio_save();
	struct cm_delayed *copy, *next;

	lockdep_assert_held(&cm_delivery_lock);

	list_for_each_entry_safe(copy, next, copies, item) {
		/* If no answer comes now, that has another cause. */
		cm_mark_ids(copy->ids, 0);
		copy->deliver(copy);
		cm_object_add(CM_OBJ_LINGERING, -1);
		cond_resched();
	}
	memalloc_noio_restore(noio);
}

static void cm_rule_work(struct work_struct *work)
{
	struct cm_rule *rule = container_of(work, struct cm_rule, work.work);
	struct cm_delayed *first;
	LIST_HEAD(due);
	bool ending;

	mutex_lock(&cm_delivery_lock);
	spin_lock_irq(&cm_impair_lock);
	ending = rule->on && time_after_eq(jiffies, rule->end);
	if (ending)
		rule->on = false;
	first = cm_rule_first(rule);
	if (first && (!rule->on || time_after_eq(jiffies, first->due))) {
		list_move(&first->item, &due);
		cm_delayed_count--;
	}
	cm_rule_arm(rule);
	spin_unlock_irq(&cm_impair_lock);
	cm_deliver_all(&due);
	mutex_unlock(&cm_delivery_lock);

	if (ending)
		static_branch_dec(&cm_impair_key);
}

/* @rule is all zeros. */
void cm_rule_init(struct cm_rule *rule)
{
	hawser_owner_set_current(&rule->owner);
	rule->chance = CM_IMPAIR_ALWAYS;
	INIT_DELAYED_WORK(&rule->work, cm_rule_work);
	INIT_LIST_HEAD(&rule->item);
	INIT_LIST_HEAD(&rule->delayed);
}

/* At most once for each rule. May sleep. */
void cm_rule_start(struct cm_rule *rule, u32 duration_ms)
{
	static_branch_inc(&cm_impair_key);
	spin_lock_irq(&cm_impair_lock);
	rule->on = true;
	rule->end = jiffies + msecs_to_jiffies(duration_ms);
	list_add_tail(&rule->item, &cm_rules);
	cm_rule_arm(rule);
	spin_unlock_irq(&cm_impair_lock);
}

/* End @rule if it is on, and deliver what it has delayed. Then it may be freed. May sleep. */
void cm_rule_stop(struct cm_rule *rule)
{
	spin_lock_irq(&cm_impair_lock);
	rule->end = jiffies;
	cm_rule_arm(rule);
	spin_unlock_irq(&cm_impair_lock);

	/* It queues itself again for as long as there are copies. */
	while (flush_delayed_work(&rule->work))
		;

	spin_lock_irq(&cm_impair_lock);
	list_del_init(&rule->item);
	spin_unlock_irq(&cm_impair_lock);
}

/* @dev is marked as gone, so it gets no new copies. Deliver those that it has. May sleep. */
void cm_impair_flush(struct cm_device *dev)
{
	struct cm_delayed *copy, *next;
	struct cm_rule *rule;
	LIST_HEAD(copies);

	mutex_lock(&cm_delivery_lock);
	spin_lock_irq(&cm_impair_lock);
	list_for_each_entry(rule, &cm_rules, item) {
		list_for_each_entry_safe(copy, next, &rule->delayed, item) {
			if (copy->port->dev != dev)
				continue;
			list_move_tail(&copy->item, &copies);
			cm_delayed_count--;
		}
	}
	spin_unlock_irq(&cm_impair_lock);
	cm_deliver_all(&copies);
	mutex_unlock(&cm_delivery_lock);
}

static bool cm_rule_matches(const struct cm_rule *rule, const struct cm_transit *transit)
{
	struct hawser_party party = transit->party;

	/* A query takes the address of either end, and a rule only the peer's. */
	party.ends.src = party.ends.dst;
	return rule->on && time_before(jiffies, rule->end) &&
	       test_bit(transit->kind, &rule->kinds[transit->direction]) &&
	       hawser_query_party(&rule->query, &party);
}

static bool cm_rule_delay(struct cm_rule *rule, const struct cm_transit *transit)
{
	struct cm_delayed *copy = NULL;

	lockdep_assert_held(&cm_impair_lock);

	if (cm_delayed_count < CM_DELAYED_MAX && !READ_ONCE(transit->port->dev->gone))
		copy = transit->copy(transit);
	if (!copy)
		return false;

	copy->port = transit->port;
	memcpy(copy->ids, transit->ids, sizeof(copy->ids));
	/* Part of this jiffy has passed. */
	copy->due = jiffies + msecs_to_jiffies(rule->delay_ms) + 1;
	list_add_tail(&copy->item, &rule->delayed);
	cm_delayed_count++;
	cm_object_add(CM_OBJ_LINGERING, 1);
	if (list_is_singular(&rule->delayed))
		cm_rule_arm(rule);
	return true;
}

/*
 * Returns true if @rule hits a message that it matches. Each kind and direction is
 * numbered apart, so that a seed's choices do not depend on how those interleave.
 */
static bool cm_rule_apply(struct cm_rule *rule, const struct cm_transit *transit)
{
	u64 number = rule->matched[transit->direction][transit->kind]++;
	u32 draw = jhash_3words(number, transit->direction, transit->kind, rule->seed);

	lockdep_assert_held(&cm_impair_lock);

	if (reciprocal_scale(draw, CM_IMPAIR_ALWAYS) >= rule->chance ||
	    (rule->count && rule->hits == rule->count))
		return false;
	if (rule->action != CM_DROPPED && !cm_rule_delay(rule, transit)) {
		rule->spared++;
		return false;
	}
	rule->hit[transit->direction][transit->kind]++;
	rule->hits++;
	if (rule->action != CM_DUPLICATED)
		cm_mark_ids(transit->ids, rule->action * CM_KINDS + transit->kind);
	return true;
}

static noinline_for_stack void cm_impair_record(const struct cm_transit *transit,
						enum cm_impairment action)
{
	struct hawser_record rec = {};

	hawser_record_why(&rec, KBUILD_MODNAME,
			  HAWSER_WHY(IMPAIRED, "local_stack", cm_impairment_names[action]));
	hawser_record_add(&rec, "impaired=%s\tdirection=%s", cm_kind_name(transit->kind),
			  transit->direction == CM_SENDING ? "sent" : "received");
	hawser_record_subject(&rec, &transit->party, transit->passive);
	hawser_record_failure(&rec, 1);
}

/*
 * Apply the oldest rule that hits the message. Returns true if the caller is not to pass it
 * on. Any context.
 */
bool cm_impair(struct cm_transit *transit)
{
	enum cm_impairment action = CM_UNIMPAIRED;
	struct cm_rule *rule;
	unsigned long flags;

	strscpy_pad(transit->party.device, transit->port->dev->ib->name,
		    sizeof(transit->party.device));
	/* The sender of a REJ waits for nothing. */
	if (transit->kind == CM_REJ)
		transit->ids[0] = 0;

	spin_lock_irqsave(&cm_impair_lock, flags);
	list_for_each_entry(rule, &cm_rules, item) {
		if (cm_rule_matches(rule, transit) && cm_rule_apply(rule, transit)) {
			action = rule->action;
			break;
		}
	}
	spin_unlock_irqrestore(&cm_impair_lock, flags);
	if (action == CM_UNIMPAIRED)
		return false;

	cm_impair_record(transit, action);
	if (action == CM_DROPPED)
		cm_dropped(CM_DROP_IMPAIRED);
	return action != CM_DUPLICATED;
}
