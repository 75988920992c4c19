/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An id, with the parts that the layers above keep in it, and its events. */
#ifndef CM_ID_H
#define CM_ID_H

#include <hawser/internal.h>

#include "device.h"
#include "ib_cm/proto/fsm.h"

#define CM_24_BITS GENMASK(23, 0)

/**
 * struct cm_av - an address vector (AV): all that it takes to send to a peer
 * @port: the local port; NULL if the AV is not set
 * @peer: the remote port; counted. NULL only for a reply that has no id
 * @ah: the address; holds a reference on its GID
 * @pkey_index: the partition
 * @timeout: the round trip time; after the REP, the QP's local ACK timeout
 */
struct cm_av {
	struct cm_port *port;
	struct cm_peer *peer;
	struct rdma_ah_attr ah;
	u16 pkey_index;
	u8 timeout;
};

/**
 * struct cm_source - a RoCE connection's source address, which outlives its GID entry
 * @gid: the address
 * @netdev: its interface, or NULL if there is no such address; only to be compared
 * @netns: the inode number of that interface's namespace
 * @type: the version of RoCE
 */
struct cm_source {
	union ib_gid gid;
	struct net_device *netdev;
	u32 netns;
	enum ib_gid_type type;
};

/**
 * struct cm_request_key - tells a resent request from any other
 * @tid: its transaction id
 * @id: the requester's communication id
 * @digest: a hash of the whole message
 */
struct cm_request_key {
	u64 tid;
	u32 id;
	u32 digest;
};

/**
 * struct cm_remote - an id's entries in the tables of table/remote.c
 * @id_node: in cm_device.by_remote_id, or clear
 * @qp_node: in cm_device.by_remote_qp, or clear
 * @node: the peer's CA GUID, or for SIDR, which has none, the transaction id
 * @id: the peer's communication id
 * @qpn: the peer's QP number
 * @sidr: whether the request was a SIDR_REQ
 *
 * Changed under both cm_id.lock and cm_device.lock.
 */
struct cm_remote {
	struct rb_node id_node;
	struct rb_node qp_node;
	u64 node;
	u32 id;
	u32 qpn;
	bool sidr;
};

/**
 * struct cm_conn_params - the connection parameters from the REQ and REP, as we see them
 * @qp_type: the type of the local QP
 * @local_qpn: its number
 * @remote_qpn: the number of the peer's
 * @sq_psn: the first packet sequence number to send
 * @rq_psn: the first to expect
 * @data_dlid: the LID for the QP, if it differs from that for CM messages
 * @pkey: the partition
 * @mtu: the path MTU
 * @responder_resources: RDMA reads and atomics that we serve at once
 * @initiator_depth: those that we issue at once
 * @retry_count: the QP's retries after a timeout
 * @rnr_retry_count: those after a receiver-not-ready
 */
struct cm_conn_params {
	enum ib_qp_type qp_type;
	u32 local_qpn;
	u32 remote_qpn;
	u32 sq_psn;
	u32 rq_psn;
	u16 data_dlid;
	u16 pkey;
	u8 mtu;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;
};

enum cm_pace {
	CM_PACE_NONE,
	CM_PACE_QUEUED,		/* cm_id.last_mad has not been sent yet */
	CM_PACE_SLOT,		/* it has, and counts against the window */
};

/* Which copy of cm_id.last_mad was sent last; sm/resend.c explains the terms. */
enum cm_copy {
	CM_COPY_FIRST,
	CM_COPY_EARLY,
	CM_COPY_AGREED,
};

/* Why a message did not leave this host. */
enum cm_unsent {
	CM_SENT,
	CM_UNSENT_SOURCE_GONE,	/* its source address has been deleted */
	CM_UNSENT_QP_ERROR,	/* QP1 is in the error state, and flushed it */
	CM_UNSENT_NO_ROOM,	/* the port is at max_sends, or memory is short */
	CM_UNSENT_DRIVER,	/* the driver refused its AH or the send, or failed that */
};

/* What "hawser impair" does to a message. */
enum cm_impairment {
	CM_UNIMPAIRED,
	CM_DROPPED,
	CM_DELAYED,
	CM_DUPLICATED,
	CM_IMPAIRMENTS
};

