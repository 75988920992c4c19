/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lines of debugfs that are for programs: key=value fields between tabs. A line
 * describes an id or a failure, and never holds a message's private data.
 */
#ifndef HAWSER_RECORD_H
#define HAWSER_RECORD_H

#include <linux/jiffies.h>
#include <linux/math64.h>
#include <linux/string.h>

#define HAWSER_RECORD_SIZE 384

/**
 * struct hawser_record - a line that is being put together; it starts as zeros
 * @len: the length of @text
 * @text: the fields so far; what does not fit is cut off
 */
struct hawser_record {
	unsigned int len;
	char text[HAWSER_RECORD_SIZE];
};

__printf(2, 3) void hawser_record_add(struct hawser_record *rec, const char *fmt, ...);
void hawser_record_failure(const struct hawser_record *rec, bool passive);

/* Add a name that a user has chosen, so that it cannot end its field or line. */
static inline void hawser_record_name(struct hawser_record *rec, const char *key,
				      const char *name, size_t size)
{
	hawser_record_add(rec, "%s=%*pEhp", key, (int)strnlen(name, size), name);
}

#define HAWSER_STAMP_MS 100

/* The time in tenths of a second, of which 32 bits last for 13 years. */
static inline u32 hawser_stamp(void)
{
	return div_u64(get_jiffies_64(), HZ * HAWSER_STAMP_MS / MSEC_PER_SEC);
}

static inline u64 hawser_stamp_age_ms(u32 stamp)
{
	return (u64)(hawser_stamp() - stamp) * HAWSER_STAMP_MS;
}

#endif
