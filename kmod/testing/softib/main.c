// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "softib.h"

static struct dentry *sib_dir;

static int __init sib_init(void)
{
	int ret;

	sib_wq = alloc_workqueue(KBUILD_MODNAME, WQ_MEM_RECLAIM | WQ_HIGHPRI | WQ_PERCPU, 0);
	if (!sib_wq)
		return -ENOMEM;

	sib_parent = root_device_register(KBUILD_MODNAME);
	ret = PTR_ERR_OR_ZERO(sib_parent);
	if (ret)
		goto no_parent;
	ret = sib_roce_init();
	if (ret)
		goto no_roce;

	sib_dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("control", 0200, sib_dir, NULL, &sib_control_fops);
	debugfs_create_file("inject", 0200, sib_dir, NULL, &sib_inject_fops);
	sib_report_init(sib_dir);
	return 0;

no_roce:
	root_device_unregister(sib_parent);
no_parent:
	destroy_workqueue(sib_wq);
	return ret;
}

static void __exit sib_exit(void)
{
	debugfs_remove_recursive(sib_dir);
	sib_devices_remove();
	sib_roce_exit();
	sib_switch_exit();
	root_device_unregister(sib_parent);
	destroy_workqueue(sib_wq);
}

module_init(sib_init);
module_exit(sib_exit);

MODULE_DESCRIPTION("A software InfiniBand fabric and RoCE adapter, for Hawser's tests");
MODULE_LICENSE("Dual BSD/GPL");
