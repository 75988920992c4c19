/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What differs between kernels for a driver of an RDMA device. */
#ifndef HAWSER_PROVIDER_H
#define HAWSER_PROVIDER_H

#include "compat.h"

/* The last argument of ib_device_ops.create_cq(). */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define compat_cq_user_data uverbs_attr_bundle
#else
#define compat_cq_user_data ib_udata
#endif

/* The last arguments of ib_device_ops.reg_user_mr(). */
#ifdef HAVE_REG_MR_DMAH
#define COMPAT_REG_MR_REST struct ib_dmah *dmah, struct ib_udata *udata
#else
#define COMPAT_REG_MR_REST struct ib_udata *udata
#endif

#endif
