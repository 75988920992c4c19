// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The files of "hawser impair" in debugfs; docs/impair.md has their terms. Each open file
 * of "impair" is one rule, which therefore cannot outlive its process.
 */
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "module.h"

#define CM_IMPAIR_MS_MAX (7 * 24 * 60 * 60 * MSEC_PER_SEC)

static const char * const cm_direction_names[CM_DIRECTIONS] = {
	[CM_RECEIVING]	= "received",
	[CM_SENDING]	= "sent",
};

/**
 * struct cm_rule_file - an open file; under seq_file.lock
 * @rule: its rule
 * @started: that has been started, so its terms are final
 */
struct cm_rule_file {
	struct cm_rule rule;
	bool started;
};

static void cm_show_rule(struct seq_file *s, const struct cm_rule *rule)
{
	const struct hawser_query *query = &rule->query;
	struct hawser_party party = { .owner = rule->owner };
	struct hawser_record rec = {};
	int way, kind;

	lockdep_assert_held(&cm_impair_lock);

	strscpy(party.device, query->device, sizeof(party.device));
	hawser_record_party(&rec, "", &party);
	seq_printf(s, "%s\taction=%s\tdelay_ms=%u\tchance=%u\tcount=%u\tseed=%u", rec.text,
		   cm_impairment_names[rule->action], rule->delay_ms, rule->chance, rule->count,
		   rule->seed);
	seq_printf(s, "\tleft_ms=%u\tspared=%llu",
		   rule->on ? jiffies_to_msecs(max_t(long, rule->end - jiffies, 0)) : 0,
		   rule->spared);
	if (query->has_port)
		seq_printf(s, "\tport=%u", query->port);
	if (query->prefix)
		seq_printf(s, "\tnetwork=%pI6c/%u", &query->network, query->prefix);
	for (way = 0; way < CM_DIRECTIONS; way++)
		for_each_set_bit(kind, &rule->kinds[way], CM_KINDS)
			seq_printf(s, "\ttally=%s,%s,%llu,%llu", cm_direction_names[way],
				   cm_kind_name(kind), rule->matched[way][kind],
				   rule->hit[way][kind]);
	seq_putc(s, '\n');
}

static int cm_impairments_show(struct seq_file *s, void *unused)
{
	const struct cm_rule *rule;

	spin_lock_irq(&cm_impair_lock);
	list_for_each_entry(rule, &cm_rules, item)
		if (rule->on)
			cm_show_rule(s, rule);
	spin_unlock_irq(&cm_impair_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(cm_impairments);

static int cm_rule_add_kind(unsigned long *kinds, const char *name)
{
	int kind;

	for (kind = 0; kind < CM_KINDS; kind++) {
		if (!strcmp(name, cm_kind_name(kind))) {
			__set_bit(kind, kinds);
			return 0;
		}
	}
	return -EINVAL;
}

static int cm_rule_number(const char *text, u32 most, u32 *number)
{
	u32 value;

	if (kstrtou32(text, 10, &value) || value > most)
		return -EINVAL;
	*number = value;
	return 0;
}

static int cm_rule_set(struct cm_rule *rule, const char *key, char *value)
{
	int found = match_string(cm_direction_names, CM_DIRECTIONS, key);

	if (found >= 0)
		return cm_rule_add_kind(&rule->kinds[found], value);
	if (!strcmp(key, "delay_ms"))
		return cm_rule_number(value, CM_IMPAIR_MS_MAX, &rule->delay_ms);
	if (!strcmp(key, "chance"))
		return cm_rule_number(value, CM_IMPAIR_ALWAYS, &rule->chance);
	if (!strcmp(key, "count"))
		return cm_rule_number(value, U32_MAX, &rule->count);
	if (!strcmp(key, "seed"))
		return cm_rule_number(value, U32_MAX, &rule->seed);
	if (!strcmp(key, "device") || !strcmp(key, "port") || !strcmp(key, "network"))
		return cm_query_set(&rule->query, key, value);
	if (strcmp(key, "action"))
		return -EINVAL;

	found = match_string(cm_impairment_names, CM_IMPAIRMENTS, value);
	if (found < 0)
		return found;
	rule->action = found;
	return 0;
}

static int cm_rule_file_take(void *private, const char *key, char *value)
{
	struct cm_rule_file *file = private;
	u32 duration_ms;

	if (!strcmp(key, "stop")) {
		cm_rule_stop(&file->rule);
		return 0;
	}
	if (file->started)
		return -EBUSY;
	if (strcmp(key, "start_ms"))
		return cm_rule_set(&file->rule, key, value);

	if (file->rule.action == CM_UNIMPAIRED ||
	    cm_rule_number(value, CM_IMPAIR_MS_MAX, &duration_ms))
		return -EINVAL;
	file->started = true;
	cm_rule_start(&file->rule, duration_ms);
	return 0;
}

static ssize_t cm_rule_file_write(struct file *file, const char __user *buf, size_t count,
				  loff_t *pos)
{
	return cm_term_write(file, buf, count, cm_rule_file_take);
}

static int cm_rule_file_show(struct seq_file *s, void *unused)
{
	struct cm_rule_file *file = s->private;

	spin_lock_irq(&cm_impair_lock);
	cm_show_rule(s, &file->rule);
	spin_unlock_irq(&cm_impair_lock);
	return 0;
}

static int cm_rule_file_open(struct inode *inode, struct file *file)
{
	struct cm_rule_file *private;
	int ret;

	/* The mode alone would let in the root of a container that has debugfs. */
	if (!capable(CAP_NET_ADMIN))
		return -EPERM;

	private = kzalloc(sizeof(*private), GFP_KERNEL);
	if (!private)
		return -ENOMEM;
	cm_rule_init(&private->rule);
	ret = single_open(file, cm_rule_file_show, private);
	if (ret)
		kfree(private);
	return ret;
}

static int cm_rule_file_release(struct inode *inode, struct file *file)
{
	struct seq_file *s = file->private_data;
	struct cm_rule_file *private = s->private;

	cm_rule_stop(&private->rule);
	kfree(private);
	return single_release(inode, file);
}

static const struct file_operations cm_rule_file_fops = {
	.owner = THIS_MODULE,
	.open = cm_rule_file_open,
	.read = seq_read,
	.write = cm_rule_file_write,
	.llseek = seq_lseek,
	.release = cm_rule_file_release,
};

void cm_impair_files_create(struct dentry *dir)
{
	debugfs_create_file("impair", 0600, dir, NULL, &cm_rule_file_fops);
	debugfs_create_file("impairments", 0400, dir, NULL, &cm_impairments_fops);
}
