/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a port keeps about each port that it sends to. */
#ifndef CM_PEER_H
#define CM_PEER_H

#include "core.h"

/* One peer can need several AHs: one for each source address and traffic class. */
#define CM_PEER_AHS 4

/**
 * struct cm_window - the slots of one class of message; under cm_peer.lock
 * @used: the slots that are taken
 * @credits: those that fast answers have added
 * @flows: how many flows share them
 */
struct cm_window {
	unsigned int used;
	unsigned int credits;
	unsigned int flows;
};

struct cm_peer_address {
	union ib_gid gid;
	u32 lid;
};

/**
 * struct cm_peer - a port that we send to
 * @node: in cm_port.peers, under cm_device.lock
 * @refs: held by each &struct cm_av and &struct cm_flow, and by the work items while queued
 * @port: ours; constant, and its device is counted
 * @address: the peer's; constant
 * @lock: guards the next three, and the flows
 * @flows: &struct cm_flow by key
 * @requests: the window of REQs and SIDR_REQs
 * @replies: that of REPs, DREQs and LAPs
 * @tx_lock: guards the next two, and is held while posting, to keep the order
 * @ahs: the cached AHs, newest first; counted
 * @tx_queue: &struct cm_unposted: a MAD that has no AH yet, and all after it
 * @tx_work: creates the AHs, and empties @tx_queue
 * @ah_expiry: empties @ahs
 */
struct cm_peer {
	struct rb_node node;
	refcount_t refs;
	struct cm_port *port;
	struct cm_peer_address address;

	spinlock_t lock; /* see above */
	struct rb_root flows;
	struct cm_window requests;
	struct cm_window replies;

	spinlock_t tx_lock; /* see above */
	struct cm_ah *ahs[CM_PEER_AHS];
	struct list_head tx_queue;
	struct work_struct tx_work;
	struct delayed_work ah_expiry;
};

struct cm_peer *cm_peer_find(struct cm_port *port, const struct cm_peer_address *address,
			     struct cm_peer *fresh);
void cm_peer_put(struct cm_peer *peer);
struct cm_peer *cm_peer_next(struct cm_port *port, struct cm_peer *previous);

#endif
