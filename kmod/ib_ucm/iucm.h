/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ib_ucm's private types. The locks are those of ucm.h, and iucm_device.lock,
 * which nests inside ucm_ctx.mutex and outside ucm_file.lock.
 *
 * Lifetime. A context is attached to its device for as long as it has an ib_cm
 * id, and removal closes every attached context under its mutex. So a command
 * that holds the mutex of an open context may use the ib_device.
 */
#ifndef IUCM_H
#define IUCM_H

#include <linux/cdev.h>
#include <hawser/ib_cm.h>
#include <uapi/ib_user_cm.h>

#include "ucm/ucm.h"

#define IUCM_OBJ_DEVICE UCM_OBJECTS

/* The mask of a single service id. */
#define IUCM_EXACT cpu_to_be64(U64_MAX)

/* The most private data and additional information of any message. */
#define IUCM_DATA_MAX IB_CM_RTU_PRIVATE_DATA_SIZE
#define IUCM_INFO_MAX IB_CM_REJ_ARI_LENGTH

/**
 * struct iucm_device - one /dev/infiniband/ucmN
 * @node: in sysfs; its references keep the memory, and each open file has one
 * @cdev: the character device
 * @number: the N; constant
 * @ib: the device; constant, but see the top of this file
 * @lookups: wakes commands that wait for a neighbour
 * @lock: guards the members below
 * @gone: removal has begun
 * @contexts: those that are attached
 * @files: those that are open
 */
struct iucm_device {
	struct device node;
	struct cdev cdev;
	unsigned int number;
	struct ib_device *ib;
	wait_queue_head_t lookups;

	spinlock_t lock; /* see above */
	bool gone;
	struct list_head contexts;
	struct list_head files;
};

/**
 * struct iucm_file - an open file
 * @ucm: the common part
 * @dev: its device; constant
 * @item: in iucm_device.files
 */
struct iucm_file {
	struct ucm_file ucm;
	struct iucm_device *dev;
	struct list_head item;
};

/**
 * struct iucm_ctx - an application's ib_cm id
 * @ucm: the common part
 * @dev: its file's device, or NULL until it is attached; constant after that
 * @item: in iucm_device.contexts
 * @cm_id: NULL once closed; under ucm_ctx.mutex
 * @service_mask: what ATTR_ID reports; under ucm_ctx.mutex
 * @uid: the application's value for its events; under ucm_ctx.lock
 */
struct iucm_ctx {
	struct ucm_ctx ucm;
	struct iucm_device *dev;
	struct list_head item;
	struct ib_cm_id *cm_id;
	__be64 service_mask;
	u64 uid;
};

/**
 * struct iucm_payload - what a command that sends a message points to
 * @data: the private data
 * @info: the additional information
 * @paths: the primary path or the only one, and a REQ's alternate path
 */
struct iucm_payload {
	u8 data[IUCM_DATA_MAX];
	u8 info[IUCM_INFO_MAX];
	struct sa_path_rec paths[2];
};

/**
 * struct iucm_report - an event
 * @resp: what goes to the response address
 * @data: the private data
 * @info: the additional information
 * @data_len: how much there is of @data
 * @info_len: and of @info
 */
struct iucm_report {
	struct ib_ucm_event_resp resp;
	u8 data[IUCM_DATA_MAX];
	u8 info[IUCM_INFO_MAX];
	u8 data_len;
	u8 info_len;
};

static inline struct iucm_ctx *to_iucm_ctx(struct ucm_ctx *ctx)
{
	return container_of(ctx, struct iucm_ctx, ucm);
}

static inline struct iucm_file *to_iucm_file(struct ucm_file *file)
{
	return container_of(file, struct iucm_file, ucm);
}

/* The id that a command names. */
static inline struct ib_cm_id *iucm_id(struct ucm_call *call)
{
	return to_iucm_ctx(call->ctx)->cm_id;
}

/* commands.c */
extern const struct ucm_abi iucm_abi;

/* class.c */
extern struct class iucm_class;
int iucm_class_init(void);
void iucm_class_exit(void);
int iucm_number_take(dev_t *devt);
void iucm_number_release(unsigned int number);

/* device.c */
extern struct ib_client iucm_client;

/* attach.c */
int iucm_attach(struct iucm_ctx *ctx, struct iucm_device *dev);
void iucm_detach(struct iucm_ctx *ctx);

/* context.c */
void iucm_ctx_init(struct ucm_ctx *ctx);
void iucm_ctx_close(struct ucm_ctx *ctx);
bool iucm_may_use(__be64 service_id, __be64 service_mask);
int iucm_create_id(struct ucm_call *call);
int iucm_destroy_id(struct ucm_call *call);
int iucm_attr_id(struct ucm_call *call);
int iucm_listen(struct ucm_call *call);
int iucm_notify(struct ucm_call *call);
int iucm_init_qp_attr(struct ucm_call *call);

/* event.c */
int iucm_event_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
int iucm_get_event(struct ucm_call *call);

/* path.c */
int iucm_path_fetch(struct sa_path_rec *path, u64 from);
const struct ib_gid_attr *iucm_path_resolve(struct iucm_device *dev, struct sa_path_rec *path);

/* send.c */
void *iucm_fetch_req(struct ucm_call *call);
int iucm_send_req(struct ucm_call *call);
void *iucm_fetch_rep(struct ucm_call *call);
int iucm_send_rep(struct ucm_call *call);
void *iucm_fetch_data(struct ucm_call *call);
int iucm_send_rtu(struct ucm_call *call);
int iucm_send_dreq(struct ucm_call *call);
int iucm_send_drep(struct ucm_call *call);
void *iucm_fetch_info(struct ucm_call *call);
int iucm_send_rej(struct ucm_call *call);
int iucm_send_apr(struct ucm_call *call);
void *iucm_fetch_mra(struct ucm_call *call);
int iucm_send_mra(struct ucm_call *call);
void *iucm_fetch_lap(struct ucm_call *call);
int iucm_send_lap(struct ucm_call *call);
void *iucm_fetch_sidr_req(struct ucm_call *call);
int iucm_send_sidr_req(struct ucm_call *call);
void *iucm_fetch_sidr_rep(struct ucm_call *call);
int iucm_send_sidr_rep(struct ucm_call *call);

#endif
