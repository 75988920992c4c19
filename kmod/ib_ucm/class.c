// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The class infiniband_cm, and the device numbers of its nodes. */
#include <linux/idr.h>

#include "iucm.h"

/* The first nodes have the numbers that Linux had for them; the rest, any major. */
#define IUCM_FIXED_BASE MKDEV(231, 224)
#define IUCM_FIXED 32
#define IUCM_DYNAMIC 992

static DEFINE_IDA(iucm_numbers);
static dev_t iucm_dynamic_base;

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

int __init iucm_class_init(void)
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
	return 0;

no_class:
	unregister_chrdev_region(iucm_dynamic_base, IUCM_DYNAMIC);
no_dynamic:
	unregister_chrdev_region(IUCM_FIXED_BASE, IUCM_FIXED);
	return ret;
}

void iucm_class_exit(void)
{
	class_unregister(&iucm_class);
	unregister_chrdev_region(iucm_dynamic_base, IUCM_DYNAMIC);
	unregister_chrdev_region(IUCM_FIXED_BASE, IUCM_FIXED);
}
