// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Holds a bare reference on a device while it is loaded, as a module that leaks one would. */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static char *pin_name = "";
module_param_named(device, pin_name, charp, 0444);
MODULE_PARM_DESC(device, "The name of the device");

static struct ib_device *pin_device;

static int pin_add(struct ib_device *device)
{
	if (!strcmp(dev_name(&device->dev), pin_name) && ib_device_try_get(device))
		pin_device = device;
	return -EOPNOTSUPP;
}

/* Being a client for a moment is the one way to find a device by name on every kernel. */
static int __init pin_init(void)
{
	static struct ib_client client = {
		.name = KBUILD_MODNAME,
		.add = pin_add,
		.no_kverbs_req = true,
	};
	int ret = ib_register_client(&client);

	if (ret)
		return ret;
	ib_unregister_client(&client);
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
