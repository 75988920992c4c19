// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* /sys/kernel/debug/hawser/, and ib_cm's files in it. */
#include <linux/seq_file.h>

#include "module.h"

static struct dentry *hawser_root;

static int hawser_stats_show(struct seq_file *s, void *unused)
{
	const struct hawser_stat *stat;

	for (stat = s->private; stat->name; stat++)
		seq_printf(s, "%s %ld\n", stat->name, atomic_long_read(&stat->value));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(hawser_stats);

/**
 * hawser_debugfs_dir() - make a module's directory, with its "objects" file
 * @module: its name
 * @objects: its counts of live objects
 *
 * Return: the directory, for debugfs_remove_recursive().
 */
struct dentry *hawser_debugfs_dir(const char *module, struct hawser_stat *objects)
{
	struct dentry *dir = debugfs_create_dir(module, hawser_root);

	debugfs_create_file("objects", 0400, dir, objects, &hawser_stats_fops);
	return dir;
}
EXPORT_SYMBOL_NS_GPL(hawser_debugfs_dir, HAWSER_INTERNAL);

/**
 * hawser_debugfs_counters() - add a module's "counters" file
 * @dir: from hawser_debugfs_dir()
 * @counters: its counts of what it has dropped or refused
 */
void hawser_debugfs_counters(struct dentry *dir, struct hawser_stat *counters)
{
	debugfs_create_file("counters", 0400, dir, counters, &hawser_stats_fops);
}
EXPORT_SYMBOL_NS_GPL(hawser_debugfs_counters, HAWSER_INTERNAL);

static void cm_show_id(struct seq_file *s, struct cm_id *id)
{
	u64 history;

	seq_printf(s, "%s %08x remote=%08x service=%016llx %s",
		   dev_name(&id->dev->ib->dev), be32_to_cpu(id->pub.local_id),
		   be32_to_cpu(id->pub.remote_id), be64_to_cpu(id->pub.service_id),
		   cm_state_name(id->state));
	for (history = id->history; history; history >>= BITS_PER_BYTE)
		seq_printf(s, "<%s", cm_state_name((u8)history - 1));
	seq_printf(s, " handler=%s users=%u callbacks=%u%s%s%s\n",
		   hawser_query_handler(s->private, cm_shown_handler(id)), kref_read(&id->users),
		   id->busy, list_empty(&id->events) ? "" : " events",
		   id->resend.armed ? " timer" : "",
		   id->resend.pace == CM_PACE_QUEUED ? " paced" : "");
}

static noinline_for_stack void cm_show_connection(struct seq_file *s, struct cm_id *id)
{
	struct hawser_record rec = {};
	struct hawser_party party;

	cm_id_party(id, &party);
	hawser_record_party(&rec, "", &party);
	cm_record_path(&rec, id);
	cm_record_history(&rec, id);
	seq_printf(s, "%s\tid=%08x\tstate=%s\tcreator=%d", rec.text, be32_to_cpu(id->pub.local_id),
		   cm_state_name(id->state), id->creator);
	seq_printf(s, "\tage_ms=%llu\tpassive=%d\tqpn=%u\tpeer_qpn=%u\tusers=%u\tshares=%u",
		   hawser_stamp_age_ms(id->created), id->passive, id->params.local_qpn,
		   id->params.remote_qpn, kref_read(&id->users), cm_listen_shares(id));
	seq_printf(s, "\tended=%d\tcallbacks=%u\tremoving=%d", id->ended, id->busy,
		   READ_ONCE(id->dev->gone));
	if (id->state == CM_LISTEN)
		seq_printf(s, "\twaiting=%u\tcontext=%p", READ_ONCE(id->backlog.waiting_count),
			   id->pub.context);
	seq_printf(s, "\thandler=%s\n", hawser_query_handler(s->private, cm_shown_handler(id)));
}

static void cm_show_if_wanted(struct seq_file *s, struct cm_id *id)
{
	const struct hawser_query *query = s->private;

	if (!(query->alone && id->has_ends && !id->ended) &&
	    hawser_query_state(query, cm_state_name(id->state)))
		cm_show_connection(s, id);
}

static noinline_for_stack void cm_show_wait(struct seq_file *s, struct cm_id *id)
{
	struct hawser_record rec = {};

	cm_record_wait(&rec, id);
	cm_record_subject(&rec, id);
	seq_printf(s, "%s\n", rec.text);
}

static void cm_show_if_overdue(struct seq_file *s, struct cm_id *id)
{
	if (cm_is_overdue(id))
		cm_show_wait(s, id);
}

/**
 * struct cm_reader - an open file of ids
 * @query: the ids that it wants
 * @show: writes the line of one, under its lock
 */
struct cm_reader {
	struct hawser_query query;
	void (*show)(struct seq_file *s, struct cm_id *id);
};

/*
 * The first id at or after @pos, with a reference. A position is the index of a device and
 * that of an id, so it stays good while ids and devices come and go between reads.
 */
static struct cm_id *cm_id_at(loff_t *pos)
{
	struct cm_device *dev, *first;
	unsigned long index;
	struct cm_id *id;

	lockdep_assert_held(&cm_devices_lock);

	for (;; *pos = (loff_t)(first->ib->index + 1) << 32) {
		first = NULL;
		list_for_each_entry(dev, &cm_devices, item)
			if (dev->ib->index >= upper_32_bits(*pos) &&
			    (!first || dev->ib->index < first->ib->index))
				first = dev;
		if (!first)
			return NULL;

		index = first->ib->index == upper_32_bits(*pos) ? lower_32_bits(*pos) : 0;
		id = cm_id_next(first, &index);
		if (id) {
			*pos = (loff_t)first->ib->index << 32 | (index - 1);
			return id;
		}
	}
}

static void *cm_ids_start(struct seq_file *s, loff_t *pos)
{
	down_read(&cm_devices_lock);
	return cm_id_at(pos);
}

static void *cm_ids_next(struct seq_file *s, void *id, loff_t *pos)
{
	cm_id_unref(id);
	cond_resched();
	++*pos;
	return cm_id_at(pos);
}

static void cm_ids_stop(struct seq_file *s, void *id)
{
	if (id)
		cm_id_unref(id);
	up_read(&cm_devices_lock);
}

static int cm_ids_show(struct seq_file *s, void *item)
{
	struct cm_reader *reader = s->private;
	struct cm_id *id = item;

	spin_lock_irq(&id->lock);
	reader->show(s, id);
	spin_unlock_irq(&id->lock);
	return 0;
}

static const struct seq_operations cm_ids_ops = {
	.start = cm_ids_start,
	.next = cm_ids_next,
	.stop = cm_ids_stop,
	.show = cm_ids_show,
};

static int cm_ids_open(struct inode *inode, struct file *file)
{
	struct cm_reader *reader = __seq_open_private(file, &cm_ids_ops, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->show = inode->i_private;
	return 0;
}

static const struct file_operations cm_ids_fops = {
	.owner = THIS_MODULE,
	.open = cm_ids_open,
	.read = seq_read,
	.write = hawser_query_write,
	.llseek = seq_lseek,
	.release = seq_release_private,
};

static int cm_states_show(struct seq_file *s, void *unused)
{
	int state;

	for (state = 0; state < CM_STATES; state++)
		seq_printf(s, "%s %ld\n", cm_state_name(state),
			   hawser_percpu_sum(cm_ids_in_state[state]));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(cm_states);

DEFINE_SHOW_ATTRIBUTE(cm_failures);
DEFINE_SHOW_ATTRIBUTE(cm_causes);

void cm_debugfs_init(void)
{
	struct dentry *dir;

	hawser_root = debugfs_create_dir("hawser", NULL);
	dir = hawser_debugfs_dir(KBUILD_MODNAME, cm_objects);
	hawser_debugfs_counters(dir, cm_drops);
	debugfs_create_file("ids", 0400, dir, cm_show_id, &cm_ids_fops);
	debugfs_create_file("connections", 0600, dir, cm_show_if_wanted, &cm_ids_fops);
	debugfs_create_file("waits", 0400, dir, cm_show_if_overdue, &cm_ids_fops);
	debugfs_create_file("states", 0400, dir, NULL, &cm_states_fops);
	debugfs_create_file("causes", 0400, dir, NULL, &cm_causes_fops);
	debugfs_create_file("failures", 0400, dir, NULL, &cm_failures_fops);
	cm_impair_files_create(dir);
}

void cm_debugfs_exit(void)
{
	debugfs_remove_recursive(hawser_root);
}
