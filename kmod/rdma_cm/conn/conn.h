/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The life of an id, whatever its transport: creating and destroying it, listening,
 * connecting, and calling its handler.
 */
#ifndef CMA_CONN_H
#define CMA_CONN_H

#include "rdma_cm/addr/addr.h"

/* destroy.c */
void cma_mark_dead(struct cma_id *id, enum cma_state state);
void cma_destroy_unlock(struct cma_id *id);

/* event.c */
int cma_call_handler(struct cma_id *id, struct rdma_cm_event *event);
int cma_call_conn_handler(struct cma_id *id, struct rdma_cm_event *event);
int cma_conn_event_done(struct cma_id *id, int ret);
void cma_deliver_all(struct cma_id *id);
void cma_event_work(struct work_struct *work);

/* create.c */
struct cma_id *cma_id_create_child(struct cma_id *parent, enum ib_qp_type qp_type);
void cma_id_discard(struct cma_id *id);

/* listen.c */
void cma_listen_add_device(struct cma_device *dev, struct list_head *failed);
void cma_dev_listeners_destroy(struct list_head *listeners);
void cma_dev_listener_remove(struct cma_id *listener);
void cma_listen_stop(struct cma_id *id);
void cma_visit_wildcards(void (*visit)(struct cma_id *id, void *arg), void *arg);

/* request.c */
int cma_deliver_request(struct cma_id *listener, enum ib_qp_type qp_type,
			int (*fill)(struct cma_id *id, struct cma_id *listener, void *arg),
			void *arg, struct rdma_cm_event *event);

#endif
