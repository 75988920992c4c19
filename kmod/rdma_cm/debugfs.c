// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* /sys/kernel/debug/hawser/rdma_cm/ */
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "cma.h"

/* How long a paused reader can keep a destroyed id, and with it a network namespace. */
#define CMA_READER_SWEEP HZ

static struct dentry *cma_debugfs;

static void cma_show_addr(struct seq_file *s, const char *label, const union cma_addr *addr)
{
	if (addr->sa.sa_family == AF_IB)
		seq_printf(s, " %s=[%pI6c]:%u", label, &addr->ib.sib_addr, cma_addr_port(addr));
	else if (addr->sa.sa_family)
		seq_printf(s, " %s=%pISpc", label, &addr->sa);
}

/* Takes none of the id's locks, so that it works while their holder is stuck. */
static void cma_show_id(struct seq_file *s, struct cma_id *id)
{
	struct cma_device *dev = READ_ONCE(id->dev);

	seq_printf(s, "%s %s", dev ? dev_name(&dev->ib->dev) : "*",
		   cma_state_name(READ_ONCE(id->state)));
	cma_show_addr(s, "src", cma_src(id));
	cma_show_addr(s, "dst", cma_dst(id));
	seq_printf(s, " handler=%s%s%s\n", hawser_query_handler(s->private, id->pub.event_handler),
		   id->wildcard.owner ? " proxy" : "",
		   mutex_is_locked(&id->handler_lock) ? " in_handler" : "");
}

/**
 * struct cma_reader - an open file of ids
 * @query: the ids that it wants; under seq_file.lock
 * @show: writes the line of one, under RCU
 * @sweep: puts those of @ids that have been destroyed, for as long as there are any @ids
 * @lock: guards the members below. Unlike seq_file.lock, it is not held across a user copy.
 * @ids: those that there were at the first read, until the last; counted, or NULL once
 *	swept. So no list is locked while they are put in words, nor is any id shown twice.
 * @count: how many there are
 * @room: how many fit
 */
struct cma_reader {
	struct hawser_query query;
	void (*show)(struct seq_file *s, struct cma_id *id);
	struct delayed_work sweep;
	struct mutex lock; /* see above */
	struct cma_id **ids;
	size_t count;
	size_t room;
};

static void cma_reader_add(struct cma_id *id, void *arg)
{
	struct cma_reader *reader = arg;

	if (reader->count == reader->room)
		return;
	cma_id_get(id);
	reader->ids[reader->count++] = id;
}

static void cma_reader_add_list(struct cma_reader *reader, struct list_head *ids)
{
	struct cma_id *id;

	list_for_each_entry(id, ids, dev_item)
		cma_reader_add(id, reader);
}

static void cma_reader_empty(struct cma_reader *reader)
{
	while (reader->count) {
		if (reader->ids[--reader->count])
			cma_id_put(reader->ids[reader->count]);
		cond_resched();
	}
	kvfree(reader->ids);
	reader->ids = NULL;
}

static bool cma_id_is_gone(struct cma_id *id)
{
	return !READ_ONCE(id->dev) && READ_ONCE(id->state) == CMA_DESTROYING;
}

static void cma_reader_sweep(struct work_struct *work)
{
	struct cma_reader *reader = container_of(work, struct cma_reader, sweep.work);
	size_t i;

	mutex_lock(&reader->lock);
	for (i = 0; i < reader->count; i++) {
		if (reader->ids[i] && cma_id_is_gone(reader->ids[i])) {
			cma_id_put(reader->ids[i]);
			reader->ids[i] = NULL;
		}
		cond_resched();
	}
	if (reader->count)
		schedule_delayed_work(&reader->sweep, CMA_READER_SWEEP);
	mutex_unlock(&reader->lock);
}

