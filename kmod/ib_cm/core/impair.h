/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Dropping, delaying and duplicating messages on purpose, for "hawser impair". */
#ifndef CM_IMPAIR_H
#define CM_IMPAIR_H

#include <linux/jump_label.h>

#include "core.h"

#define CM_IMPAIR_ALWAYS 1000000

enum cm_direction {
	CM_RECEIVING,
	CM_SENDING,
	CM_DIRECTIONS
};

/**
 * struct cm_rule - which messages to impair, and how
 * @owner: who made it; set before it starts, like the next seven
 * @query: their device, the port of either end, and the peer's network
 * @kinds: for each direction, a bit for each &enum cm_kind
 * @action: what to do
 * @delay_ms: for how long, if that is to delay
 * @chance: how many of %CM_IMPAIR_ALWAYS to hit
 * @count: the most to hit, or 0 for no limit
 * @seed: decides which
 * @work: delivers @delayed, and ends the rule
 * @item: in cm_rules; under cm_impair_lock, like all below
 * @on: it has started, and @work has not yet seen @end pass
 * @end: in jiffies
 * @delayed: &struct cm_delayed, oldest first
 * @matched: the messages that it could have hit
 * @hit: those that it did
 * @hits: their sum
 * @spared: those that it chose, but let pass for lack of room
 */
struct cm_rule {
	struct hawser_owner owner;
	struct hawser_query query;
	unsigned long kinds[CM_DIRECTIONS];
	enum cm_impairment action;
	u32 delay_ms;
	u32 chance;
	u32 count;
	u32 seed;
	struct delayed_work work;

	struct list_head item;
	bool on;
	unsigned long end;
	struct list_head delayed;
	u64 matched[CM_DIRECTIONS][CM_KINDS];
	u64 hit[CM_DIRECTIONS][CM_KINDS];
	u64 hits;
	u64 spared;
};

/**
 * struct cm_delayed - the head of a message's copy that is to go on later
 * @item: in cm_rule.delayed, under cm_impair_lock
 * @due: when, in jiffies; constant, like the next three
 * @ids: see &struct cm_transit
 * @port: where; its device's removal delivers the copy early
 * @deliver: passes the message on, and frees the copy; may sleep
 */
struct cm_delayed {
	struct list_head item;
	unsigned long due;
	u32 ids[2];
	struct cm_port *port;
	void (*deliver)(struct cm_delayed *delayed);
};

/**
 * struct cm_transit - a message that is about to be sent or received
 * @port: ours
 * @direction: which of the two
 * @kind: its kind
 * @ids: the communication ids of its sender and its recipient, or 0
 * @passive: the peer began its connection
 * @party: that connection, as far as it is known
 * @copy: returns a copy with its @deliver set, or NULL; must not sleep
 */
struct cm_transit {
	struct cm_port *port;
	enum cm_direction direction;
	enum cm_kind kind;
	u32 ids[2];
	bool passive;
	struct hawser_party party;
	struct cm_delayed *(*copy)(const struct cm_transit *transit);
};

DECLARE_STATIC_KEY_FALSE(cm_impair_key);
extern spinlock_t cm_impair_lock;
extern struct list_head cm_rules;

static inline bool cm_impairing(void)
{
	return static_branch_unlikely(&cm_impair_key);
}

void cm_rule_init(struct cm_rule *rule);
void cm_rule_start(struct cm_rule *rule, u32 duration_ms);
void cm_rule_stop(struct cm_rule *rule);
bool cm_impair(struct cm_transit *transit);
void cm_impair_flush(struct cm_device *dev);

#endif
