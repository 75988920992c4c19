/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Everything that differs between kernels. The HAVE_ macros come from probes.txt. */
#ifndef HAWSER_COMPAT_H
#define HAWSER_COMPAT_H

#include <linux/random.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

/* The namespace of the symbols in hawser/internal.h. */
#ifndef HAVE_BARE_NAMESPACE
#define HAWSER_INTERNAL "HAWSER_INTERNAL"
#endif

#ifdef HAVE_SIZED_SYSCTL
#define COMPAT_SYSCTL_END
#else
#define COMPAT_SYSCTL_END {}
#endif

#ifdef HAVE_UNSIGNED_PATH_COUNT
#define compat_sa_path_count unsigned int
#else
#define compat_sa_path_count int
#endif

#ifdef HAVE_CONST_DEVNODE
#define compat_devnode_device const struct device
#else
#define compat_devnode_device struct device
#endif

/* No header shows Linux's default. It changed in the release that brought FLUSH. */
#ifdef HAVE_FLUSH
#define COMPAT_ROCE_PACKET_LIFETIME 16
#else
#define COMPAT_ROCE_PACKET_LIFETIME 18
#endif

/* The access flags that let a peer use the FLUSH operation, if it exists. */
static inline int compat_flush_access(const struct ib_device *device)
{
#ifdef HAVE_FLUSH
	if (device->attrs.device_cap_flags &
	    (IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT))
		return IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT;
#endif
	return 0;
}

#ifdef HAVE_KMEM_CACHE_CHARGE
#define compat_charge kmem_cache_charge
#else
/* Memory that is allocated already cannot be charged to a cgroup. */
static inline bool compat_charge(void *object, gfp_t gfp)
{
	return true;
}
#endif

/* Early releases of 6.1 have no way to exempt a variable from being cleared. */
#ifndef __uninitialized
#define __uninitialized
#endif

/* Each queue has to say WQ_PERCPU or WQ_UNBOUND, or newer kernels warn. */
#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#ifndef HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

/*
 * Flags for a workqueue that runs consumers' handlers. Storage reconnects
 * while memory is short, so it needs a rescuer. But Linux's ib_cm has none,
 * and handlers written for it may flush any queue; __WQ_LEGACY keeps that from
 * raising the workqueue code's dependency warning.
 */
#define COMPAT_WQ_HANDLERS (WQ_MEM_RECLAIM | __WQ_LEGACY)

#endif
