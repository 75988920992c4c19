// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Putting a line together, for all of Hawser's modules. docs/inspect.md has the fields. */
#include <linux/trace_seq.h>
#include <net/ipv6.h>

#include "core.h"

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

	if (rec->len && rec->len < sizeof(rec->text) - 1)
		rec->text[rec->len++] = '\t';
	va_start(args, fmt);
	rec->len += vscnprintf(rec->text + rec->len, sizeof(rec->text) - rec->len, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_add, HAWSER_INTERNAL);

static void cm_record_end(struct hawser_record *rec, const char *prefix, const char *key,
			  const struct in6_addr *host, u16 port)
{
	if (ipv6_addr_v4mapped(host))
		hawser_record_add(rec, "%s%s=%pI4:%u", prefix, key, &host->s6_addr32[3], port);
	else if (port || !ipv6_addr_any(host))
		hawser_record_add(rec, "%s%s=[%pI6c]:%u", prefix, key, host, port);
}

/**
 * hawser_record_party() - add what is known of an id's device, addresses and owner
 * @rec: the line
 * @prefix: goes before each key, for a line that names two parties
 * @party: the id
 *
 * Context: Any.
 */
void hawser_record_party(struct hawser_record *rec, const char *prefix,
			 const struct hawser_party *party)
{
	const struct hawser_owner *owner = &party->owner;

	if (party->device[0])
		hawser_record_add(rec, "%sdevice=%*pEhp", prefix, (int)strlen(party->device),
				  party->device);
	cm_record_end(rec, prefix, "src", &party->ends.src, party->ends.src_port);
	cm_record_end(rec, prefix, "dst", &party->ends.dst, party->ends.dst_port);
	if (owner->pid)
		hawser_record_add(rec, "%spid=%d", prefix, owner->pid);
	if (owner->name[0])
		hawser_record_add(rec, "%s%s=%*pEhp", prefix, owner->pid ? "comm" : "module",
				  (int)strnlen(owner->name, sizeof(owner->name)), owner->name);
}
EXPORT_SYMBOL_NS_GPL(hawser_record_party, HAWSER_INTERNAL);

/**
 * hawser_trace_party() - hawser_record_party() for TP_printk()
 * @seq: the tracepoint's scratch buffer
 * @party: the id
 *
 * Return: the fields, in @seq.
 */
const char *hawser_trace_party(struct trace_seq *seq, const struct hawser_party *party)
{
	const char *text = trace_seq_buffer_ptr(seq);
	struct hawser_record rec = {};

	hawser_record_party(&rec, "", party);
	trace_seq_putmem(seq, rec.text, rec.len + 1);
	return text;
}
EXPORT_SYMBOL_NS_GPL(hawser_trace_party, HAWSER_INTERNAL);