/**
 * struct cm_resend - the timer and resend state of an id
 * @timer: fires at the first of the next three, or to give up a pacing slot
 * @agreed_due: the time for the next agreed resend, or KTIME_MAX
 * @early_due: likewise for the next early one
 * @end: when to time out. Unless @has_deadline, that waits for all agreed resends,
 *	and a message that pacing still has queued at @end is sent instead.
 * @since: when the current message first left, or until then, when it was queued
 * @last_sent: when it last left
 * @timeout_ms: the CM response timeout that the two sides agreed on
 * @interval_ms: the wait for the current message
 * @probe_ms: the resend interval once @left is zero, if an MRA or a deadline has
 *	extended @end; otherwise 0
 * @total: the resends in the id's whole life
 * @nr_mra_senders: the length of @mra_senders
 * @max_retries: the resends that the two sides agreed on
 * @left: the agreed resends left for the current message
 * @early_left: the early ones
 * @copy: an &enum cm_copy
 * @armed: if false, @timer is to do nothing
 * @extended: an MRA that Linux would have had too has asked for more time
 * @refused: a REJ has been ignored, since it may have answered an early resend
 * @has_deadline: a deadline is set, and @end is that
 * @as_linux: the settings ask for Linux's timing
 * @in_dreqs: the message is a DREQ that was entered in cm_device.dreqs
 * @pace: the message's pacing state; changed under cm_peer.lock too, like @pace_item
 * @mra_senders: in MRA_REQ_RCVD, the peer's ids that are owed a REJ; 0 for one that got it
 * @flow: its flow until it is answered, or NULL; counted
 * @pace_item: in that flow's queue
 */
struct cm_resend {
	struct delayed_work timer;
	ktime_t agreed_due;
	ktime_t early_due;
	ktime_t end;
	ktime_t since;
	ktime_t last_sent;
	u32 timeout_ms;
	u32 interval_ms;
	u32 probe_ms;
	u32 total;
	u8 nr_mra_senders;
	u8 max_retries;
	u8 left;
	u8 early_left;
	u8 copy;
	bool armed:1;
	bool in_dreqs:1;
	bool extended:1;
	bool refused:1;
	bool has_deadline;
	bool as_linux;
	enum cm_pace pace:8;
	u32 *mra_senders;
	struct cm_flow *flow;
	struct list_head pace_item;
};

/**
 * struct cm_backlog - a listener's undelivered requests; under cm_device.lock
 * @active: the number that are being resolved or are in the handler
 * @waiting_count: the number that wait to become active
 * @waiting: their ids, oldest first
 */
struct cm_backlog {
	unsigned int active;
	unsigned int waiting_count;
	struct list_head waiting;
};

/**
 * struct cm_pending - a peer's request that is not yet established; under cm_device.lock
 * @port: where it is pending, or NULL; changed under cm_id.lock too
 * @port_item: in cm_port.pending or cm_port.renewed
 * @requester: its counter in cm_port.requesters
 * @since: when its grace begins, in jiffies: at its arrival, unless it was renewed
 * @listener: the listener in whose backlog it waits, or NULL
 * @backlog_item: in that listener's cm_backlog.waiting
 */
struct cm_pending {
	struct cm_port *port;
	struct list_head port_item;
	unsigned int *requester;
	unsigned long since;
	struct cm_id *listener;
	struct list_head backlog_item;
};

