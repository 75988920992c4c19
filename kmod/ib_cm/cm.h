/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ib_cm's private types.
 *
 * Locks. All are spinlocks that disable interrupts, since drivers call
 * ib_cm_notify() from theirs. None is held across a callback. From the outside
 * in:
 *
 *	cm_id.lock	one id's state. Two are never held at once.
 *	cm_peer.lock	the pacing queues of one peer.
 *	cm_device.lock	the device's lookup tables.
 *	cm_device.dreqs	the DREQs that pacing holds.
 *	cm_peer.tx_lock	one peer's address handles, and the order of its MADs.
 *
 * Messages are matched and applied to the state table as they arrive, in the
 * MAD layer's thread. What may sleep is left to the id's work item: finding the
 * way back to a requester, and the callbacks. That item is also what keeps an
 * id's callbacks in order and apart, while other ids carry on. While it is idle,
 * a handler that never waits may run in the MAD layer's thread instead.
 *
 * Lifetime. cm_id.users counts the references that consumers hold, and
 * cm_id.refs keeps the memory. The holders of @refs are: all users together, a
 * queued work item, an armed timer, a pacing queue, a request on its way to
 * this listener, and whoever just looked the id up. So destroying an id waits
 * for nothing but a running callback.
 */
#ifndef CM_H
#define CM_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/xarray.h>
#include <hawser/charge.h>
#include <hawser/ib_cm.h>
#include <hawser/internal.h>

#include "compat/compat.h"
#include "proto/fsm.h"
#include "proto/timing.h"
#include "proto/wire.h"

/* The per-port counters in sysfs; each exists for every kind of message. */
enum cm_traffic {
	CM_TX_MSGS,
	CM_TX_RETRIES,
	CM_RX_MSGS,
	CM_RX_DUPLICATES,
	CM_TRAFFIC_GROUPS
};

/* Lines of the "objects" file in debugfs. */
enum cm_object {
	CM_OBJ_PORT,
	CM_OBJ_ID,
	CM_OBJ_LISTENER,
	CM_OBJ_EVENT,
	CM_OBJ_SEND,
	CM_OBJ_LINGERING,
	CM_OBJECTS
};

/* Lines of the "counters" file: reasons to lose a message or to cut a wait short. */
enum cm_drop {
	CM_DROP_MALFORMED,
	CM_DROP_UNEXPECTED,
	CM_DROP_NO_RESOURCES,
	CM_DROP_NO_ROUTE,
	CM_DROP_BACKLOG,
	CM_DROP_TX_FAILED,
	CM_DROP_PENDING,
	CM_DROP_OUSTED,
	CM_DROP_TIMEWAIT,
	CM_DROP_CLOSING,
	CM_DROP_TX_FULL,
	CM_DROPS
};

#define CM_FLOWS 1024
#define CM_WAYS 32

#define CM_24_BITS GENMASK(23, 0)

/**
 * struct cm_sender - all that decides the way back on RoCE; it has no padding
 * @remote: the sender's GID
 * @local: the one that it sent to
 * @links: ib_cm_link_changes() before the lookup
 * @vlan: the packet's VLAN, or U16_MAX
 * @network: its &enum rdma_network_type
 */
struct cm_sender {
	union ib_gid remote;
	union ib_gid local;
	u32 links;
	u16 vlan;
	u16 network;
};

/**
 * struct cm_way - a way back that was found recently
 * @sender: where it leads
 * @found: when, in jiffies
 * @ah: the result; its GID entry is not counted, and only to be compared
 */
struct cm_way {
	struct cm_sender sender;
	unsigned long found;
	struct rdma_ah_attr ah;
};

/**
 * struct cm_port - a port that speaks the CM protocol
 * @dev: its device; constant
 * @agent: the MAD agent, or NULL; constant while anything can send
 * @num: the port number; constant
 * @tid: the last transaction id used
 * @peers: &struct cm_peer by address; under cm_device.lock
 * @pending: the ids of requests that are not yet established, oldest first. Under
 *	cm_device.lock, like the next two; holds no reference.
 * @pending_count: how many there are
 * @flows: the same by flow; see admit.c
 * @timewait: the number of ids in that state
 * @closing: likewise
 * @sends_begun: counts the MADs that were made
 * @sends_done: counts those that were completed or dropped
 * @drained: woken as @sends_done moves
 * @stalled_at: @sends_done when a wait for it last began in vain; has no lock
 * @ahs_kept: the address handles that its peers keep
 * @ways: by a hash of the sender; under cm_device.lock
 * @traffic: message counts
 */
