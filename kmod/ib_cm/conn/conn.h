/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* conn/: an id's creation, its callbacks and its end. */
#ifndef CM_CONN_H
#define CM_CONN_H

#include "ib_cm/sm/sm.h"

/* end.c */
bool cm_id_destroy(struct cm_id *id);
void cm_id_release(struct kref *users);
void cm_id_finish(struct cm_id *id, enum cm_input how);
void cm_id_disassociate(struct cm_id *id);
enum cm_input cm_end_input(int ret);

/* request.c */
void cm_describe_p2p_req(struct cm_id *id, struct cm_event *ev,
			 struct sa_path_rec paths[2],
			 struct ib_cm_req_event_param *param);
void cm_request_deliver(struct cm_id *id, struct cm_event *ev);

/* callback.c */
void cm_events_discard(struct cm_id *id);
void cm_step_direct(struct cm_id *id, enum cm_input input, struct cm_event *ev);
void cm_event_work(struct work_struct *work);

/* create.c */
struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp);

#endif
