/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Everything that differs between the supported kernels. */
#ifndef HAWSER_COMPAT_H
#define HAWSER_COMPAT_H

#include <linux/version.h>

#define COMPAT_SERIES(major, minor) (LINUX_VERSION_CODE >> 8 == ((major) << 8 | (minor)))

#if !COMPAT_SERIES(6, 1) && !COMPAT_SERIES(6, 12)
#error "Unsupported kernel: Hawser builds against Linux 6.1 and 6.12 only"
#endif

#include <linux/random.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#if COMPAT_SERIES(6, 1)

#define COMPAT_ROCE_PACKET_LIFETIME 18
#define COMPAT_SYSCTL_END {}
#define COMPAT_IWARP_GID_HAS_NETDEV false /* but the GID is the MAC address */
#define compat_sa_path_count int
#define compat_devnode_device struct device

static inline int compat_flush_access(const struct ib_device *device)
{
	return 0;
}

/* Memory that is allocated already cannot be charged to a cgroup. */
static inline bool compat_charge(void *object, gfp_t gfp)
{
	return true;
}

#else

#define COMPAT_ROCE_PACKET_LIFETIME 16
#define COMPAT_SYSCTL_END
#define COMPAT_IWARP_GID_HAS_NETDEV true
#define compat_sa_path_count unsigned int
#define compat_devnode_device const struct device
#define compat_charge kmem_cache_charge

/* The access flags that let a peer use the FLUSH operation, if it exists. */
static inline int compat_flush_access(const struct ib_device *device)
{
	if (device->attrs.device_cap_flags &
	    (IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_FLUSH_PERSISTENT))
		return IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT;
	return 0;
}

#endif

/* Early releases of 6.1 have no way to exempt a variable from being cleared. */
#ifndef __uninitialized
#define __uninitialized
#endif

/*
 * Flags for a workqueue that runs consumers' handlers. Storage reconnects
 * while memory is short, so it needs a rescuer. But Linux's ib_cm has none,
 * and handlers written for it may flush any queue; __WQ_LEGACY keeps that from
 * raising the workqueue code's dependency warning.
 */
#define COMPAT_WQ_HANDLERS (WQ_MEM_RECLAIM | __WQ_LEGACY)

#endif