struct cm_port {
	struct cm_device *dev;
	struct ib_mad_agent *agent;
	u32 num;
	atomic_t tid;
	struct rb_root peers;
	struct list_head pending;
	unsigned int pending_count;
	unsigned int flows[CM_FLOWS];
	atomic_t timewait;
	atomic_t closing;
	atomic_t sends_begun;
	atomic_t sends_done;
	wait_queue_head_t drained;
	int stalled_at;
	atomic_t ahs_kept;
	struct cm_way ways[CM_WAYS];
	atomic_long_t traffic[CM_TRAFFIC_GROUPS][CM_KINDS];
};

/**
 * struct cm_device - everything that ib_cm keeps about one device
 * @kref: held by the registration, each id and each peer
 * @rcu: for cm_device_find()
 * @ib: the device; constant, but not to be followed once it has been removed
 * @guid: its node GUID; constant
 * @ack_delay: its own share of an ACK timeout; constant
 * @gone: removal has begun; set under both @lock and the lock of @ids
 * @ids: every &struct cm_id by its local id; holds no reference
 * @next_id: under the lock of @ids
 * @id_salt: turns an index of @ids into a local id; constant
 * @dreqs: ids whose DREQ pacing holds, by local QP number; see dreq.c
 * @events: for changes of its addresses
 * @lock: guards the members below
 * @replies: the number of replies without an id that are being sent
 * @exact: listeners on one service id
 * @masked: listeners on a range of them
 * @meetings: &struct cm_meeting, one for each unanswered peer-to-peer REQ
 * @by_remote_id: ids by what the peer calls them, to spot duplicates
 * @by_remote_qp: ids by the peer's QP, to spot stale connections
 * @answers: recent answers by request
 * @answer_ages: the same, oldest first
 * @answer_count: how many there are
 * @answer_sweep: expires them
 * @item: in cm_devices, under cm_devices_lock
 * @ports: indexed by port number less one
 */
struct cm_device {
	struct kref kref;
	struct rcu_head rcu;
	struct ib_device *ib;
	u64 guid;
	u8 ack_delay;
	bool gone;
	struct xarray ids;
	u32 next_id;
	u32 id_salt;
	struct xarray dreqs;
	struct ib_event_handler events;

	spinlock_t lock; /* see above */
	unsigned int replies;
	struct rb_root exact;
	struct list_head masked;
	struct list_head meetings;
	struct rb_root by_remote_id;
	struct rb_root by_remote_qp;
	struct rb_root answers;
	struct list_head answer_ages;
	unsigned int answer_count;
	struct delayed_work answer_sweep;

	struct list_head item;
	struct cm_port ports[];
};

/**
 * struct cm_av - the way to a peer
 * @port: where it starts; NULL if there is no way yet
 * @peer: its other end; counted. NULL only for a reply that has no id
 * @ah: the address; holds a reference on its GID
 * @pkey_index: the partition
 * @timeout: the time for a round trip, or once it is known, for an ACK
 */
struct cm_av {
	struct cm_port *port;
	struct cm_peer *peer;
	struct rdma_ah_attr ah;
	u16 pkey_index;
	u8 timeout;
};

/**
 * struct cm_source - a RoCE connection's own address, apart from any GID entry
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
 * struct cm_remote - an id's entries in the tables of remote.c
 * @id_node: in cm_device.by_remote_id, or clear
 * @qp_node: in cm_device.by_remote_qp, or clear
 * @node: names the peer: its GUID, or for SIDR (which has none) the transaction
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
 * struct cm_terms - what the two sides agreed on, from our side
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
struct cm_terms {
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

/*
 * How long an unanswered message counts against its peer's window. After that
 * it is waiting for an application, or was dropped for a full backlog; either
 * way it has left the peer's receive queue.
 */
