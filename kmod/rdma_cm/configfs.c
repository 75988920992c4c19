// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Per-port defaults, under /sys/kernel/config/rdma_cm/<device>/ports/<port>/.
 * The administrator makes a device's directory. It holds nothing but the name,
 * so it is no obstacle to removing the device.
 */
#include <linux/configfs.h>
#include <linux/slab.h>

#include "cma.h"

#if IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS)

struct cma_port_dir {
	struct config_group group;
	struct cma_device_dir *parent;
	u32 num;
};

/* Constant once made. Each directory in it holds a reference on @group. */
struct cma_device_dir {
	struct config_group group;
	struct config_group ports_group;
	char name[IB_DEVICE_NAME_MAX];
	struct cma_port_dir ports[];
};

static struct cma_device *cma_device_named(const char *name)
{
	struct cma_device *dev;

	lockdep_assert_held(&cma_topology);

	list_for_each_entry(dev, &cma_devices, item)
		if (!strcmp(dev_name(&dev->ib->dev), name))
			return dev;
	return NULL;
}

/* Read a port's defaults into @values, or if @set is given, have it change them. */
static int cma_port_access(struct config_item *item, struct cma_port_defaults *values,
			   int (*set)(struct cma_device *dev, u32 port,
				      const struct cma_port_defaults *values))
{
	struct cma_port_dir *dir = container_of(item, struct cma_port_dir, group.cg_item);
	struct cma_device *dev;
	int ret = 0;

	mutex_lock(&cma_topology);
	dev = cma_device_named(dir->parent->name);
	if (!dev)
		ret = -ENODEV;
	else if (!rdma_is_port_valid(dev->ib, dir->num))
		ret = -EINVAL;
	else if (set)
		ret = set(dev, dir->num, values);
	else
		*values = *cma_defaults(dev, dir->num);
	mutex_unlock(&cma_topology);
	return ret;
}

static int cma_set_mode(struct cma_device *dev, u32 port,
			const struct cma_port_defaults *values)
{
	enum ib_gid_type type = values->gid_type;

	/* One name, "IB/RoCE v1", stands for both. */
	if (type == IB_GID_TYPE_IB && rdma_protocol_roce_eth_encap(dev->ib, port))
		type = IB_GID_TYPE_ROCE;
	if (!(roce_gid_type_mask_support(dev->ib, port) & BIT(type)))
		return -EINVAL;
	WRITE_ONCE(cma_defaults(dev, port)->gid_type, type);
	return 0;
}

static int cma_set_tos(struct cma_device *dev, u32 port,
		       const struct cma_port_defaults *values)
{
	WRITE_ONCE(cma_defaults(dev, port)->tos, values->tos);
	return 0;
}

static ssize_t cma_default_roce_mode_show(struct config_item *item, char *page)
{
	struct cma_port_defaults values;

	return cma_port_access(item, &values, NULL) ?:
	       sysfs_emit(page, "%s\n", ib_cache_gid_type_str(values.gid_type));
}

static ssize_t cma_default_roce_mode_store(struct config_item *item, const char *page,
					   size_t count)
{
	int type = ib_cache_gid_parse_type_str(page);
	struct cma_port_defaults values = { .gid_type = type };

	if (type < 0)
		return -EINVAL;
	return cma_port_access(item, &values, cma_set_mode) ?: (ssize_t)count;
}

static ssize_t cma_default_roce_tos_show(struct config_item *item, char *page)
{
	struct cma_port_defaults values;

	return cma_port_access(item, &values, NULL) ?: sysfs_emit(page, "%u\n", values.tos);
}

static ssize_t cma_default_roce_tos_store(struct config_item *item, const char *page,
					  size_t count)
{
	struct cma_port_defaults values = {};

	return kstrtou8(page, 0, &values.tos) ?:
	       cma_port_access(item, &values, cma_set_tos) ?: (ssize_t)count;
}

