// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Holds a bare reference on a device while it is loaded, as a module that leaks one would. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static char *pin_name = "";
module_param_named(device, pin_name, charp, 0444);
MODULE_PARM_DESC(device, "The name of the device");

static struct ib_device *pin_device;

static int __init pin_init(void)
{
	pin_device = ib_device_get_by_name(pin_name, RDMA_DRIVER_UNKNOWN);
	return pin_device ? 0 : -ENODEV;
}
module_init(pin_init);

static void __exit pin_exit(void)
{
	ib_device_put(pin_device);
}
module_exit(pin_exit);

MODULE_DESCRIPTION("Holds up the removal of an RDMA device, for Hawser's tests");
MODULE_LICENSE("Dual BSD/GPL");
