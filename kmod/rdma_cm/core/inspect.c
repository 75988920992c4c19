// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What rdma_cm reports about its ids; docs/inspect.md has the fields. None of the id's
 * locks is taken, so that this works while their holder is stuck.
 */
#include <linux/seq_file.h>

#include "core.h"

/* The upper bounds of the histogram of connect times. One more bucket takes the rest. */
static const u32 cma_connect_bounds_us[] = {
	100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000,
	1000000, 2500000, 5000000, 10000000, 30000000,
};

#define CMA_CONNECT_BOUNDS ARRAY_SIZE(cma_connect_bounds_us)

static DEFINE_PER_CPU(long [CMA_CONNECT_BOUNDS + 1], cma_connects);
static DEFINE_PER_CPU(long, cma_connects_us);

/* Add ib_cm's side of the id, if it has one. Returns false if its state is not wanted. */
static bool cma_record_protocol(struct hawser_record *rec, struct cma_id *id, enum cma_state state,
				struct cma_device *dev, const struct hawser_query *query)
{
	bool connection = state == CMA_CONNECT || state == CMA_DISCONNECT;
	bool wanted = hawser_query_state(query, cma_state_name(state));
	__be32 conn_id = READ_ONCE(id->conn_id);
	int ret;

	if (!dev || !conn_id || !(connection || wanted))
		return wanted;

	/* While there is a connection, the protocol's state is the one that counts. */
	ret = ib_cm_inspect(dev->ib, conn_id, connection ? query : NULL, rec);
	if (ret > 0)
		hawser_record_add(rec, "id=%08x", be32_to_cpu(conn_id));
	return ret < 0 ? wanted : ret;
}

/* One line of the "connections" file. The caller holds the RCU read lock. */
void cma_show_connection(struct seq_file *s, struct cma_id *id)
{
	enum cma_state state = READ_ONCE(id->state);
	struct cma_device *dev = READ_ONCE(id->dev);
	struct hawser_query *query = s->private;
	struct hawser_record rec = {};
	struct hawser_party party;

	cma_id_party(id, &party);
	if (!hawser_query_party(query, &party) || !cma_record_protocol(&rec, id, state, dev, query))
		return;

	hawser_record_party(&rec, "", &party);
	seq_write(s, rec.text, rec.len);
	seq_printf(s, "\tkey=%p\tstate=%s\tage_ms=%llu\tpassive=%d\tspace=%#x\tqpn=%u",
		   id, cma_state_name(state), hawser_stamp_age_ms(id->created), id->passive,
		   id->pub.ps, id->qp_num);
	seq_printf(s, "\tnetns=%u\tin_handler=%d\tremoving=%d", cma_link(id)->net->ns.inum,
		   mutex_is_locked(&id->handler_lock), dev && cma_device_closed(dev, id));
	if (!id->user)
		seq_printf(s, "\thandler=%s", hawser_query_handler(query, id->pub.event_handler));
	if (id->wildcard.owner)
		seq_printf(s, "\tproxy_of=%p", id->wildcard.owner);
	else if (state == CMA_LISTEN)
		seq_printf(s, "\tcontext=%p", id->pub.context);
	seq_putc(s, '\n');
}

/* The id's connect has had its event. */
void cma_connect_ended(struct cma_id *id, bool accepted)
{
	s64 us = ktime_us_delta(ktime_get(), id->connecting);
	unsigned int i = 0;

	lockdep_assert_held(&id->handler_lock);

	WRITE_ONCE(id->connecting, 0);
	if (!accepted)
		return;
	while (i < CMA_CONNECT_BOUNDS && us > cma_connect_bounds_us[i])
		i++;
	this_cpu_inc(cma_connects[i]);
	this_cpu_add(cma_connects_us, us);
}

int cma_connect_times_show(struct seq_file *s, void *unused)
{
	long count = 0;
	unsigned int i;

	for (i = 0; i < CMA_CONNECT_BOUNDS; i++) {
		count += hawser_percpu_sum(cma_connects[i]);
		seq_printf(s, "within_us=%u\tcount=%ld\n", cma_connect_bounds_us[i], count);
	}
	count += hawser_percpu_sum(cma_connects[i]);
	seq_printf(s, "sum_us=%ld\tcount=%ld\n", hawser_percpu_sum(cma_connects_us), count);
	return 0;
}
