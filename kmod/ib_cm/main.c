// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The InfiniBand communication manager: loading and unloading. */
#include <hawser/guard.h>

#include "cm.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

/* Replies without an id that may wait for a neighbour at once. */
#define CM_REPLY_WORKERS 16

/*
 * Three queues, so that one kind of waiting cannot starve another: handlers may
 * sleep for as long as they like, replies wait for neighbours that any stranger
 * can name, and timers, pacing and address handles wait for a driver at most.
 */
struct workqueue_struct *cm_event_wq;
struct workqueue_struct *cm_reply_wq;
struct workqueue_struct *cm_timer_wq;

static bool cm_foreign_ib_core;
module_param_named(foreign_ib_core, cm_foreign_ib_core, bool, 0444);
MODULE_PARM_DESC(foreign_ib_core, "Load over an ib_core that was built apart from the kernel");

/*
 * Our structures are those of the kernel's headers, and another ib_core's, such as
 * MLNX_OFED's, are not. Without symbol CRCs nothing else would notice.
 */
static int cm_check_ib_core(void)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *kobj = modules ? kset_find_obj(modules, "ib_core") : NULL;
	const struct module *core;
	bool foreign;

	if (!kobj)
		return 0;
	core = container_of(kobj, struct module_kobject, kobj)->mod;
	foreign = core && test_bit(TAINT_OOT_MODULE, &core->taints);
	kobject_put(kobj);
	if (!foreign || cm_foreign_ib_core)
		return 0;

	pr_err("refusing an ib_core that is not the kernel's own; if it was built from this kernel's source, set foreign_ib_core=1\n");
	return -ENOEXEC;
}

static void cm_cleanup(void)
{
	if (cm_event_wq)
		destroy_workqueue(cm_event_wq);
	if (cm_reply_wq)
		destroy_workqueue(cm_reply_wq);
	if (cm_timer_wq)
		destroy_workqueue(cm_timer_wq);
	cm_debugfs_exit();
	cm_guard_exit();
	cm_dreq_exit();
	cm_wayback_exit();
}

static int __init cm_init(void)
{
	int ret = cm_check_ib_core() ?: cm_wayback_init();

	if (ret)
		return ret;
	ret = cm_dreq_init();
	if (ret) {
		cm_wayback_exit();
		return ret;
	}

	cm_guard_init();
	cm_sysfs_init();
	cm_debugfs_init();
	cm_event_wq = fallible_alloc(alloc_workqueue("ib_cm", COMPAT_WQ_HANDLERS, WQ_MAX_ACTIVE));
	cm_reply_wq = fallible_alloc(alloc_workqueue("ib_cm_reply", WQ_MEM_RECLAIM | WQ_PERCPU,
						     CM_REPLY_WORKERS));
	cm_timer_wq = fallible_alloc(alloc_workqueue("ib_cm_timer", WQ_MEM_RECLAIM | WQ_PERCPU, 0));
	ret = -ENOMEM;
	if (cm_event_wq && cm_reply_wq && cm_timer_wq)
		ret = fallible_int(ib_register_client(&cm_client));
	if (ret)
		cm_cleanup();
	return ret;
}
module_init(cm_init);

static void __exit cm_exit(void)
{
	/* This stops every timer, so the queues only have to drain. */
	ib_unregister_client(&cm_client);
	cm_cleanup();
}
module_exit(cm_exit);

MODULE_DESCRIPTION("Hawser InfiniBand communication manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
