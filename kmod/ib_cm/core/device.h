/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What ib_cm keeps about a device and its ports. */
#ifndef CM_DEVICE_H
#define CM_DEVICE_H

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/xarray.h>
#include <hawser/ib_cm.h>

#include "ib_cm/proto/wire.h"

/* The per-port counters in sysfs; each exists for every kind of message. */
enum cm_traffic {
	CM_TX_MSGS,
	CM_TX_RETRIES,
	CM_RX_MSGS,
	CM_RX_DUPLICATES,
	CM_TRAFFIC_GROUPS
};

#define CM_REQUESTERS 1024
#define CM_AV_CACHE_SIZE 32

/**
 * struct cm_av_cache_key - all that a RoCE response AV depends on; it has no padding
 * @remote: the sender's GID
 * @local: the one that it sent to
 * @links: ib_cm_link_changes() before the lookup
 * @vlan: the packet's VLAN, or U16_MAX
 * @network: its &enum rdma_network_type
 */
struct cm_av_cache_key {
	union ib_gid remote;
	union ib_gid local;
	u32 links;
	u16 vlan;
	u16 network;
};

/**
 * struct cm_av_cache_entry - a response AV that was resolved recently
 * @key: what it was resolved for
 * @resolved: when, in jiffies
 * @ah: the result; its GID entry is not counted, and only to be compared
 */
struct cm_av_cache_entry {
	struct cm_av_cache_key key;
	unsigned long resolved;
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
 *	cm_device.lock, like the next three; holds no reference.
 * @renewed: takes those whose grace was renewed
 * @pending_count: how many the two lists have; pacing reads it without the lock
 * @requesters: the same count for each requester; see table/backlog.c
 * @timewait: the number of ids in that state
 * @closing: likewise
 * @sends_begun: counts the MADs that were made
 * @sends_done: counts those that were completed or dropped
 * @unposted: the number of MADs that wait for a peer's worker
 * @drained: woken as @sends_done moves, and as @unposted reaches zero
 * @stalled_at: @sends_done at the start of the last wait that timed out; has no lock
 * @stopped_at: the same for the much longer wait of a flush
 * @ahs_cached: the number of AHs that its peers have cached
 * @av_cache: response AVs, by a hash of the sender; under cm_device.lock
 * @traffic: message counts
 */
struct cm_port {
	struct cm_device *dev;
	struct ib_mad_agent *agent;
	u32 num;
	atomic_t tid;
	struct rb_root peers;
	struct list_head pending;
	struct list_head renewed;
	unsigned int pending_count;
	unsigned int requesters[CM_REQUESTERS];
	atomic_t timewait;
	atomic_t closing;
	atomic_t sends_begun;
	atomic_t sends_done;
	atomic_t unposted;
	wait_queue_head_t drained;
	int stalled_at;
	int stopped_at;
	atomic_t ahs_cached;
	struct cm_av_cache_entry av_cache[CM_AV_CACHE_SIZE];
	atomic_long_t traffic[CM_TRAFFIC_GROUPS][CM_KINDS];
};

/**
 * struct cm_device - everything that ib_cm keeps about one device
 * @kref: held by the registration, each id and each peer
 * @rcu: for cm_device_find()
 * @ib: the device; constant, but not to be followed once it has been removed
 * @guid: its node GUID; constant
 * @ack_delay: its local CA ACK delay; constant
 * @gone: removal has begun; set under both @lock and the lock of @ids
 * @ids: every &struct cm_id by its local id; holds no reference
 * @next_id: under the lock of @ids
 * @id_salt: turns an index of @ids into a local id; constant
 * @dreqs: ids whose DREQ pacing has queued, by local QP number; see sm/dreq.c
 * @events: for changes of its addresses
 * @lock: guards the members below
 * @replies: the number of replies without an id that are being sent
 * @held: messages that wait for a connection to end; see table/held.c
 * @held_count: the number of those, and of those that are being received again
 * @exact: listeners on one service id
 * @masked: listeners on a range of them
 * @p2p_reqs: &struct cm_p2p_req, one for each unanswered peer-to-peer REQ
 * @by_remote_id: ids by remote communication id, to spot duplicates
 * @by_remote_qp: ids by the peer's QP, to spot stale connections
 * @rej_cache: recently rejected REQs; see table/rej_cache.c
 * @rej_ages: the same, oldest first
 * @rej_count: how many there are
 * @rej_sweep: expires them
 * @item: in cm_devices, under cm_devices_lock or RCU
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
	struct list_head held;
	unsigned int held_count;
	struct rb_root exact;
	struct list_head masked;
	struct list_head p2p_reqs;
	struct rb_root by_remote_id;
	struct rb_root by_remote_qp;
	struct rb_root rej_cache;
	struct list_head rej_ages;
	unsigned int rej_count;
	struct delayed_work rej_sweep;

	struct list_head item;
	struct cm_port ports[];
};

/* With SR-IOV, mlx4 maps each id to another for the wire. Nothing shows whether that is on. */
static inline bool cm_may_map_ids(const struct cm_device *dev)
{
	return dev->ib->ops.driver_id == RDMA_DRIVER_MLX4;
}

#endif