#define CM_SLOT_MS 100

enum cm_pace {
	CM_PACE_NONE,
	CM_PACE_QUEUED,		/* the kept message has not been sent yet */
	CM_PACE_SLOT,		/* it has, and counts against the window */
};

/* Which copy of the kept message was the last to be sent. */
enum cm_copy {
	CM_COPY_FIRST,
	CM_COPY_EARLY,
	CM_COPY_AGREED,
};

/**
 * struct cm_resend - the timer of an id
 * @timer: fires at the first of the next three, or to give up a pacing slot
 * @agreed_due: the time for the next agreed resend, or KTIME_MAX
 * @early_due: likewise for the next early one
 * @end: when to time out; no sooner than after all agreed resends, unless @strict.
 *	Without that, a message that is still queued by then is sent.
 * @since: when the current message first left, or until then, when it was queued
 * @last_sent: when it last left
 * @timeout_ms: the wait for an answer that the two sides agreed on
 * @interval_ms: the wait for the current message
 * @probe_ms: the wait once @left is zero, while an MRA or a deadline puts @end off; or 0
 * @total: the resends in the id's whole life
 * @max_retries: the resends that the two sides agreed on
 * @left: the agreed resends left for the current message
 * @early_left: the early ones
 * @copy: an &enum cm_copy
 * @armed: if false, @timer is to do nothing
 * @strict: a deadline is set, and @end is that
 * @as_linux: the settings ask for Linux's timing
 * @held: the message is a DREQ that was entered in cm_device.dreqs
 * @pace: the message's place in pacing; changed under cm_peer.lock too, like @pace_item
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
	u8 max_retries;
	u8 left;
	u8 early_left;
	u8 copy;
	bool armed:1;
	bool held:1;
	bool strict;
	bool as_linux;
	enum cm_pace pace:8;
	struct cm_flow *flow;
	struct list_head pace_item;
};

/**
 * struct cm_turns - a listener's undelivered requests; under cm_device.lock
 * @taken: the number that are being resolved and offered
 * @waiting_count: the number that await their turn
 * @waiting: their ids, oldest first
 */
struct cm_turns {
	unsigned int taken;
	unsigned int waiting_count;
	struct list_head waiting;
};

/**
 * struct cm_place - the room that a peer's request takes; under cm_device.lock
 * @port: where it is pending, or NULL; changed under cm_id.lock too
 * @pending_item: in cm_port.pending
 * @flow: its counter in cm_port.flows
 * @since: its arrival, in jiffies
 * @waits_for: the listener at which it awaits its turn, or NULL
 * @waiting_item: in that listener's cm_turns.waiting
 */
struct cm_place {
	struct cm_port *port;
	struct list_head pending_item;
	unsigned int *flow;
	unsigned long since;
	struct cm_id *waits_for;
	struct list_head waiting_item;
};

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
 * @turns: for a listener, its undelivered requests
 * @place: for a peer's request, the room that it takes
 * @lock: guards the members below
 * @state: the protocol state
 * @history: the states before it, a byte each, counting from one
 * @ended: the id was destroyed, or its handler returned non-zero
 * @muted: no callback may start
 * @held: its events wait until its listener admits it
 * @draining: the work item or the receiving thread is seeing to @events
 * @passive: the id was made for a peer's request, which @request identifies
 * @migrated: @av is the former alternate path, and @alt_av only keeps the old one
 * @busy: the number of running callbacks and calls that use the device
 * @born: the hawser_stamp() of its creation; constant
 * @told: that of the peer's DREQ
 * @events: &struct cm_event that wait for delivery
 * @prompt_handler: see ib_cm_set_prompt_handler(); may be NULL
 * @tid: the transaction that our next answer belongs to
 * @request: see @passive
 * @lap_digest: a hash of the LAP that we last took, or 0
 * @creator: the process that made it, or its listener; only to be shown
 * @meeting: while its peer-to-peer REQ is unanswered, its entry; otherwise NULL
 * @remote: the peer's identity
 * @terms: the connection's parameters
 * @av: the primary path
 * @alt_av: the alternate path
 * @source: where @av starts, on RoCE
 * @renewed_gid: the entry for @source after its return, if that was lent; counted, or NULL
 * @offer: between a LAP and its APR, the path that is to replace that; or NULL
 * @lingers_in: the count of its port that it is in, by linger.c; or NULL
 * @resend: the timer
 * @kept: our latest message, to be resent or repeated
 *
 * Without lock debugging this just fits in 1 KiB, past which kmalloc() would take 2.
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
	struct cm_turns turns;
	struct cm_place place;

	spinlock_t lock; /* see above */
	enum cm_state state;
	u64 history;
	bool ended;
	bool muted;
	bool held;
	bool draining;
	bool passive;
	bool migrated;
	unsigned int busy;
	u32 born;
	u32 told;
	struct list_head events;
	ib_cm_prompt_handler prompt_handler;
	u64 tid;
	struct cm_request_key request;
	u32 lap_digest;
	pid_t creator;
	struct cm_meeting *meeting;
	struct cm_remote remote;
	struct cm_terms terms;
	struct cm_av av;
	struct cm_av alt_av;
	struct cm_source source;
	const struct ib_gid_attr *renewed_gid;
	struct cm_av *offer;
	atomic_t *lingers_in;
	struct cm_resend resend;
	struct cm_mad kept;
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
 * @listener: for a new request, who it is for; holds one of its @refs
 * @key: for a request or a LAP, its identity
 * @from: for a message, its origin; otherwise zero
 * @msg: the message
 */
