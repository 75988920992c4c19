// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The history of failures, for all of Hawser's modules. Nothing comes here while
 * connections succeed.
 *
 * A peer can cause any number of failures by sending requests. So those have a
 * table of their own, and cannot push out the failures of what this host began.
 * A line that is in its table already is only counted.
 */
#include <linux/jhash.h>
#include <linux/seq_file.h>

#include "core.h"

#define CM_FAILURES 256

/**
 * struct cm_failure - a line of the history; under cm_failures_lock
 * @hash: of @text
 * @count: how often it was recorded, or 0 if the entry is free
 * @first: when it first was
 * @last: when it last was
 * @text: the line
 */
struct cm_failure {
	u32 hash;
	u64 count;
	ktime_t first;
	ktime_t last;
	char text[HAWSER_RECORD_SIZE];
};

/* Nests inside every other lock. */
static DEFINE_SPINLOCK(cm_failures_lock);
static struct cm_failure cm_failures[2 * CM_FAILURES];

/**
 * hawser_record_add() - add fields to a line
 * @rec: the line
 * @fmt: one field, or several with tabs in between
 * @...: the values
 *
 * Context: Any.
 */
void hawser_record_add(struct hawser_record *rec, const char *fmt, ...)
{
	va_list args;

	if (rec->len)
		rec->len += scnprintf(rec->text + rec->len, sizeof(rec->text) - rec->len, "\t");
	va_start(args, fmt);
	rec->len += vscnprintf(rec->text + rec->len, sizeof(rec->text) - rec->len, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_add, HAWSER_INTERNAL);

/* Returns the entry that has @text, or else reuses the least recently recorded one. */
static struct cm_failure *cm_failure_entry(struct cm_failure *table, const char *text, u32 hash)
{
	struct cm_failure *entry, *oldest = table;

	lockdep_assert_held(&cm_failures_lock);

	for (entry = table; entry < table + CM_FAILURES; entry++) {
		if (entry->hash == hash && !strcmp(entry->text, text))
			return entry;
		if (entry->last < oldest->last)
			oldest = entry;
	}
	oldest->hash = hash;
	oldest->count = 0;
	strscpy(oldest->text, text, sizeof(oldest->text));
	return oldest;
}

/**
 * hawser_record_failure() - enter a line in the history of failures
 * @rec: the line
 * @passive: it is about a peer's request, rather than one of this host's
 *
 * Context: Any.
 */
void hawser_record_failure(const struct hawser_record *rec, bool passive)
{
	u32 hash = jhash(rec->text, rec->len, 0);
	struct cm_failure *entry;
	unsigned long flags;

	spin_lock_irqsave(&cm_failures_lock, flags);
	entry = cm_failure_entry(&cm_failures[passive * CM_FAILURES], rec->text, hash);
	entry->last = ktime_get_boottime();
	if (!entry->count++)
		entry->first = entry->last;
	spin_unlock_irqrestore(&cm_failures_lock, flags);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_failure, HAWSER_INTERNAL);

int cm_failures_show(struct seq_file *s, void *unused)
{
	const struct cm_failure *entry;
	int i;

	for (i = 0; i < ARRAY_SIZE(cm_failures); i++) {
		entry = &cm_failures[i];
		spin_lock_irq(&cm_failures_lock);
		if (entry->count)
			seq_printf(s, "age_ms=%lld\tspan_ms=%lld\tcount=%llu\tpassive=%d\t%s\n",
				   ktime_ms_delta(ktime_get_boottime(), entry->last),
				   ktime_ms_delta(entry->last, entry->first), entry->count,
				   i >= CM_FAILURES, entry->text);
		spin_unlock_irq(&cm_failures_lock);
	}
	return 0;
}
