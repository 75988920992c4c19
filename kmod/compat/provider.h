/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What differs between the supported kernels for a driver of an RDMA device. */
#ifndef HAWSER_PROVIDER_H
#define HAWSER_PROVIDER_H

#include "compat.h"

/* The last argument of ib_device_ops.create_cq(). */
#if COMPAT_SERIES(6, 1)
#define compat_cq_user_data ib_udata
#else
#define compat_cq_user_data uverbs_attr_bundle
#endif

#endif
