// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What rdma_cm reports about its ids and its failures; docs/inspect.md has the
 * fields. None of the id's locks is taken, so that this works while their holder is
 * stuck.
 */
#include <linux/seq_file.h>

#include "core.h"

static void cma_record_addr(struct hawser_record *rec, const char *key,
			    const union cma_addr *addr)
{
	if (addr->sa.sa_family == AF_IB)
		hawser_record_add(rec, "%s=[%pI6c]:%u", key, &addr->ib.sib_addr,
				  cma_addr_port(addr));
	else if (addr->sa.sa_family)
		hawser_record_add(rec, "%s=%pISpc", key, &addr->sa);
}

static void cma_record_device(struct hawser_record *rec, const struct ib_device *device)
{
	hawser_record_name(rec, "device", device->name, sizeof(device->name));
}

static void cma_record_id(struct hawser_record *rec, struct cma_id *id)
{
	struct cma_device *dev;

	/* Removal waits for RCU after the last id has detached. */
	rcu_read_lock();
	dev = READ_ONCE(id->dev);
	if (dev)
		cma_record_device(rec, dev->ib);
	rcu_read_unlock();

	cma_record_addr(rec, "src", cma_src(id));
	cma_record_addr(rec, "dst", cma_dst(id));
	if (id->conn_id)
		hawser_record_add(rec, "id=%08x", be32_to_cpu(id->conn_id));
	if (id->user)
		hawser_record_add(rec, "pid=%d", id->pid);
	else
		hawser_record_add(rec, "handler=%ps", id->pub.event_handler);
}

/* One line of the "connections" file. @arg is that file. */
void cma_inspect_id(struct cma_id *id, void *arg)
{
	struct hawser_record rec = {};
	struct seq_file *s = arg;

	cma_record_id(&rec, id);
	seq_printf(s, "%s\tkey=%p\tstate=%s\tage_ms=%llu\tpassive=%d\tspace=%#x\tqpn=%u",
		   rec.text, id, cma_state_name(READ_ONCE(id->state)),
		   hawser_stamp_age_ms(id->created), id->passive, id->pub.ps, id->qp_num);
	seq_printf(s, "\tnetns=%u\tin_handler=%d\tremoving=%d", cma_link(id)->net->ns.inum,
		   mutex_is_locked(&id->handler_lock), id->dev && cma_device_closed(id->dev, id));
	if (id->wildcard.owner)
		seq_printf(s, "\tproxy_of=%p", id->wildcard.owner);
	else if (READ_ONCE(id->state) == CMA_LISTEN)
		seq_printf(s, "\tcontext=%p", id->pub.context);
	seq_putc(s, '\n');
}

/* Record a failure of @id, which the caller keeps from being destroyed. */
void cma_id_failed(struct cma_id *id, const char *what, int status)
{
	struct task_struct *task = id->res.task;
	struct hawser_record rec = {};

	hawser_record_add(&rec, "layer=rdma_cm\twhat=%s\tstatus=%d", what, status);
	cma_record_id(&rec, id);
	/* The process may be gone by the time that anyone asks. */
	if (id->user && task)
		hawser_record_name(&rec, "comm", task->comm, sizeof(task->comm));
	hawser_record_failure(&rec, id->passive || READ_ONCE(id->state) == CMA_LISTEN);
}

/* Record that the request on ib_cm's id @conn matches no listener. */
void cma_request_failed(const struct cma_request *req, const struct ib_cm_id *conn,
			const char *what)
{
	struct hawser_record rec = {};

	hawser_record_add(&rec, "layer=rdma_cm\twhat=%s\tid=%08x", what,
			  be32_to_cpu(conn->local_id));
	cma_record_device(&rec, req->device);
	cma_record_addr(&rec, "src", &req->local);
	cma_record_addr(&rec, "dst", &req->remote);
	hawser_record_failure(&rec, true);
}

/* Record that @dev is going while ids use it. One line stands for them all. */
void cma_device_failed(const struct cma_device *dev)
{
	struct hawser_record rec = {};

	hawser_record_add(&rec, "layer=rdma_cm\twhat=removal");
	cma_record_device(&rec, dev->ib);
	hawser_record_failure(&rec, false);
}
