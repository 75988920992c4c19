// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The test consumer's character device. */

#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "consumer.h"

static atomic_t consumer_is_open;

static void consumer_set_finished(bool finished)
{
	spin_lock_irq(&consumer_lock);
	consumer_finished = finished;
	wake_up_all(&consumer_wait);
	spin_unlock_irq(&consumer_lock);
}

static void consumer_finish(void)
{
	/* First, because a device's removal may hold the lock and wait for a hold. */
	consumer_set_finished(true);

	mutex_lock(&consumer_device_lock);
	consumer_ids_end(NULL);
	mutex_unlock(&consumer_device_lock);
}

static int consumer_open(struct inode *inode, struct file *file)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (atomic_xchg(&consumer_is_open, 1))
		return -EBUSY;

	consumer_set_finished(false);
	return nonseekable_open(inode, file);
}

static int consumer_release(struct inode *inode, struct file *file)
{
	consumer_finish();

	mutex_lock(&consumer_device_lock);
	consumer_ids_free();
	mutex_unlock(&consumer_device_lock);
	consumer_log_free();

	atomic_set_release(&consumer_is_open, 0);
	return 0;
}

static int consumer_ioctl_call(struct consumer_exchange __user *user)
{
	struct consumer_reply reply = {};
	struct consumer_call call;
	int ret;

	if (copy_from_user(&call, &user->call, sizeof(call)))
		return -EFAULT;
	ret = consumer_call_check(&call, false);
	if (ret)
		return ret;

	reply.result = consumer_call_run(&call, &reply, NULL);
	reply.tick = consumer_tick();
	return copy_to_user(&user->reply, &reply, sizeof(reply)) ? -EFAULT : 0;
}

static int consumer_ioctl_rule(const struct consumer_rule __user *user)
{
	struct consumer_rule *rule;
	int ret;

	rule = memdup_user(user, sizeof(*rule));
	if (IS_ERR(rule))
		return PTR_ERR(rule);
	ret = consumer_rule_add(rule);
	kfree(rule);
	return ret;
}

static int consumer_ioctl_event(struct consumer_event __user *user)
{
	struct consumer_event event;
	int ret;

	if (get_user(event.index, &user->index))
		return -EFAULT;
	ret = consumer_log_read(&event);
	if (ret)
		return ret;
	return copy_to_user(user, &event, sizeof(event)) ? -EFAULT : 0;
}

static long consumer_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *user = (void __user *)arg;

	switch (cmd) {
	case CONSUMER_IOC_CALL:
		return consumer_ioctl_call(user);
	case CONSUMER_IOC_RULE:
		return consumer_ioctl_rule(user);
	case CONSUMER_IOC_EVENT:
		return consumer_ioctl_event(user);
	case CONSUMER_IOC_RELEASE:
		return consumer_log_release(arg);
	case CONSUMER_IOC_FINISH:
		consumer_finish();
		return 0;
	default:
		return -ENOTTY;
	}
}

static const struct file_operations consumer_fops = {
	.owner = THIS_MODULE,
	.open = consumer_open,
	.release = consumer_release,
	.unlocked_ioctl = consumer_ioctl,
};

static struct miscdevice consumer_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &consumer_fops,
	.mode = 0600,
};

static int __init consumer_init(void)
{
	int ret;

	ret = consumer_ib_init();
	if (ret)
		return ret;
	ret = misc_register(&consumer_misc);
	if (ret)
		consumer_ib_exit();
	return ret;
}

static void __exit consumer_exit(void)
{
	misc_deregister(&consumer_misc);
	consumer_ib_exit();
}

module_init(consumer_init);
module_exit(consumer_exit);

MODULE_DESCRIPTION("Remote control of ib_cm and rdma_cm, for Hawser's tests");
MODULE_LICENSE("Dual BSD/GPL");
