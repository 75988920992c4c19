// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RDMA connection manager: loading and unloading. */
#include <linux/slab.h>
#include <hawser/guard.h>

#include "cma.h"

static int __init cma_init(void)
{
	int ret = -ENOMEM;

	cma_id_cache = fallible_alloc(KMEM_CACHE(cma_id, 0));
	if (!cma_id_cache)
		return ret;
	/* Unbound, since a caller that polls for its event may never give up its CPU. */
	cma_wq = fallible_alloc(alloc_workqueue("rdma_cm", COMPAT_WQ_HANDLERS | WQ_UNBOUND,
						WQ_MAX_ACTIVE));
	if (!cma_wq)
		goto no_wq;
	ib_sa_register_client(&cma_sa_client);
	cma_cache_init();

	ret = cma_ports_init();
	if (ret)
		goto no_ports;
	ret = cma_netevents_init();
	if (ret)
		goto no_netevents;
	ret = fallible_int(ib_register_client(&cma_client));
	if (ret)
		goto no_client;
	ret = fallible_int(cma_configfs_init());
	if (ret)
		goto no_configfs;

	cma_debugfs_init();
	return 0;

no_configfs:
	ib_unregister_client(&cma_client);
no_client:
	cma_netevents_exit();
no_netevents:
	cma_ports_exit();
no_ports:
	ib_sa_unregister_client(&cma_sa_client);
	destroy_workqueue(cma_wq);
no_wq:
	kmem_cache_destroy(cma_id_cache);
	return ret;
}
module_init(cma_init);

static void __exit cma_exit(void)
{
	cma_debugfs_exit();
	cma_configfs_exit();
	ib_unregister_client(&cma_client);
	cma_netevents_exit();
	/* Cancelled queries still answer, and that queues work. */
	ib_sa_unregister_client(&cma_sa_client);
	/*
	 * A worker can still be in our code after its id has gone: that of ib_cm or
	 * iw_cm when a handler destroys its own id, and ib_core's when it has completed
	 * a lookup. It does not sleep again, but may queue work.
	 */
	synchronize_rcu_tasks();
	destroy_workqueue(cma_wq);
	cma_ports_exit();
	kmem_cache_destroy(cma_id_cache);
}
module_exit(cma_exit);

MODULE_DESCRIPTION("Hawser RDMA connection manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
MODULE_IMPORT_NS(HAWSER_INTERNAL);
MODULE_NEEDS_HAWSER();