struct cm_event {
	struct list_head item;
	enum ib_cm_event_type type;
	struct cm_id *listener;
	struct cm_request_key key;
	struct cm_origin from;
	struct cm_msg msg;
};

static inline struct cm_id *to_cm_id(struct ib_cm_id *pub)
{
	return container_of(pub, struct cm_id, pub);
}

/* For the comparison functions of trees. */
static inline int cm_order(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* main.c */
extern struct workqueue_struct *cm_event_wq;
extern struct workqueue_struct *cm_timer_wq;
extern struct workqueue_struct *cm_reply_wq;

/* device.c */
extern struct ib_client cm_client;
extern struct rw_semaphore cm_devices_lock;
extern struct list_head cm_devices;
struct cm_device *cm_device_find(struct ib_device *device);
void cm_device_put(struct cm_device *dev);

/* id.c */
struct cm_id *cm_id_create(struct cm_device *dev, ib_cm_handler handler,
			   void *context, gfp_t gfp);
struct cm_id *cm_id_find(struct cm_device *dev, u32 local_id);
struct cm_id *cm_id_next(struct cm_device *dev, unsigned long *index);
void cm_id_free(struct cm_id *id);
bool cm_id_enter(struct cm_id *id);
void cm_id_leave(struct cm_id *id);
void cm_id_finish(struct cm_id *id, enum cm_input how);
void cm_id_unplug(struct cm_id *id);

static inline void cm_id_ref(struct cm_id *id)
{
	refcount_inc(&id->refs);
}

/* Process context only, since the last reference takes the lock of cm_device.ids. */
static inline void cm_id_unref(struct cm_id *id)
{
	if (refcount_dec_and_test(&id->refs))
		cm_id_free(id);
}

/* Drop a reference while holding another, in any context. */
static inline void cm_id_unref_held(struct cm_id *id)
{
	refcount_dec(&id->refs);
}

/* step.c */
int cm_step(struct cm_id *id, enum cm_input input, struct cm_msg *msg);
int cm_step_event(struct cm_id *id, enum cm_input input, struct cm_event *ev);
int cm_call(struct cm_id *id, enum cm_input input, struct cm_msg *msg);

static inline bool cm_allows(struct cm_id *id, enum cm_input input)
{
	lockdep_assert_held(&id->lock);
	return cm_fsm_lookup(id->state, input).valid;
}

/* event.c */
struct cm_event *cm_event_alloc(gfp_t gfp);
void cm_event_free(struct cm_event *ev);
void cm_event_queue(struct cm_id *id, struct cm_event *ev);
void cm_event_kick(struct cm_id *id);
void cm_event_prompt(struct cm_id *id, enum cm_input input, struct cm_event *ev);
void cm_events_discard(struct cm_id *id);
void cm_event_work(struct work_struct *work);
enum cm_input cm_handler_verdict(int ret);

/* receive.c */
void cm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
		struct ib_mad_recv_wc *recv);
