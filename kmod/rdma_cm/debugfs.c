// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* /sys/kernel/debug/hawser/rdma_cm/ */
#include <linux/seq_file.h>

#include "cma.h"

static struct dentry *cma_debugfs;

static void cma_show_addr(struct seq_file *s, const char *label, const union cma_addr *addr)
{
	if (addr->sa.sa_family == AF_IB)
		seq_printf(s, " %s=[%pI6c]:%u", label, &addr->ib.sib_addr, cma_addr_port(addr));
	else if (addr->sa.sa_family)
		seq_printf(s, " %s=%pISpc", label, &addr->sa);
}

/* Takes none of the id's locks, so that it works while their holder is stuck. */
static void cma_show_id(struct cma_id *id, void *arg)
{
	struct seq_file *s = arg;

	seq_printf(s, "%s %s", id->dev ? dev_name(&id->dev->ib->dev) : "*",
		   cma_state_name(READ_ONCE(id->state)));
	cma_show_addr(s, "src", cma_src(id));
	cma_show_addr(s, "dst", cma_dst(id));
	seq_printf(s, " handler=%ps%s%s\n", id->pub.event_handler,
		   id->wildcard.owner ? " proxy" : "",
		   mutex_is_locked(&id->handler_lock) ? " in_handler" : "");
}

static void cma_show_list(struct seq_file *s, struct list_head *ids,
			  void (*show)(struct cma_id *id, void *arg))
{
	struct cma_id *id;

	list_for_each_entry(id, ids, dev_item) {
		if (seq_has_overflowed(s))
			break;
		show(id, s);
	}
}

static int cma_show_all(struct seq_file *s, void (*show)(struct cma_id *id, void *arg))
{
	struct cma_device *dev;

	mutex_lock(&cma_topology);
	cma_visit_wildcards(show, s);
	list_for_each_entry(dev, &cma_devices, item) {
		spin_lock(&dev->lock);
		cma_show_list(s, &dev->notified, show);
		cma_show_list(s, &dev->kernel_ids, show);
		cma_show_list(s, &dev->user_ids, show);
		spin_unlock(&dev->lock);
	}
	mutex_unlock(&cma_topology);
	return 0;
}

static int cma_ids_show(struct seq_file *s, void *unused)
{
	return cma_show_all(s, cma_show_id);
}
DEFINE_SHOW_ATTRIBUTE(cma_ids);

static int cma_connections_show(struct seq_file *s, void *unused)
{
	return cma_show_all(s, cma_inspect_id);
}
DEFINE_SHOW_ATTRIBUTE(cma_connections);

void cma_debugfs_init(void)
{
	cma_debugfs = hawser_debugfs_dir(KBUILD_MODNAME, cma_objects);
	debugfs_create_file("ids", 0400, cma_debugfs, NULL, &cma_ids_fops);
	debugfs_create_file("connections", 0400, cma_debugfs, NULL, &cma_connections_fops);
}

void cma_debugfs_exit(void)
{
	debugfs_remove_recursive(cma_debugfs);
}
