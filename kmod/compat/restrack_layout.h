/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Where ib_core expects to find parts of an rdma_cm id.
 *
 * For "rdma resource show cm_id", ib_core steps back from a resource tracking
 * entry into the private structure of Linux's own rdma_cm, and reads four of
 * its members. No header gives their offsets and no CRC covers them. Locks lie
 * in between, so the offsets move with the kernel's debug options.
 *
 * btf.sh reads them from ib_core's BTF. Without that, a stand-in with members
 * of the same sizes yields them for any configuration. Either way,
 * rdma_cm/core/restrack.c puts the result to the test before it hands ib_core a real id.
 */
#ifndef HAWSER_RESTRACK_LAYOUT_H
#define HAWSER_RESTRACK_LAYOUT_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <rdma/rdma_cm.h>
#include <rdma/restrack.h>

#ifdef BTF_ID_RES
struct restrack_layout {
	struct rdma_cm_id id;
	u8 skip0[BTF_ID_STATE - sizeof(struct rdma_cm_id)];
	u32 state;
	u8 skip1[BTF_ID_QP_NUM - BTF_ID_STATE - sizeof(u32)];
	u32 qp_num;
	u8 skip2[BTF_ID_RES - BTF_ID_QP_NUM - sizeof(u32)];
	struct rdma_restrack_entry res;
};
#else
struct restrack_layout {
	struct rdma_cm_id id;
	void *skip0[12];
	u32 skip1;
	u32 state;
#ifdef HAVE_RESTRICT_NODE_TYPE
	u8 node_type;
#endif
	spinlock_t skip2; /* never taken */
	struct mutex skip3; /* never taken */
	struct completion skip4;
	u32 skip5;
	struct mutex skip6; /* never taken */
	u32 skip7[2];
	void *skip8[3];
	u32 skip9[2];
	u32 qp_num;
	u32 skip10[4];
	struct rdma_restrack_entry res;
};
#endif

/* The number of bytes between two members that ib_core reads. */
#define RESTRACK_GAP(from, to)			\
	(offsetof(struct restrack_layout, to) -	\
	 offsetofend(struct restrack_layout, from))

#endif
