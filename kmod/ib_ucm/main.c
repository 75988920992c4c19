// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The user interface of the InfiniBand CM: loading, device numbers and settings. */
#include <linux/idr.h>
#include <linux/moduleparam.h>
#include <hawser/guard.h>

#include "iucm.h"

/* The first nodes have the numbers that Linux had for them; the rest, any major. */
#define IUCM_FIXED_BASE MKDEV(231, 224)
#define IUCM_FIXED 32
#define IUCM_DYNAMIC 992

unsigned int iucm_max_backlog = 1024;

static int iucm_set_backlog(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, INT_MAX);
}

static const struct kernel_param_ops iucm_backlog_ops = {
	.set = iucm_set_backlog,
	.get = param_get_uint,
};

module_param_cb(max_backlog, &iucm_backlog_ops, &iucm_max_backlog, 0644);
MODULE_PARM_DESC(max_backlog, "Unread requests that a new listener may have (default 1024)");

struct hawser_stat iucm_objects[] = {
	[UCM_OBJ_FILE]		= { "file" },
	[UCM_OBJ_CONTEXT]	= { "context" },
	[UCM_OBJ_EVENT]		= { "event" },
	[IUCM_OBJ_DEVICE]	= { "device" },
	{}
};

static DEFINE_IDA(iucm_numbers);
static dev_t iucm_dynamic_base;
static struct dentry *iucm_debugfs;

/* Returns the lowest free N for a ucmN, or a negative errno. */
int iucm_number_take(dev_t *devt)
{
	int number = ida_alloc_max(&iucm_numbers, IUCM_FIXED + IUCM_DYNAMIC - 1, GFP_KERNEL);

	*devt = number < IUCM_FIXED ? IUCM_FIXED_BASE + number :
				      iucm_dynamic_base + number - IUCM_FIXED;
	return number;
}

void iucm_number_release(unsigned int number)
{
	ida_free(&iucm_numbers, number);
}

/* With no mode given, the node is for root alone. */
static char *iucm_devnode(compat_devnode_device *node, umode_t *mode)
{
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(node));
}

static CLASS_ATTR_STRING(abi_version, 0444, __stringify(IB_USER_CM_ABI_VERSION));

static struct attribute *iucm_class_attrs[] = { &class_attr_abi_version.attr.attr, NULL };
ATTRIBUTE_GROUPS(iucm_class);

struct class iucm_class = {
	.name = "infiniband_cm",
	.class_groups = iucm_class_groups,
	.devnode = iucm_devnode,
};

static int __init iucm_init(void)
{
	int ret;

	ret = fallible_int(register_chrdev_region(IUCM_FIXED_BASE, IUCM_FIXED, iucm_class.name));
	if (ret)
		return ret;
	ret = fallible_int(alloc_chrdev_region(&iucm_dynamic_base, 0, IUCM_DYNAMIC,
					       iucm_class.name));
	if (ret)
		goto no_dynamic;
	ret = fallible_int(class_register(&iucm_class));
	if (ret)
		goto no_class;
	ret = fallible_int(ib_register_client(&iucm_client));
	if (ret)
		goto no_client;

	iucm_debugfs = ucm_debugfs_create(KBUILD_MODNAME);
	return 0;

no_client:
	class_unregister(&iucm_class);
no_class:
	unregister_chrdev_region(iucm_dynamic_base, IUCM_DYNAMIC);
no_dynamic:
	unregister_chrdev_region(IUCM_FIXED_BASE, IUCM_FIXED);
	return ret;
}
module_init(iucm_init);

static void __exit iucm_exit(void)
{
	debugfs_remove_recursive(iucm_debugfs);
	ib_unregister_client(&iucm_client);
	class_unregister(&iucm_class);
	unregister_chrdev_region(iucm_dynamic_base, IUCM_DYNAMIC);
	unregister_chrdev_region(IUCM_FIXED_BASE, IUCM_FIXED);
	xa_destroy(&ucm_handles);
	/* ib_core's worker may still be returning from iucm_lookup_done(). */
	synchronize_rcu_tasks();
}
module_exit(iucm_exit);

MODULE_DESCRIPTION("Hawser InfiniBand communication manager, user interface");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
MODULE_IMPORT_NS(HAWSER_INTERNAL);
MODULE_NEEDS_HAWSER();
