// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The user interface of the InfiniBand CM: loading and unloading. */
#include <hawser/guard.h>

#include "iucm.h"

static struct dentry *iucm_debugfs;

static int __init iucm_init(void)
{
	int ret;

	ucm_abi = iucm_abi;
	ret = iucm_class_init();
	if (ret)
		return ret;
	ret = fallible_int(ib_register_client(&iucm_client));
	if (ret) {
		iucm_class_exit();
		return ret;
	}

	iucm_debugfs = ucm_debugfs_create(KBUILD_MODNAME);
	return 0;
}
module_init(iucm_init);

static void __exit iucm_exit(void)
{
	debugfs_remove_recursive(iucm_debugfs);
	ib_unregister_client(&iucm_client);
	iucm_class_exit();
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
