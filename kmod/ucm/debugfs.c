// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A module's directory in /sys/kernel/debug/hawser/. */
#include <linux/seq_file.h>

#include "ucm.h"

static int ucm_backlogs_show(struct seq_file *s, void *unused)
{
	unsigned long handle;
	struct ucm_ctx *ctx;
	u32 backlog;

	rcu_read_lock();
	xa_for_each_marked(&ucm_handles, handle, ctx, UCM_LISTENER) {
		backlog = READ_ONCE(ctx->backlog);
		if (backlog)
			seq_printf(s, "context=%p\tunread=%d\tbacklog=%u\n", ctx,
				   atomic_read(&ctx->unread_requests), backlog);
	}
	rcu_read_unlock();
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(ucm_backlogs);

/* Returns the directory, for debugfs_remove_recursive(). */
struct dentry *ucm_debugfs_create(const char *module)
{
	struct dentry *dir = hawser_debugfs_dir(module, ucm_abi.objects);

	hawser_debugfs_counters(dir, ucm_refusals);
	debugfs_create_file("backlogs", 0400, dir, NULL, &ucm_backlogs_fops);
	return dir;
}
