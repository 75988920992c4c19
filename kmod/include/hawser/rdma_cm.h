/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What Hawser's rdma_cm offers beyond <rdma/rdma_cm.h>; see docs/api.md. */
#ifndef HAWSER_RDMA_CM_H
#define HAWSER_RDMA_CM_H

#include <rdma/rdma_cm.h>
#include <uapi/hawser_cm.h>

int rdma_set_timing(struct rdma_cm_id *cm_id, enum hawser_option option, u32 value);

/* Not every kernel's header has these. Hawser has them on all. */
struct rdma_cm_id *rdma_res_to_id(struct rdma_restrack_entry *res);
int rdma_restrict_node_type(struct rdma_cm_id *cm_id, u8 node_type);

#endif
