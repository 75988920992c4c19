/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What Hawser's ib_cm offers beyond <rdma/ib_cm.h>. Each function is
 * documented where it is defined, and docs/api.md has the overview.
 */
#ifndef HAWSER_IB_CM_H
#define HAWSER_IB_CM_H

#include <rdma/ib_cm.h>
#include <uapi/hawser_cm.h>

#define IB_CM_COMPARE_SIZE 64

#ifndef IB_CM_MRA_FLAG_DELAY
#define IB_CM_MRA_FLAG_DELAY 0x80
#endif

/**
 * struct ib_cm_compare_data - a filter on the start of a request's private data
 * @data: the bits to expect
 * @mask: which bits of @data count
 */
struct ib_cm_compare_data {
	u8 data[IB_CM_COMPARE_SIZE];
	u8 mask[IB_CM_COMPARE_SIZE];
};

struct ib_cm_id *ib_cm_id_create_and_listen(struct ib_device *device,
					    ib_cm_handler handler,
					    __be64 service_id,
					    __be64 service_mask);
int ib_cm_listen_match(struct ib_cm_id *cm_id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_compare_data *compare);

int ib_send_cm_peer_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param);
int ib_send_cm_lap(struct ib_cm_id *cm_id, struct sa_path_rec *alternate_path,
		   const void *private_data, u8 private_data_len);
int ib_send_cm_apr(struct ib_cm_id *cm_id, enum ib_cm_apr_status status,
		   const void *info, u8 info_length, const void *private_data,
		   u8 private_data_len);

/* Each kernel's header has one of these. Hawser has both on all. */
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout,
		   const void *private_data, u8 private_data_len);
int ib_prepare_cm_mra(struct ib_cm_id *cm_id);

int ib_cm_set_timing(struct ib_cm_id *cm_id, enum hawser_option option, u32 value);

void ib_cm_id_get(struct ib_cm_id *cm_id);
int ib_cm_id_put(struct ib_cm_id *cm_id);

#endif
