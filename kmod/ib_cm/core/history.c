// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The history of failures, for all of Hawser's modules. Nothing comes here while
 * connections succeed. Whoever knows a failure's cause records it, and only once.
 *
 * Three things keep a storm from pushing out a rare failure. Repeats share a line.
 * The failures of peers' requests, of which a peer can cause any number, have a table
 * of their own. And a full table gives up a line of the cause that has the most.
 */
#include <linux/jhash.h>
#include <linux/seq_file.h>

#include "core.h"

#define CM_FAILURES 256

static const char * const cm_cause_names[HAWSER_CAUSES] = {
	[HAWSER_NO_LISTENER]		= "no_listener",
	[HAWSER_APPLICATION_REJECT]	= "application_reject",
	[HAWSER_BACKLOG_FULL]		= "backlog_full",
	[HAWSER_SILENT_PEER]		= "silent_peer",
	[HAWSER_SLOW_PEER]		= "slow_peer",
	[HAWSER_SLOW_APPLICATION]	= "slow_application",
	[HAWSER_STALE_CONNECTION]	= "stale_connection",
	[HAWSER_GAVE_UP]		= "gave_up",
	[HAWSER_PORT_FULL]		= "port_full",
	[HAWSER_PACED]			= "paced",
	[HAWSER_SEND_FAILED]		= "send_failed",
	[HAWSER_IMPAIRED]		= "impaired",
	[HAWSER_NO_ROUTE]		= "no_route",
	[HAWSER_NO_DEVICE]		= "no_device",
	[HAWSER_BAD_ADDRESS]		= "bad_address",
	[HAWSER_ADDRESS_IN_USE]		= "address_in_use",
	[HAWSER_PEER_MOVED]		= "peer_moved",
	[HAWSER_LINK_CHANGED]		= "link_changed",
	[HAWSER_DEVICE_REMOVED]		= "device_removed",
	[HAWSER_REJECTED]		= "rejected",
	[HAWSER_CALL_FAILED]		= "call_failed",
	[HAWSER_ERROR]			= "error",
};

/**
 * struct cm_failure - a line of the history
 * @key: see &struct hawser_record
 * @cause: likewise
 * @count: how often it was recorded
 * @first: when it first was
 * @last: when it last was
 */
struct cm_failure {
	u32 key;
	enum hawser_cause cause;
	u64 count;
	ktime_t first;
	ktime_t last;
};

/**
 * struct cm_history - the failures of one side; under cm_history_lock
 * @used: the number of @lines
 * @shares: the same for each cause
 * @totals: each cause's failures since the module was loaded
 * @lines: in no order
 * @texts: each line's latest fields; apart from @lines, so that a search reads little
 */
struct cm_history {
	unsigned int used;
	unsigned int shares[HAWSER_CAUSES];
	u64 totals[HAWSER_CAUSES];
	struct cm_failure lines[CM_FAILURES];
	char texts[CM_FAILURES][HAWSER_RECORD_SIZE];
};

/* Nests inside every other lock. */
static DEFINE_SPINLOCK(cm_history_lock);
/* Indexed by hawser_record.passive. */
static struct cm_history cm_histories[2];

/**
 * hawser_record_why() - begin the line of a failure or a wait
 * @rec: an empty line
 * @layer: the caller's module
 * @why: the reason
 *
 * Context: Any.
 */
void hawser_record_why(struct hawser_record *rec, const char *layer, struct hawser_why why)
{
	rec->cause = why.cause;
	hawser_record_add(rec, "layer=%s\twhat=%s\tby=%s", layer, cm_cause_names[why.cause],
			  why.by);
	if (why.detail)
		hawser_record_add(rec, "detail=%s", why.detail);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_why, HAWSER_INTERNAL);

/**
 * hawser_record_subject() - add the id that has failed or waits
 * @rec: the line
 * @party: the id
 * @passive: the peer began
 *
 * A failure repeats another if the fields so far and the parties are the same, but for
 * the pid and the requester's port. Fields that are added later may differ.
 *
 * Context: Any.
 */
