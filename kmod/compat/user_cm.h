/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The later parts of rdma_ucm's ABI, for kernels whose headers lack them. */
#ifndef HAWSER_USER_CM_H
#define HAWSER_USER_CM_H

#include <rdma/rdma_cm.h>
#include <rdma/rdma_user_cm.h>

#ifndef HAVE_SERVICE_RECORDS
#define RDMA_USER_CM_CMD_RESOLVE_IB_SERVICE 23
#define RDMA_USER_CM_QUERY_IB_SERVICE 3
#endif

#ifndef HAVE_WRITE_CM_EVENT
#define RDMA_USER_CM_CMD_WRITE_CM_EVENT 24
#define RDMA_CM_EVENT_USER 18
#define RDMA_CM_EVENT_INTERNAL 19

struct rdma_ucm_write_cm_event {
	u32 id;
	u32 reserved;
	u32 event;
	u32 status;
	union {
		u64 arg;
		u8 unused[304];
	} param;
};
#endif

static_assert(sizeof(struct rdma_ucm_write_cm_event) == 320);

#endif