/* The ids can outgrow the room while it is being allocated, and then this starts again. */
static int cma_reader_fill(struct cma_reader *reader)
{
	struct cma_device *dev;

	do {
		cma_reader_empty(reader);
		reader->room = 2 * atomic_long_read(&cma_objects[CMA_OBJ_ID].value) + 1;
		reader->ids = kvmalloc_array(reader->room, sizeof(*reader->ids), GFP_KERNEL);
		if (!reader->ids)
			return -ENOMEM;

		if (reader->show == cma_show_wait)
			cma_port_visit_unattached(cma_reader_add, reader);
		mutex_lock(&cma_topology);
		cma_visit_wildcards(cma_reader_add, reader);
		list_for_each_entry(dev, &cma_devices, item) {
			spin_lock(&dev->lock);
			cma_reader_add_list(reader, &dev->notified);
			cma_reader_add_list(reader, &dev->kernel_ids);
			cma_reader_add_list(reader, &dev->user_ids);
			spin_unlock(&dev->lock);
		}
		mutex_unlock(&cma_topology);
	} while (reader->count == reader->room);
	schedule_delayed_work(&reader->sweep, CMA_READER_SWEEP);
	return 0;
}

static void *cma_ids_start(struct seq_file *s, loff_t *pos)
{
	struct cma_reader *reader = s->private;

	mutex_lock(&reader->lock);
	if (!*pos && cma_reader_fill(reader))
		return ERR_PTR(-ENOMEM);
	if (*pos < reader->count)
		return &reader->ids[*pos];
	cma_reader_empty(reader);
	return NULL;
}

static void *cma_ids_next(struct seq_file *s, void *item, loff_t *pos)
{
	struct cma_reader *reader = s->private;

	cond_resched();
	return ++*pos < reader->count ? &reader->ids[*pos] : NULL;
}

static void cma_ids_stop(struct seq_file *s, void *item)
{
	struct cma_reader *reader = s->private;

	mutex_unlock(&reader->lock);
}

static int cma_ids_show(struct seq_file *s, void *item)
{
	struct cma_reader *reader = s->private;
	struct cma_id *id = *(struct cma_id **)item;

	/* Skip an id that has been destroyed since the first read. */
	rcu_read_lock();
	if (id && !cma_id_is_gone(id))
		reader->show(s, id);
	rcu_read_unlock();
	return 0;
}

static const struct seq_operations cma_ids_ops = {
	.start = cma_ids_start,
	.next = cma_ids_next,
	.stop = cma_ids_stop,
	.show = cma_ids_show,
};

static int cma_ids_open(struct inode *inode, struct file *file)
{
	struct cma_reader *reader = __seq_open_private(file, &cma_ids_ops, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->show = inode->i_private;
	INIT_DELAYED_WORK(&reader->sweep, cma_reader_sweep);
	mutex_init(&reader->lock);
	return 0;
}

static int cma_ids_release(struct inode *inode, struct file *file)
{
	struct seq_file *s = file->private_data;
	struct cma_reader *reader = s->private;

	cancel_delayed_work_sync(&reader->sweep);
	cma_reader_empty(reader);
	mutex_destroy(&reader->lock);
	return seq_release_private(inode, file);
}

static const struct file_operations cma_ids_fops = {
	.owner = THIS_MODULE,
	.open = cma_ids_open,
	.read = seq_read,
	.write = hawser_query_write,
	.llseek = seq_lseek,
	.release = cma_ids_release,
};

static int cma_states_show(struct seq_file *s, void *unused)
{
	int state;

	for (state = 0; state < CMA_STATES; state++)
		seq_printf(s, "%s %ld\n", cma_state_name(state),
			   hawser_percpu_sum(cma_ids_in_state[state]));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(cma_states);

DEFINE_SHOW_ATTRIBUTE(cma_connect_times);

void cma_debugfs_init(void)
{
	cma_debugfs = hawser_debugfs_dir(KBUILD_MODNAME, cma_objects);
	debugfs_create_file("ids", 0400, cma_debugfs, cma_show_id, &cma_ids_fops);
	debugfs_create_file("connections", 0600, cma_debugfs, cma_show_connection, &cma_ids_fops);
	debugfs_create_file("waits", 0400, cma_debugfs, cma_show_wait, &cma_ids_fops);
	debugfs_create_file("states", 0400, cma_debugfs, NULL, &cma_states_fops);
	debugfs_create_file("connect_times", 0400, cma_debugfs, NULL, &cma_connect_times_fops);
}

void cma_debugfs_exit(void)
{
	debugfs_remove_recursive(cma_debugfs);
}
