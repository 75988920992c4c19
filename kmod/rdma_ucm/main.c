// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* /dev/infiniband/rdma_cm, and the ways in which librdmacm finds it. */
#include <linux/miscdevice.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <hawser/guard.h>
#include <rdma/rdma_netlink.h>

#include "compat/ib_core.h"
#include "ucma.h"

static struct ctl_table_header *ucma_sysctl;
static struct dentry *ucma_debugfs;

static struct ctl_table ucma_settings[] = {
	{
		.procname = "max_backlog",
		.proc_handler = proc_dointvec_minmax,
		.extra1 = SYSCTL_ZERO,
		.data = &ucma_max_backlog,
		.maxlen = sizeof(ucma_max_backlog),
		.mode = 0644,
	},
	COMPAT_SYSCTL_END
};

static int ucma_open(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = fallible_alloc(kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT));

	return file ? ucm_file_open(file, inode, filp) : -ENOMEM;
}

static int ucma_release(struct inode *inode, struct file *filp)
{
	ucm_file_release(filp->private_data);
	kfree(filp->private_data);
	return 0;
}

static const struct file_operations ucma_fops = {
	.owner = THIS_MODULE,
	.open = ucma_open,
	.write = ucm_write,
	.poll = ucm_poll,
	.release = ucma_release,
};

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, __stringify(RDMA_USER_CM_ABI_VERSION) "\n");
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *ucma_attrs[] = { &dev_attr_abi_version.attr, NULL };
ATTRIBUTE_GROUPS(ucma);

static struct miscdevice ucma_device = {
	.name = "rdma_cm",
	.nodename = "infiniband/rdma_cm",
	.minor = MISC_DYNAMIC_MINOR,
	.mode = 0666,
	.fops = &ucma_fops,
	.groups = ucma_groups,
};

static int ucma_describe_chardev(struct ib_client_nl_info *info)
{
	struct device *cdev = READ_ONCE(ucma_device.this_device);

	/* ib_core then waits for us to finish loading, and asks again. */
	if (IS_ERR_OR_NULL(cdev))
		return -ENOENT;

	info->cdev = cdev;
	info->abi = RDMA_USER_CM_ABI_VERSION;
	return 0;
}

static int ucma_device_add(struct ib_device *device)
{
	rdma_cm_admit_users(device);
	return 0;
}

/* Its removal comes before ib_uverbs starts to wait for applications, in any load order. */
static struct ib_client ucma_client = {
	.name = "rdma_cm",
	.add = ucma_device_add,
	.remove = ucma_device_remove,
	.get_global_nl_info = ucma_describe_chardev,
};

static int __init ucma_init(void)
{
	int ret = -ENOMEM;

	ucm_abi = ucma_abi;
	ucma_wq = fallible_alloc(alloc_workqueue("rdma_ucm", WQ_PERCPU, 0));
	if (!ucma_wq)
		return ret;
	ucma_sysctl = fallible_alloc(register_net_sysctl(&init_net, "net/rdma_ucm", ucma_settings));
	if (!ucma_sysctl)
		goto no_sysctl;

	/* The client first: it is what closes the ids of a device that goes. */
	ret = fallible_int(ib_register_client(&ucma_client));
	if (ret)
		goto no_client;
	ret = fallible_int(misc_register(&ucma_device));
	if (ret)
		goto no_device;

	ucma_debugfs = ucm_debugfs_create(KBUILD_MODNAME);
	return 0;

no_device:
	ib_unregister_client(&ucma_client);
no_client:
	unregister_net_sysctl_table(ucma_sysctl);
no_sysctl:
	destroy_workqueue(ucma_wq);
	return ret;
}
module_init(ucma_init);

static void __exit ucma_exit(void)
{
	debugfs_remove_recursive(ucma_debugfs);
	ib_unregister_client(&ucma_client);
	misc_deregister(&ucma_device);
	unregister_net_sysctl_table(ucma_sysctl);
	destroy_workqueue(ucma_wq);
	xa_destroy(&ucm_handles);
	xa_destroy(&ucma_group_handles);
}
module_exit(ucma_exit);

MODULE_DESCRIPTION("Hawser RDMA connection manager, user interface");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
MODULE_IMPORT_NS(HAWSER_INTERNAL);
MODULE_NEEDS_HAWSER();
MODULE_ALIAS_RDMA_CLIENT("rdma_cm");
