// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Narrowing a file of ids before it is read. Putting an id in words costs far more than
 * skipping it. A query may let too much through, so the reader still has to filter.
 */
#include <linux/inet.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "core.h"

static int cm_query_set_network(struct hawser_query *query, char *text)
{
	const char *host = strsep(&text, "/");
	u8 prefix;

	if (!text || kstrtou8(text, 10, &prefix) || prefix > 128 ||
	    !in6_pton(host, -1, query->network.s6_addr, -1, NULL))
		return -EINVAL;
	query->prefix = prefix;
	return 0;
}

/* Add a term to a &struct hawser_query. */
int cm_query_set(void *private, const char *key, char *value)
{
	struct hawser_query *query = private;

	if (!strcmp(key, "network"))
		return cm_query_set_network(query, value);
	if (!strcmp(key, "alone"))
		return kstrtobool(value, &query->alone);

	if (!strcmp(key, "port")) {
		if (kstrtou16(value, 10, &query->port))
			return -EINVAL;
		query->has_port = true;
	} else if (!strcmp(key, "device")) {
		strscpy(query->device, value, sizeof(query->device));
	} else if (!strcmp(key, "owner")) {
		if (kstrtoint(value, 10, &query->pid))
			query->pid = 0;
		strscpy(query->owner, value, sizeof(query->owner));
		strreplace(query->owner, '-', '_');
	} else if (!strcmp(key, "states")) {
		snprintf(query->states, sizeof(query->states), ",%s,", value);
	} else {
		return -EINVAL;
	}
	return 0;
}

/* Pass the one key=value in @buf to @take, with the private data of a seq_file and its lock. */
ssize_t cm_term_write(struct file *file, const char __user *buf, size_t count,
		      int (*take)(void *private, const char *key, char *value))
{
	struct seq_file *s = file->private_data;
	char *text, *value, *key;
	int ret = -EINVAL;

	if (count > HAWSER_RECORD_SIZE)
		return ret;
	text = memdup_user_nul(buf, count);
	if (IS_ERR(text))
		return PTR_ERR(text);
	if (count && text[count - 1] == '\n')
		text[count - 1] = '\0';

	value = text;
	key = strsep(&value, "=");
	mutex_lock(&s->lock);
	if (value)
		ret = take(s->private, key, value);
	mutex_unlock(&s->lock);
	kfree(text);
	return ret ?: count;
}

/**
 * hawser_query_write() - the write operation of a file of ids
 * @file: a seq_file whose private data starts with a &struct hawser_query
 * @buf: one key=value
 * @count: its length
 * @pos: is left as it is
 *
 * Return: @count, or a negative errno.
 */
ssize_t hawser_query_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	return cm_term_write(file, buf, count, cm_query_set);
}
EXPORT_SYMBOL_NS_GPL(hawser_query_write, HAWSER_INTERNAL);

static bool cm_query_owner(const struct hawser_query *query, struct hawser_owner owner)
{
	strreplace(owner.name, '-', '_');
	return !strcmp(query->owner, owner.name) || (query->pid && query->pid == owner.pid);
}

/**
 * hawser_query_party() - whether a reader wants an id, going by all but its state
 * @query: the reader's
 * @party: the id
 *
 * Return: true if it does.
 */
bool hawser_query_party(const struct hawser_query *query, const struct hawser_party *party)
{
	const struct hawser_ends *ends = &party->ends;

	if (query->device[0] && strcmp(query->device, party->device))
		return false;
	if (query->has_port && query->port != ends->src_port && query->port != ends->dst_port)
		return false;
	if (query->owner[0] && !cm_query_owner(query, party->owner))
		return false;
	return ipv6_prefix_equal(&query->network, &ends->src, query->prefix) ||
	       ipv6_prefix_equal(&query->network, &ends->dst, query->prefix);
}
EXPORT_SYMBOL_NS_GPL(hawser_query_party, HAWSER_INTERNAL);

/**
 * hawser_query_state() - whether a reader wants ids in a state
 * @query: the reader's
 * @state: its name
 *
 * Return: true if it does.
 */
bool hawser_query_state(const struct hawser_query *query, const char *state)
{
	const char *at = query->states;
	size_t len = strlen(state);

	if (!*at)
		return true;
	while ((at = strchr(at, ',')))
		if (!strncmp(++at, state, len) && at[len] == ',')
			return true;
	return false;
}
EXPORT_SYMBOL_NS_GPL(hawser_query_state, HAWSER_INTERNAL);

/**
 * hawser_query_handler() - name a callback, without searching the symbols for each id anew
 * @query: the reader's
 * @handler: the callback, or NULL
 *
 * Return: the name, until the next call.
 */
const char *hawser_query_handler(struct hawser_query *query, const void *handler)
{
	if (handler != query->handler || !query->handler_name[0])
		snprintf(query->handler_name, sizeof(query->handler_name), "%ps", handler);
	query->handler = handler;
	return query->handler_name;
}
EXPORT_SYMBOL_NS_GPL(hawser_query_handler, HAWSER_INTERNAL);