bool cm_reject_stale(struct cm_event *ev, struct cm_id *old);

/* request.c */
void cm_request_receive(struct cm_event *ev);
void cm_request_adopt(struct cm_id *id, const struct cm_event *ev);
void cm_request_describe_own(struct cm_id *id, struct cm_event *ev,
			     struct sa_path_rec paths[2],
			     struct ib_cm_req_event_param *param);
void cm_request_deliver(struct cm_id *id, struct cm_event *ev);

/* admit.c */
bool cm_admit(struct cm_id *id, const struct cm_event *ev, struct cm_ousted ousted[CM_OUSTED_MAX]);
void cm_oust(const struct cm_ousted ousted[CM_OUSTED_MAX]);
void cm_admit_withdraw(struct cm_id *id);
void cm_admit_next(struct cm_id *listener);
void cm_admit_update(struct cm_id *id, enum cm_state state);

/* linger.c */
bool cm_linger_begin(struct cm_id *id, enum cm_state state);
void cm_linger_end(struct cm_id *id);

/* lap.c */
void cm_lap_receive(struct cm_id *id, struct cm_event *ev);
void cm_lap_settle(struct cm_id *id, bool agreed);
int cm_lap_migrate(struct cm_id *id);

/* meeting.c */
struct cm_meeting *cm_meeting_alloc(const struct cm_msg *req, __be64 service_id);
void cm_meeting_begin(struct cm_id *id, struct cm_meeting *meeting);
void cm_meeting_end(struct cm_id *id);
bool cm_meeting_receive(struct cm_event *ev);

/* listen.c */
struct cm_id *cm_listen_find(struct cm_device *dev, const struct cm_msg *msg);
bool cm_listen_unshare(struct cm_id *id);
void cm_listen_stop(struct cm_id *id);
unsigned int cm_listen_shares(struct cm_id *id);

/* remote.c */
int cm_remote_claim(struct cm_id *id, const struct cm_msg *msg, u32 qpn,
		    struct cm_id **old);
struct cm_id *cm_remote_find(struct cm_device *dev, u64 guid, u32 remote_id);
struct cm_id *cm_remote_find_request(struct cm_device *dev,
				     const struct cm_msg *msg);
bool cm_remote_has_qp(struct cm_id *id);
void cm_remote_forget(struct cm_id *id);

/* answers.c */
void cm_answers_init(struct cm_device *dev);
void cm_answers_exit(struct cm_device *dev);
void cm_answers_add(struct cm_id *id);
bool cm_answers_crossed(const struct cm_event *ev);

/* resend.c */
void cm_resend_init(struct cm_id *id);
void cm_resend_await(struct cm_id *id);
void cm_resend_begin(struct cm_id *id);
void cm_resend_answered(struct cm_id *id);
bool cm_resend_stop(struct cm_id *id);
void cm_resend_extend(struct cm_id *id, u8 service_timeout, bool again);
bool cm_resend_ask_later(struct cm_id *id);
void cm_resend_limit(struct cm_id *id, u8 resends);
void cm_resend_timewait(struct cm_id *id);

/* settings.c */
u32 cm_setting(const struct cm_id *id, enum hawser_option option);
u32 cm_window_size(const struct cm_id *id, unsigned int credits);
void cm_settings_inherit(struct cm_id *id, const struct cm_id *listener);

/* peer.c */
struct cm_peer *cm_peer_get(struct cm_port *port, const struct rdma_ah_attr *ah);
void cm_peer_put(struct cm_peer *peer);

/* pacing.c */
bool cm_pace_join(struct cm_id *id);
void cm_pace_release(struct cm_id *id);
void cm_pace_vacate(struct cm_id *id, bool expired);
void cm_pace_leave(struct cm_id *id);
bool cm_pace_early(struct cm_id *id);
void cm_pace_measure(struct cm_id *id, u32 ms, bool answered);
u32 cm_pace_overdue_ms(struct cm_id *id);

static inline bool cm_is_request(enum cm_kind kind)
{
	return kind == CM_REQ || kind == CM_SIDR_REQ;
}

