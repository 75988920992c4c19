/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lines of debugfs that are for programs: key=value fields between tabs. A line
 * describes an id or a failure, and never holds a message's private data.
 */
#ifndef HAWSER_RECORD_H
#define HAWSER_RECORD_H

#include <linux/in6.h>
#include <linux/jiffies.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/string.h>

struct file;
struct trace_seq;

#define HAWSER_RECORD_SIZE 512
#define HAWSER_DEVICE_SIZE 64

/**
 * struct hawser_owner - whose an id is; a copy, since a failure can outlast its owner
 * @pid: the process, or 0 for a module
 * @name: its name, padded with zeros; empty if the owner is unknown
 */
struct hawser_owner {
	pid_t pid;
	char name[16];
};

/**
 * struct hawser_ends - the addresses of an rdma_cm id; zero where it has none
 * @src: ours: one of IPv6, a mapped one of IPv4, or a GID
 * @dst: the peer's
 * @src_port: our port
 * @dst_port: the peer's
 */
struct hawser_ends {
	struct in6_addr src;
	struct in6_addr dst;
	u16 src_port;
	u16 dst_port;
};

/**
 * struct hawser_party - all that tells an operator which id is meant
 * @device: the name of its device, or empty
 * @owner: its owner
 * @ends: its addresses
 */
struct hawser_party {
	char device[HAWSER_DEVICE_SIZE];
	struct hawser_owner owner;
	struct hawser_ends ends;
};

/* docs/inspect.md explains each, and tests/guest/inspect must stage it. */
enum hawser_cause {
	HAWSER_NO_LISTENER,
	HAWSER_APPLICATION_REJECT,
	HAWSER_BACKLOG_FULL,
	HAWSER_SILENT_PEER,
	HAWSER_SLOW_PEER,
	HAWSER_SLOW_APPLICATION,
	HAWSER_STALE_CONNECTION,
	HAWSER_GAVE_UP,
	HAWSER_PORT_FULL,
	HAWSER_PACED,
	HAWSER_SEND_FAILED,
	HAWSER_IMPAIRED,
	HAWSER_NO_ROUTE,
	HAWSER_NO_DEVICE,
	HAWSER_BAD_ADDRESS,
	HAWSER_ADDRESS_IN_USE,
	HAWSER_PEER_MOVED,
	HAWSER_LINK_CHANGED,
	HAWSER_DEVICE_REMOVED,
	HAWSER_REJECTED,
	HAWSER_CALL_FAILED,
	HAWSER_ERROR,
	HAWSER_CAUSES
};

/**
 * struct hawser_why - the reason for a failure or a wait
 * @cause: its kind
 * @by: who brought it about, or owes the answer
 * @detail: a word that narrows @cause, or NULL
 */
struct hawser_why {
	enum hawser_cause cause;
	const char *by;
	const char *detail;
};

#define HAWSER_WHY(kind, who, ...) ((struct hawser_why) { HAWSER_##kind, who, __VA_ARGS__ })

/**
 * struct hawser_record - a line that is being put together; it starts as zeros
 * @cause: for a failure, from hawser_record_why()
 * @key: what its repeats have in common, from hawser_record_subject()
 * @passive: likewise: it is about a peer's request, rather than one of this host's
 * @len: the length of @text
 * @text: the fields so far; what does not fit is cut off
 */
struct hawser_record {
	enum hawser_cause cause;
	u32 key;
	bool passive;
	unsigned int len;
	char text[HAWSER_RECORD_SIZE];
};

/**
 * struct hawser_query - which ids one reader of a file wants; under seq_file.lock
 * @device: their device, or empty for any
 * @owner: their owner's name, or empty
 * @states: their states, between commas, or empty
 * @pid: with @owner, a process that matches whatever its name, or 0
 * @has_port: whether @port is set
 * @port: that of either end
 * @network: the address of either end starts like this
 * @prefix: for so many bits
 * @alone: leave out the ids of ib_cm that rdma_cm shows
 * @handler: the last one that hawser_query_handler() was asked for
 * @handler_name: its name
 */
struct hawser_query {
	char device[HAWSER_DEVICE_SIZE];
	char owner[sizeof_field(struct hawser_owner, name)];
	char states[HAWSER_RECORD_SIZE];
	pid_t pid;
	bool has_port;
	u16 port;
	struct in6_addr network;
	u8 prefix;
	bool alone;
	const void *handler;
	char handler_name[128];
};

/* ib_cm/core/record.c */
__printf(2, 3) void hawser_record_add(struct hawser_record *rec, const char *fmt, ...);
void hawser_record_party(struct hawser_record *rec, const char *prefix,
			 const struct hawser_party *party);
const char *hawser_trace_party(struct trace_seq *seq, const struct hawser_party *party);

/* ib_cm/core/history.c */
void hawser_record_why(struct hawser_record *rec, const char *layer, struct hawser_why why);
void hawser_record_subject(struct hawser_record *rec, const struct hawser_party *party,
			   bool passive);
void hawser_record_failure(const struct hawser_record *rec, unsigned int count);

/* ib_cm/core/query.c */
ssize_t hawser_query_write(struct file *file, const char __user *buf, size_t count, loff_t *pos);
bool hawser_query_party(const struct hawser_query *query, const struct hawser_party *party);
bool hawser_query_state(const struct hawser_query *query, const char *state);
const char *hawser_query_handler(struct hawser_query *query, const void *handler);

/* Add a name that a user has chosen, so that it cannot end its field or line. */
static inline void hawser_record_name(struct hawser_record *rec, const char *key,
				      const char *name, size_t size)
{
	hawser_record_add(rec, "%s=%*pEhp", key, (int)strnlen(name, size), name);
}

static inline void hawser_owner_set_current(struct hawser_owner *owner)
{
	owner->pid = task_tgid_nr(current);
	strscpy_pad(owner->name, current->group_leader->comm, sizeof(owner->name));
}

#define HAWSER_STAMP_MS 100

/* A wait that is shorter, and has needed no resend, is in the normal course of things. */
#define HAWSER_LONG_WAIT_MS 1000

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
