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

/* An id can outlast its consumer's module, and %ps would then print an address. */
static ib_cm_handler cm_shown_handler(const struct cm_id *id)
{
	return kref_read(&id->users) ? id->pub.cm_handler : NULL;
}

static void cm_show_id(struct seq_file *s, struct cm_id *id)
{
	u64 history;

	spin_lock_irq(&id->lock);
	seq_printf(s, "%s %08x remote=%08x service=%016llx %s",
		   dev_name(&id->dev->ib->dev), be32_to_cpu(id->pub.local_id),
		   be32_to_cpu(id->pub.remote_id), be64_to_cpu(id->pub.service_id),
		   cm_state_name(id->state));
	for (history = id->history; history; history >>= BITS_PER_BYTE)
		seq_printf(s, "<%s", cm_state_name((u8)history - 1));
	seq_printf(s, " handler=%ps users=%u callbacks=%u%s%s%s\n",
		   cm_shown_handler(id), kref_read(&id->users), id->busy,
		   list_empty(&id->events) ? "" : " events",
		   id->resend.armed ? " timer" : "",
		   id->resend.pace == CM_PACE_QUEUED ? " paced" : "");
	spin_unlock_irq(&id->lock);
}

/* One line of the "connections" file. */
static void cm_show_connection(struct seq_file *s, struct cm_id *id)
{
	struct hawser_record rec = {};

	spin_lock_irq(&id->lock);
	cm_record_id(&rec, id);
	seq_printf(s, "%s\tage_ms=%llu\tpassive=%d\tqpn=%u\tpeer_qpn=%u\tusers=%u\tshares=%u",
		   rec.text, hawser_stamp_age_ms(id->created), id->passive, id->params.local_qpn,
		   id->params.remote_qpn, kref_read(&id->users), cm_listen_shares(id));
	seq_printf(s, "\tended=%d\tcallbacks=%u\tremoving=%d", id->ended, id->busy,
		   READ_ONCE(id->dev->gone));
	if (id->state == CM_LISTEN)
		seq_printf(s, "\twaiting=%u\tcontext=%p", READ_ONCE(id->backlog.waiting_count),
			   id->pub.context);
	seq_printf(s, "\thandler=%ps\n", cm_shown_handler(id));
	spin_unlock_irq(&id->lock);
}

static int cm_show_all(struct seq_file *s, void (*show)(struct seq_file *s, struct cm_id *id))
{
	struct cm_device *dev;
	unsigned long index;
	struct cm_id *id;

	down_read(&cm_devices_lock);
	list_for_each_entry(dev, &cm_devices, item) {
		for (index = 0; !seq_has_overflowed(s) && (id = cm_id_next(dev, &index));) {
			show(s, id);
			cm_id_unref(id);
			cond_resched();
		}
	}
	up_read(&cm_devices_lock);
	return 0;
}

static int cm_ids_show(struct seq_file *s, void *unused)
{
	return cm_show_all(s, cm_show_id);
}
DEFINE_SHOW_ATTRIBUTE(cm_ids);

static int cm_connections_show(struct seq_file *s, void *unused)
{
	return cm_show_all(s, cm_show_connection);
}
DEFINE_SHOW_ATTRIBUTE(cm_connections);

DEFINE_SHOW_ATTRIBUTE(cm_failures);

void cm_debugfs_init(void)
{
	struct dentry *dir;

	hawser_root = debugfs_create_dir("hawser", NULL);
	dir = hawser_debugfs_dir(KBUILD_MODNAME, cm_objects);
	hawser_debugfs_counters(dir, cm_drops);
	debugfs_create_file("ids", 0400, dir, NULL, &cm_ids_fops);
	debugfs_create_file("connections", 0400, dir, NULL, &cm_connections_fops);
	debugfs_create_file("failures", 0400, dir, NULL, &cm_failures_fops);
}

void cm_debugfs_exit(void)
{
	debugfs_remove_recursive(hawser_root);
}
