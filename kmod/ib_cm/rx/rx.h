/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * rx/: incoming messages. It starts at cm_receive(), and runs in the MAD layer's
 * thread, or in a worker for a message that was held or delayed.
 */
#ifndef CM_RX_H
#define CM_RX_H

#include "ib_cm/conn/conn.h"

/* stale.c */
bool cm_reject_stale(struct cm_event *ev, struct cm_id *old, cm_receive_fn receive);

/* evict.c */
void cm_evict(const struct cm_victim victims[CM_VICTIMS_MAX]);
void cm_request_withdraw(struct cm_id *id);

/* impair.c */
bool cm_impair_receive(const struct cm_event *ev, struct cm_id *id, cm_receive_fn receive);

/* lap.c */
void cm_lap_receive(struct cm_id *id, struct cm_event *ev);

/* request.c */
void cm_request_receive(struct cm_event *ev);

/* receive.c */
void cm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
		struct ib_mad_recv_wc *recv);

#endif