void hawser_record_subject(struct hawser_record *rec, const struct hawser_party *party,
			   bool passive)
{
	struct hawser_party common = *party;

	common.owner.pid = 0;
	if (passive)
		common.ends.dst_port = 0;
	else if (common.ends.dst_port)
		common.ends.src_port = 0;
	if (rec->cause == HAWSER_DEVICE_REMOVED)
		memset(&common.ends, 0, sizeof(common.ends));

	rec->key = jhash(&common, sizeof(common), jhash(rec->text, rec->len, passive));
	rec->passive = passive;
	hawser_record_add(rec, "passive=%d\tfold=%08x", passive, rec->key);
	hawser_record_party(rec, "", party);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_subject, HAWSER_INTERNAL);

static bool cm_failure_goes_first(const struct cm_history *history, const struct cm_failure *a,
				  const struct cm_failure *b)
{
	return (cm_order(history->shares[a->cause], history->shares[b->cause]) ?:
		ktime_compare(b->last, a->last)) > 0;
}

/* Returns the line that @rec repeats, or else a new one. */
static struct cm_failure *cm_failure_for(struct cm_history *history,
					 const struct hawser_record *rec)
{
	struct cm_failure *line, *victim = history->lines;

	lockdep_assert_held(&cm_history_lock);

	for (line = history->lines; line < history->lines + history->used; line++) {
		if (line->key == rec->key && line->cause == rec->cause)
			return line;
		if (cm_failure_goes_first(history, line, victim))
			victim = line;
	}

	if (history->used < CM_FAILURES) {
		history->used++;
	} else {
		line = victim;
		history->shares[line->cause]--;
	}
	history->shares[rec->cause]++;
	*line = (struct cm_failure) { rec->key, rec->cause, .first = ktime_get_boottime() };
	return line;
}

/**
 * hawser_record_failure() - enter a line in the history of failures
 * @rec: the line, with its reason and its subject
 * @count: the number of ids that it stands for
 *
 * Context: Any.
 */
void hawser_record_failure(const struct hawser_record *rec, unsigned int count)
{
	struct cm_history *history = &cm_histories[rec->passive];
	struct cm_failure *line;
	unsigned long flags;

	spin_lock_irqsave(&cm_history_lock, flags);
	history->totals[rec->cause] += count;
	line = cm_failure_for(history, rec);
	line->count += count;
	line->last = ktime_get_boottime();
	memcpy(history->texts[line - history->lines], rec->text, rec->len + 1);
	spin_unlock_irqrestore(&cm_history_lock, flags);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_failure, HAWSER_INTERNAL);

int cm_failures_show(struct seq_file *s, void *unused)
{
	const struct cm_history *history;
	const struct cm_failure *line;
	int i;

	for (i = 0; i < 2 * CM_FAILURES && !seq_has_overflowed(s); i++) {
		history = &cm_histories[i / CM_FAILURES];
		line = &history->lines[i % CM_FAILURES];
		spin_lock_irq(&cm_history_lock);
		if (line->count)
			seq_printf(s, "age_ms=%lld\tspan_ms=%lld\tcount=%llu\t%s\n",
				   ktime_ms_delta(ktime_get_boottime(), line->last),
				   ktime_ms_delta(line->last, line->first), line->count,
				   history->texts[i % CM_FAILURES]);
		spin_unlock_irq(&cm_history_lock);
	}
	return 0;
}

int cm_causes_show(struct seq_file *s, void *unused)
{
	int i;

	spin_lock_irq(&cm_history_lock);
	for (i = 0; i < HAWSER_CAUSES; i++)
		seq_printf(s, "what=%s\tactive=%llu\tpassive=%llu\n", cm_cause_names[i],
			   cm_histories[false].totals[i], cm_histories[true].totals[i]);
	spin_unlock_irq(&cm_history_lock);
	return 0;
}
