/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* mad/: addresses, and sending MADs. Nothing here looks at an id's state. */
#ifndef CM_MAD_H
#define CM_MAD_H

#include "ib_cm/core/impair.h"

struct cm_ah;

/* source.c */
bool cm_source_exists(const struct rdma_ah_attr *ah);
bool cm_port_has_source(struct cm_port *port, const struct net_device *netdev,
			const union ib_gid *gid);
int cm_source_save(struct cm_id *id, const struct cm_av *av);
const struct ib_gid_attr *cm_source_lookup(const struct cm_id *id);
const struct ib_gid_attr *cm_source_gid_attr(struct cm_id *id);
void cm_source_release(struct cm_id *id);

/* A @gid of NULL matches any address of @netdev. */
static inline bool cm_source_matches(const struct cm_source *source,
				     const struct net_device *netdev, const union ib_gid *gid)
{
	return source->netdev == netdev && (!gid || !memcmp(gid, &source->gid, sizeof(*gid)));
}

/* For a copy of an address, which holds no reference. */
static inline void cm_ah_set_source(struct rdma_ah_attr *ah, const struct ib_gid_attr *entry)
{
	ah->grh.sgid_attr = entry;
	ah->grh.sgid_index = entry->index;
}

/* send_queue.c */
void cm_send_init(struct cm_port *port);
struct ib_mad_send_buf *cm_mad_alloc(const struct cm_av *av, u32 qpn,
				     const struct cm_mad *mad, bool again);
void cm_mad_free(struct cm_port *port, struct ib_mad_send_buf *buf);
void cm_send_throttle(struct cm_port *port);
void cm_send_flush(struct cm_port *port, unsigned long deadline);

/* The MADs that have been made and are not yet freed. */
static inline int cm_sends(const struct cm_port *port)
{
	return atomic_read(&port->sends_begun) - atomic_read(&port->sends_done);
}

/* ah.c */
void cm_ah_put(struct cm_ah *ah);
void cm_post_to_peer(struct cm_peer *peer, const struct rdma_ah_attr *attr,
		     struct ib_mad_send_buf *buf);
void cm_post_uncached(struct cm_port *port, struct rdma_ah_attr *attr, struct ib_mad_send_buf *buf);
void cm_ah_init(struct cm_peer *peer);
void cm_ah_invalidate(struct cm_port *port);
void cm_ah_flush(struct cm_port *port);

/* path.c */
void cm_path_to_wire(struct sa_path_rec *path, u8 ack_delay,
		     struct cm_wire_path *wire);
void cm_path_from_wire(const struct cm_origin *from,
		       const struct cm_wire_path *wire,
		       const struct cm_conn_params *params, struct sa_path_rec *path);
bool cm_path_present(const struct cm_wire_path *wire);

/* av.c */
struct cm_peer *cm_peer_get(struct cm_port *port, const struct rdma_ah_attr *ah);
int cm_av_from_path(struct cm_device *dev, struct sa_path_rec *path,
		    const struct ib_gid_attr *sgid, struct cm_av *av);

/* response_av.c */
int cm_response_av_init(void);
void cm_response_av_exit(void);
int cm_response_av(const struct cm_origin *from, struct cm_av *av);

/* impair.c */
bool cm_impair_send(const struct cm_id *id, const struct rdma_ah_attr *ah,
		    const struct cm_mad *mad, bool again);
bool cm_impair_reply(const struct cm_av *av, const struct hawser_ends *ends,
		     const struct cm_mad *mad, bool again);

/* reply.c */
void cm_reply(const struct cm_event *ev, enum cm_kind kind, u16 status);

/* send.c */
u64 cm_new_tid(struct cm_port *port);
void cm_post(struct cm_id *id, const struct cm_mad *mad, bool again);
void cm_post_msg(struct cm_id *id, const struct cm_msg *msg, bool again);
void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

static inline void cm_send(struct cm_id *id, bool again)
{
	lockdep_assert_held(&id->lock);
	cm_post(id, &id->last_mad, again);
}

#endif
