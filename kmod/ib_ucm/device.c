// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A node for each device, the files that are open on it, and its removal. */
#include <linux/slab.h>

#include "iucm.h"

static int iucm_open(struct inode *inode, struct file *filp)
{
	struct iucm_device *dev = container_of(inode->i_cdev, struct iucm_device, cdev);
	struct iucm_file *file = fallible_alloc(kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT));
	int ret = -ENXIO;

	if (!file)
		return -ENOMEM;
	file->dev = dev;

	spin_lock(&dev->lock);
	if (!dev->gone)
		ret = rdma_dev_access_netns(dev->ib, current->nsproxy->net_ns) ? 0 : -EPERM;
	if (!ret) {
		ucm_file_open(&file->ucm, inode, filp);
		list_add(&file->item, &dev->files);
	}
	spin_unlock(&dev->lock);

	if (ret)
		kfree(file);
	return ret;
}

static int iucm_release(struct inode *inode, struct file *filp)
{
	struct iucm_file *file = to_iucm_file(filp->private_data);

	ucm_file_release(&file->ucm);
	spin_lock(&file->dev->lock);
	list_del(&file->item);
	spin_unlock(&file->dev->lock);
	kfree(file);
	return 0;
}

static const struct file_operations iucm_fops = {
	.owner = THIS_MODULE,
	.open = iucm_open,
	.write = ucm_write,
	.poll = ucm_poll,
	.release = iucm_release,
};

static ssize_t ibdev_show(struct device *node, struct device_attribute *attr, char *buf)
{
	struct iucm_device *dev = container_of(node, struct iucm_device, node);

	return sysfs_emit(buf, "%s\n", dev->ib->name);
}
static DEVICE_ATTR_RO(ibdev);

static struct attribute *iucm_attrs[] = { &dev_attr_ibdev.attr, NULL };
ATTRIBUTE_GROUPS(iucm);

static void iucm_device_free(struct device *node)
{
	kfree(container_of(node, struct iucm_device, node));
	ucm_object_add(IUCM_OBJ_DEVICE, -1);
}

static int iucm_device_add(struct ib_device *device)
{
	struct iucm_device *dev;
	bool usable = false;
	int number, ret;
	u32 port;

	rdma_for_each_port(device, port)
		usable = usable || rdma_cap_ib_cm(device, port);
	if (!usable)
		return -EOPNOTSUPP;

	dev = fallible_alloc(kzalloc(sizeof(*dev), GFP_KERNEL));
	if (!dev)
		return -ENOMEM;
	number = fallible_int(iucm_number_take(&dev->node.devt));
	if (number < 0) {
		kfree(dev);
		return number;
	}

	dev->number = number;
	dev->ib = device;
	init_waitqueue_head(&dev->lookups);
	spin_lock_init(&dev->lock);
	INIT_LIST_HEAD(&dev->contexts);
	INIT_LIST_HEAD(&dev->files);
	cdev_init(&dev->cdev, &iucm_fops);
	dev->cdev.owner = THIS_MODULE;
	device_initialize(&dev->node);
	dev->node.class = &iucm_class;
	dev->node.parent = device->dev.parent;
	dev->node.groups = iucm_groups;
	dev->node.release = iucm_device_free;
	ucm_object_add(IUCM_OBJ_DEVICE, 1);

	ib_set_client_data(device, &iucm_client, dev);
	ret = dev_set_name(&dev->node, "ucm%d", number) ?:
	      fallible_int(cdev_device_add(&dev->cdev, &dev->node));
	if (ret) {
		iucm_number_release(number);
		put_device(&dev->node);
	}
	return ret;
}

/* An attached context is in the table of handles, which holds a reference. */
static void iucm_close_all(struct iucm_device *dev)
{
	struct iucm_ctx *ctx;

	spin_lock(&dev->lock);
	while ((ctx = list_first_entry_or_null(&dev->contexts, struct iucm_ctx, item))) {
		kref_get(&ctx->ucm.kref);
		spin_unlock(&dev->lock);

		mutex_lock(&ctx->ucm.mutex);
		WRITE_ONCE(ctx->ucm.removed, true);
		iucm_ctx_close(&ctx->ucm);
		ucm_ctx_unlock(&ctx->ucm);
		cond_resched();

		spin_lock(&dev->lock);
	}
	spin_unlock(&dev->lock);
}

/*
 * This waits for running commands and callbacks, and never for an application.
 * We load after ib_uverbs, so they are told before that starts to wait for them.
 */
static void iucm_device_remove(struct ib_device *device, void *data)
{
	struct iucm_device *dev = data;
	struct iucm_file *file;

	cdev_device_del(&dev->cdev, &dev->node);
	iucm_number_release(dev->number);

	spin_lock(&dev->lock);
	WRITE_ONCE(dev->gone, true);
	spin_unlock(&dev->lock);
	wake_up_all(&dev->lookups);

	iucm_close_all(dev);

	spin_lock(&dev->lock);
	list_for_each_entry(file, &dev->files, item)
		ucm_file_hang_up(&file->ucm);
	spin_unlock(&dev->lock);
	put_device(&dev->node);
}

struct ib_client iucm_client = {
	.name = "ucm",
	.add = iucm_device_add,
	.remove = iucm_device_remove,
};
