/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lifetime and locking
 *
 * The device can be open once at a time, since the handler of a shared listener
 * has no context to find a file by. Ids, rules and the log belong to that file.
 * A struct consumer_id outlives its CM id and is freed on close, so that a
 * callback which comes too late is logged rather than fatal.
 *
 * Order: consumer_device_lock, the CM's handler locks, consumer_id.qp_lock,
 * consumer_lock. Callbacks never take the first, so they cannot create ids.
 */
#ifndef HAWSER_CONSUMER_H
#define HAWSER_CONSUMER_H

#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <hawser/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "abi.h"

#define CONSUMER_HANDLERS 2

/**
 * struct consumer_id - our record of an ib_cm or rdma_cm id
 * @handle: what user space calls it; immutable
 * @listener: whose request created it, or NULL; immutable
 * @ib: the id, if it is ib_cm's; immutable once published
 * @rdma: the id, if it is rdma_cm's; immutable once published
 * @ib_device: the device of @ib, which can be compared after @ib is freed
 * @shares: destroys that we still owe; consumer_lock
 * @refs: references that we hold, @shares included; consumer_lock
 * @users: calls in progress that rely on @refs; consumer_lock
 * @ending: destroys and puts in progress; consumer_lock
 * @running: callbacks in progress; consumer_lock
 * @gone: the CM has promised that no callback runs any more; consumer_lock
 * @qp_lock: serialises everything to do with the QP
 * @pd: of the QP
 * @cq: of the QP
 * @qp_closed: the id is about to end, and must not get another QP
 */
struct consumer_id {
	u32 handle;
	struct consumer_id *listener;
	struct ib_cm_id *ib;
	struct rdma_cm_id *rdma;
	struct ib_device *ib_device;
	unsigned int shares;
	unsigned int refs;
	unsigned int users;
	unsigned int ending;
	unsigned int running;
	bool gone;
	struct mutex qp_lock; /* guards the members below, and rdma->qp */
	struct ib_pd *pd;
	struct ib_cq *cq;
	bool qp_closed;
};

/**
 * struct consumer_request - one call on its way to the CM
 * @call: the arguments
 * @reply: zeroed, for what the call has to report
 * @id: the id to act on; NULL if the call creates one
 * @in_handler: the caller is a callback of @id
 */
struct consumer_request {
	const struct consumer_call *call;
	struct consumer_reply *reply;
	struct consumer_id *id;
	bool in_handler;
};

/* Hawser's additions, which are NULL on the stock module. Set once, at load. */
struct consumer_extra {
	struct ib_cm_id *(*create_and_listen)(struct ib_device *device, ib_cm_handler handler,
					      __be64 service_id, __be64 service_mask);
	int (*listen_match)(struct ib_cm_id *ib, __be64 service_id, __be64 service_mask,
			    const struct ib_cm_compare_data *compare);
	void (*get)(struct ib_cm_id *ib);
	int (*put)(struct ib_cm_id *ib);
};

extern spinlock_t consumer_lock;
/* Woken, with consumer_lock held, whenever something under that lock changes. */
extern wait_queue_head_t consumer_wait;
/* No new ids and no more holds; consumer_lock. */
extern bool consumer_finished;
/* Guards the list of devices, and keeps records from being freed. */
extern struct mutex consumer_device_lock;

/* args.c */
bool consumer_op_creates(u32 op);
int consumer_call_check(const struct consumer_call *call, bool in_rule);
u32 consumer_call_qp_num(const struct consumer_call *call);

/* extra.c */
extern struct consumer_extra consumer_extra;
void consumer_extra_init(void);
void consumer_extra_exit(void);
int consumer_ib_put(struct ib_cm_id *ib);

/* qp.c */
int consumer_rdma_create_qp(struct consumer_id *id);
void consumer_rdma_close_qp(struct consumer_id *id);
int consumer_rdma_post_recv(struct consumer_id *id);

/* id.c */
struct consumer_id *consumer_id_alloc(void);
int consumer_id_publish(struct consumer_id *id);
struct consumer_id *consumer_id_find(u32 handle);
struct consumer_id *consumer_id_find_ib(const struct ib_cm_id *ib);
int consumer_id_pin(struct consumer_id *id);
void consumer_id_unpin(struct consumer_id *id);
int consumer_id_destroy(struct consumer_id *id);
int consumer_id_put(struct consumer_id *id);
bool consumer_id_claim(struct consumer_id *id);
void consumer_ids_end(const struct ib_device *device);
void consumer_ids_free(void);

/* call.c */
int consumer_call_run(const struct consumer_call *call, struct consumer_reply *reply,
		      struct consumer_id *self);

/* callback.c */
u32 consumer_tick(void);
int consumer_rule_add(const struct consumer_rule *rule);
int consumer_callback(struct consumer_id *id, struct consumer_id *listener,
		      const struct consumer_event *event);
struct consumer_id *consumer_child(struct consumer_id *listener, struct ib_cm_id *ib,
				   struct rdma_cm_id *rdma);
int consumer_log_read(struct consumer_event *event);
int consumer_log_release(unsigned long index);
void consumer_log_free(void);

/* ib.c */
int consumer_ib_init(void);
void consumer_ib_exit(void);
int consumer_ib_create(const struct consumer_request *req);
int consumer_ib_call(const struct consumer_request *req);

/* rdma.c */
int consumer_rdma_create(const struct consumer_request *req);
int consumer_rdma_call(const struct consumer_request *req);

#endif