/**
 * struct cm_id - the private side of an ib_cm_id
 * @pub: what consumers see; its states and remote id are under @lock
 * @dev: counted; constant
 * @users: the references of consumers
 * @refs: keeps the memory
 * @work: delivers @events
 * @rcu: after the last reference, for lookups in cm_device.ids
 * @settings: by &enum hawser_option, or 0; each is read and written once
 * @listener: the entry in the listener tables, or NULL; under cm_device.lock
 * @backlog: for a listener, its undelivered requests
 * @ends: for a connection of rdma_cm, its addresses; under @lock, and only to be shown
 * @pending: for a peer's request, its entries in the port's list and the backlog
 * @lock: guards the members below
 * @state: the protocol state
 * @history: the states before it, a byte each, counting from one
 * @ended: the id was destroyed, or its handler returned non-zero
 * @disabled: no callback may start
 * @backlogged: it waits in its listener's backlog, and no event is delivered
 * @draining: the work item or the receiving thread is delivering @events
 * @passive: the id was made for a peer's request, which @request identifies
 * @migrated: @av is the former alternate path, and @alt_av only keeps the old one
 * @has_ends: @ends is set
 * @explained: why it is being refused has been recorded already
 * @has_heard: a message has come for it
 * @heard: the &enum cm_kind of the latest
 * @unsent: the &enum cm_unsent of our latest message; written without the lock
 * @impaired: if that or a later one of either end was dropped or is delayed on purpose, the
 *	&enum cm_impairment times %CM_KINDS, plus its kind; otherwise 0. Written likewise.
 * @busy: the number of running callbacks and calls that use the device
 * @created: the hawser_stamp() of its creation; constant
 * @entered: that of its last change of state
 * @heard_stamp: that of @heard
 * @owner: see ib_cm_set_label(); a request starts with its listener's
 * @events: &struct cm_event that wait for delivery
 * @direct_handler: see ib_cm_set_direct_handler(); may be NULL
 * @tid: the transaction that our next answer belongs to
 * @request: see @passive
 * @lap_digest: a hash of the LAP that we last received, or 0
 * @creator: the process that made it or its listener; for pacing, and to be shown
 * @p2p: while its peer-to-peer REQ is unanswered, its entry; otherwise NULL
 * @remote: the peer's identity
 * @params: the connection's parameters
 * @av: the primary path
 * @alt_av: the alternate path
 * @source: where @av starts, on RoCE
 * @renewed_gid: the new GID entries of @source that the consumer was given, latest first
 * @proposed_av: between a LAP and its APR, the path that is to replace @alt_av; or NULL
 * @quota: cm_port.timewait or cm_port.closing, while it is counted there; or NULL
 * @resend: the timer
 * @last_mad: our latest message, to be resent or repeated
 */
struct cm_id {
	struct ib_cm_id pub;
	struct cm_device *dev;
	struct kref users;
	refcount_t refs;
	union {
		struct work_struct work;
		struct rcu_head rcu;
	};
	u32 settings[HAWSER_OPTIONS];
	struct cm_listener *listener;
	union {
		struct cm_backlog backlog;
		struct hawser_ends ends;
	};
	struct cm_pending pending;

	spinlock_t lock; /* see above */
	enum cm_state state;
	u64 history;
	bool ended;
	bool disabled;
	bool backlogged;
	bool draining;
	bool passive;
	bool migrated;
	bool has_ends;
	bool explained;
	bool has_heard;
	u8 heard;
	u8 unsent;
	u8 impaired;
	unsigned int busy;
	u32 created;
	u32 entered;
	u32 heard_stamp;
	struct hawser_owner owner;
	struct list_head events;
	ib_cm_direct_handler direct_handler;
	u64 tid;
	struct cm_request_key request;
	u32 lap_digest;
	pid_t creator;
	struct cm_p2p_req *p2p;
	struct cm_remote remote;
	struct cm_conn_params params;
	struct cm_av av;
	struct cm_av alt_av;
	struct cm_source source;
	struct cm_renewed_gid *renewed_gid;
	struct cm_av *proposed_av;
	atomic_t *quota;
	struct cm_resend resend;
	struct cm_mad last_mad;
};

/**
 * struct cm_origin - where a message came from
 * @port: the port that received it
 * @wc: its work completion
 * @grh: its network header
 */
struct cm_origin {
	struct cm_port *port;
	struct ib_wc wc;
	struct ib_grh grh;
};

/**
 * struct cm_event - something to tell a consumer; it has one owner at a time
 * @item: in cm_id.events, under cm_id.lock
 * @type: what happened
 * @was_held: the message has waited for a connection to end already
 * @listener: for a new request, who it is for; holds one of its @refs
 * @key: for a request or a LAP, its identity
 * @from: for a message, its origin; otherwise zero
 * @msg: the message
 */
struct cm_event {
	struct list_head item;
	enum ib_cm_event_type type;
	bool was_held;
	struct cm_id *listener;
	struct cm_request_key key;
	struct cm_origin from;
	struct cm_msg msg;
};

static inline struct cm_id *to_cm_id(struct ib_cm_id *pub)
{
	return container_of(pub, struct cm_id, pub);
}

#endif
