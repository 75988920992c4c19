/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* table/: a device's lookup tables and limits. Nothing here changes an id's state. */
#ifndef CM_TABLE_H
#define CM_TABLE_H

#include "ib_cm/mad/mad.h"

/**
 * struct cm_victim - a request that is to be evicted for a new one
 * @id: its id, with a reference; or NULL
 * @backlogged: it was waiting in the backlog, so its consumer has not seen it
 */
struct cm_victim {
	struct cm_id *id;
	bool backlogged;
};

/* One for the listener's limit, and one for the port's. */
#define CM_VICTIMS_MAX 2

/* listener.c */
struct cm_id *cm_listen_find(struct cm_device *dev, const struct cm_msg *msg);
struct cm_listener *cm_listener_alloc(__be64 service_id, __be64 service_mask,
				      const struct ib_cm_compare_data *compare);
int cm_listener_insert(struct cm_id *id, struct cm_listener *l, struct cm_id **shared);
bool cm_listen_unshare(struct cm_id *id);
void cm_listen_stop(struct cm_id *id);
unsigned int cm_listen_shares(struct cm_id *id);

/* backlog.c */
void cm_backlog_init(void);
bool cm_admit(struct cm_id *id, const struct cm_event *ev,
	      struct cm_victim victims[CM_VICTIMS_MAX]);
bool cm_backlog_withdraw(struct cm_id *id);
void cm_backlog_advance(struct cm_id *listener);
void cm_pending_renew(struct cm_id *id, u32 ms);
void cm_pending_update(struct cm_id *id, enum cm_state state);

/* remote.c */
int cm_remote_insert(struct cm_id *id, const struct cm_msg *msg, u32 qpn,
		     struct cm_id **old);
bool cm_remote_has_qp(struct cm_id *id);
void cm_remote_remove(struct cm_id *id);
struct cm_id *cm_remote_find(struct cm_device *dev, u64 guid, u32 remote_id);
struct cm_id *cm_remote_find_request(struct cm_device *dev,
				     const struct cm_msg *msg);

/* held.c */
typedef void (*cm_receive_fn)(struct cm_event *ev);
bool cm_hold(struct cm_id *old, const struct cm_event *ev, cm_receive_fn receive);
void cm_held_release(struct cm_id *old);
bool cm_held_withdraw(struct cm_event *ev, cm_receive_fn receive);

/* peer_to_peer.c */
struct cm_p2p_req *cm_p2p_alloc(const struct cm_msg *req, __be64 service_id);
void cm_p2p_insert(struct cm_id *id, struct cm_p2p_req *p2p);
void cm_p2p_remove(struct cm_id *id);
bool cm_p2p_matches(const struct cm_p2p_req *p2p, const struct cm_msg *req);
struct cm_id *cm_p2p_find(struct cm_device *dev, const struct cm_msg *req);

/* rej_cache.c */
void cm_rej_cache_init(struct cm_device *dev);
void cm_rej_cache_exit(struct cm_device *dev);
void cm_rej_cache_add(struct cm_id *id);
bool cm_rej_cache_crossed(const struct cm_event *ev);

/* quota.c */
bool cm_quota_get(struct cm_id *id, enum cm_state state);
void cm_quota_put(struct cm_id *id);

#endif