CONFIGFS_ATTR(cma_, default_roce_mode);
CONFIGFS_ATTR(cma_, default_roce_tos);

static struct configfs_attribute *cma_port_attrs[] = {
	&cma_attr_default_roce_mode,
	&cma_attr_default_roce_tos,
	NULL
};

static void cma_port_dir_release(struct config_item *item)
{
	struct cma_port_dir *dir = container_of(item, struct cma_port_dir, group.cg_item);

	config_group_put(&dir->parent->group);
}

static void cma_ports_dir_release(struct config_item *item)
{
	config_group_put(&container_of(item, struct cma_device_dir, ports_group.cg_item)->group);
}

static void cma_device_dir_release(struct config_item *item)
{
	kfree(container_of(item, struct cma_device_dir, group.cg_item));
}

static struct configfs_item_operations cma_port_ops = { .release = cma_port_dir_release };
static struct configfs_item_operations cma_ports_ops = { .release = cma_ports_dir_release };
static struct configfs_item_operations cma_device_ops = { .release = cma_device_dir_release };

static const struct config_item_type cma_port_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &cma_port_ops,
	.ct_attrs = cma_port_attrs,
};

static const struct config_item_type cma_ports_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &cma_ports_ops,
};

static const struct config_item_type cma_device_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &cma_device_ops,
};

static void cma_add_dir(struct cma_device_dir *top, struct config_group *parent,
			struct config_group *dir, const char *name,
			const struct config_item_type *type)
{
	config_group_init_type_name(dir, name, type);
	configfs_add_default_group(dir, parent);
	config_group_get(&top->group);
}

static struct config_group *cma_device_dir_make(struct config_group *root, const char *name)
{
	struct cma_device_dir *dir;
	struct cma_device *dev;
	char digits[12];
	u32 count, i;

	mutex_lock(&cma_topology);
	dev = cma_device_named(name);
	count = dev ? dev->ib->phys_port_cnt : 0;
	mutex_unlock(&cma_topology);
	if (!dev)
		return ERR_PTR(-ENODEV);

	dir = fallible_alloc(kzalloc(struct_size(dir, ports, count), GFP_KERNEL));
	if (!dir)
		return ERR_PTR(-ENOMEM);

	strscpy(dir->name, name, sizeof(dir->name));
	config_group_init_type_name(&dir->group, name, &cma_device_type);
	cma_add_dir(dir, &dir->group, &dir->ports_group, "ports", &cma_ports_type);
	for (i = 0; i < count; i++) {
		dir->ports[i].parent = dir;
		dir->ports[i].num = i + 1;
		snprintf(digits, sizeof(digits), "%u", i + 1);
		cma_add_dir(dir, &dir->ports_group, &dir->ports[i].group, digits, &cma_port_type);
	}
	return &dir->group;
}

static void cma_device_dir_drop(struct config_group *root, struct config_item *item)
{
	struct cma_device_dir *dir = container_of(item, struct cma_device_dir, group.cg_item);

	configfs_remove_default_groups(&dir->ports_group);
	configfs_remove_default_groups(&dir->group);
	config_item_put(item);
}

static struct configfs_group_operations cma_root_ops = {
	.make_group = cma_device_dir_make,
	.drop_item = cma_device_dir_drop,
};

static const struct config_item_type cma_root_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &cma_root_ops,
};

static struct configfs_subsystem cma_subsystem;

int cma_configfs_init(void)
{
	config_group_init_type_name(&cma_subsystem.su_group, "rdma_cm", &cma_root_type);
	mutex_init(&cma_subsystem.su_mutex);
	return configfs_register_subsystem(&cma_subsystem);
}

void cma_configfs_exit(void)
{
	configfs_unregister_subsystem(&cma_subsystem);
}

#else

int cma_configfs_init(void)
{
	return 0;
}

void cma_configfs_exit(void)
{
}

#endif
