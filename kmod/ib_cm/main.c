// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The InfiniBand communication manager: loading and unloading. */
#include <hawser/guard.h>

#include "module.h"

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
	cm_workqueues_destroy();
	rcu_barrier();
	kmem_cache_destroy(cm_id_cache);
	cm_debugfs_exit();
	cm_guard_exit();
	cm_dreq_exit();
	cm_response_av_exit();
}

static int __init cm_init(void)
{
	int ret = cm_check_ib_core() ?: cm_response_av_init();

	if (ret)
		return ret;
	ret = cm_dreq_init();
	if (ret) {
		cm_response_av_exit();
		return ret;
	}

	cm_backlog_init();
	cm_guard_init();
	cm_sysfs_init();
	cm_id_cache = fallible_alloc(KMEM_CACHE(cm_id, 0));
	ret = -ENOMEM;
	if (cm_id_cache)
		ret = cm_workqueues_create() ?: cm_client_register();
	if (ret) {
		cm_cleanup();
		return ret;
	}

	/* Last, since an open file could outlast a failure. */
	cm_debugfs_init();
	return 0;
}
module_init(cm_init);

static void __exit cm_exit(void)
{
	/* This stops every timer, so the queues only have to drain. */
	cm_client_unregister();
	cm_cleanup();
}
module_exit(cm_exit);

MODULE_DESCRIPTION("Hawser InfiniBand communication manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
