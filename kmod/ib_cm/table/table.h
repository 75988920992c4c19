/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* table/: a device's lookup tables and limits. Nothing here changes an id's state. */
#ifndef CM_TABLE_H
#define CM_TABLE_H

#include "ib_cm/mad/mad.h"

/**
 * struct cm_ousted - a request that has to give way to a new one
 * @id: its id, with a reference; or NULL
 * @unseen: it was still awaiting its turn, and never gets one now
 */
struct cm_ousted {
	struct cm_id *id;
	bool unseen;
};

/* One for the listener's limit, and one for the port's. */
#define CM_OUSTED_MAX 2

/* listener.c */
struct cm_id *cm_listen_find(struct cm_device *dev, const struct cm_msg *msg);
struct cm_listener *cm_listener_alloc(__be64 service_id, __be64 service_mask,
				      const struct ib_cm_compare_data *compare);
int cm_listener_insert(struct cm_id *id, struct cm_listener *l, struct cm_id **shared);
bool cm_listen_unshare(struct cm_id *id);
void cm_listen_stop(struct cm_id *id);
unsigned int cm_listen_shares(struct cm_id *id);

/* backlog.c */
bool cm_admit(struct cm_id *id, const struct cm_event *ev, struct cm_ousted ousted[CM_OUSTED_MAX]);
bool cm_admit_withdraw(struct cm_id *id);
void cm_admit_next(struct cm_id *listener);
void cm_admit_update(struct cm_id *id, enum cm_state state);

/* remote.c */
int cm_remote_claim(struct cm_id *id, const struct cm_msg *msg, u32 qpn,
		    struct cm_id **old);
bool cm_remote_has_qp(struct cm_id *id);
void cm_remote_forget(struct cm_id *id);
struct cm_id *cm_remote_find(struct cm_device *dev, u64 guid, u32 remote_id);
struct cm_id *cm_remote_find_request(struct cm_device *dev,
				     const struct cm_msg *msg);

/* peer_to_peer.c */
struct cm_meeting *cm_meeting_alloc(const struct cm_msg *req, __be64 service_id);
void cm_meeting_begin(struct cm_id *id, struct cm_meeting *meeting);
void cm_meeting_end(struct cm_id *id);
bool cm_meeting_expects(const struct cm_meeting *meeting, const struct cm_msg *req);
struct cm_id *cm_meeting_find(struct cm_device *dev, const struct cm_msg *req);

/* rej_cache.c */
void cm_answers_init(struct cm_device *dev);
void cm_answers_exit(struct cm_device *dev);
void cm_answers_add(struct cm_id *id);
bool cm_answers_crossed(const struct cm_event *ev);

/* quota.c */
bool cm_linger_begin(struct cm_id *id, enum cm_state state);
void cm_linger_end(struct cm_id *id);

#endif