/* dreq.c */
int cm_dreq_init(void);
void cm_dreq_exit(void);
void cm_dreq_hold(struct cm_id *id);
void cm_dreq_release(struct cm_id *id);
void cm_dreq_send_for_qp(struct cm_device *dev, u32 qpn);

/* source.c */
bool cm_source_exists(const struct rdma_ah_attr *ah);
void cm_source_note(struct cm_id *id);
const struct ib_gid_attr *cm_source_lookup(const struct cm_id *id);
const struct ib_gid_attr *cm_source_lend(struct cm_id *id);
void cm_source_release(struct cm_id *id);

/* For a copy of an address, which holds no reference. */
static inline void cm_ah_set_source(struct rdma_ah_attr *ah, const struct ib_gid_attr *entry)
{
	ah->grh.sgid_attr = entry;
	ah->grh.sgid_index = entry->index;
}

/* ah.c */
struct cm_ah;
void cm_ah_put(struct cm_ah *ah);
void cm_post_to_peer(struct cm_peer *peer, const struct rdma_ah_attr *attr,
		     struct ib_mad_send_buf *buf);
void cm_post_alone(struct cm_port *port, struct rdma_ah_attr *attr, struct ib_mad_send_buf *buf);
void cm_ah_invalidate(struct cm_port *port);
void cm_ah_flush(struct cm_port *port);

/* send.c */
void cm_send_init(struct cm_port *port);
u64 cm_new_tid(struct cm_port *port);
void cm_mad_free(struct cm_port *port, struct ib_mad_send_buf *buf);
void cm_post(const struct cm_id *id, const struct cm_mad *mad, bool again);
void cm_send_drain(struct cm_port *port, unsigned int rest);
void cm_send_throttle(struct cm_port *port);
void cm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);
void cm_reply(const struct cm_event *ev, enum cm_kind kind, u16 status);

static inline void cm_send(struct cm_id *id, bool again)
{
	lockdep_assert_held(&id->lock);
	cm_post(id, &id->kept, again);
}

/* wayback.c */
int cm_wayback_init(void);
void cm_wayback_exit(void);
bool cm_origin_is_ipv4(const struct cm_origin *from);
int cm_av_from_origin(const struct cm_origin *from, struct cm_av *av);

/* path.c */
int cm_av_from_path(struct cm_device *dev, struct sa_path_rec *path,
		    const struct ib_gid_attr *sgid, struct cm_av *av);
void cm_av_release(struct cm_av *av);
void cm_path_to_wire(struct sa_path_rec *path, u8 ack_delay,
		     struct cm_wire_path *wire);
void cm_path_from_wire(const struct cm_origin *from,
		       const struct cm_wire_path *wire,
		       const struct cm_terms *terms, struct sa_path_rec *path);
bool cm_path_present(const struct cm_wire_path *wire);

/* sysfs.c */
void cm_sysfs_init(void);
int cm_sysfs_add(struct cm_port *port);
void cm_sysfs_remove(struct cm_port *port);

static inline void cm_count(struct cm_port *port, enum cm_traffic group,
			    enum cm_kind kind)
{
	atomic_long_inc(&port->traffic[group][kind]);
}

/* An id can outlast its consumer's module, and %ps would then print an address. */
static inline ib_cm_handler cm_shown_handler(const struct cm_id *id)
{
	return kref_read(&id->users) ? id->pub.cm_handler : NULL;
}

/* inspect.c */
void cm_inspect_id(struct seq_file *s, struct cm_id *id);
void cm_inspect_step(struct cm_id *id, enum cm_input input, enum cm_phrase phrase,
		     const struct cm_msg *msg);
void cm_message_failed(const struct cm_event *ev, const char *what);

/* record.c */
int cm_failures_show(struct seq_file *s, void *unused);

/* debugfs.c */
extern struct hawser_stat cm_objects[CM_OBJECTS + 1];
void cm_debugfs_init(void);
void cm_debugfs_exit(void);
void cm_dropped(enum cm_drop why);

static inline void cm_object_add(enum cm_object kind, long n)
{
	atomic_long_add(n, &cm_objects[kind].value);
}

#endif
