// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a destination address to a device, a source address and the peer's link address. */
#include <linux/slab.h>
#include <hawser/addr.h>

#include "addr.h"

/*
 * ib_core starts to listen for the neighbour only after it has asked for it. If the
 * answer is quicker, as on a veth, the lookup sleeps for its whole timeout. So a
 * lookup of this length comes first, where that adds at most an eighth.
 */
#define CMA_FIRST_LOOKUP_MS 20

/**
 * struct cma_lookup - an IP route and neighbour lookup in ib_core
 * @id: its id, which cancels an unanswered lookup before it is destroyed
 * @key: for the address cache
 * @link: ib_core's work area, so that a failure leaves the id as it was
 * @src: the source address that was chosen
 * @status: the result
 * @retry_ms: the timeout of a second lookup, should this one time out; or 0
 *
 * ib_core writes the members until CMA_PENDING_ADDR is posted, and cma_id.lock guards
 * them after.
 */
struct cma_lookup {
	struct cma_id *id;
	struct cma_cache_key key;
	struct rdma_dev_addr link;
	union cma_addr src;
	int status;
	unsigned long retry_ms;
};

/* This runs on a queue that all lookups share, so it leaves the rest to our own. */
static void cma_lookup_done(int status, struct sockaddr *src,
			    struct rdma_dev_addr *link, void *context)
{
	struct cma_lookup *lookup = context;
	struct cma_id *id = lookup->id;

	hawser_addr_answered(&lookup->link);
	lookup->status = status;
	cma_addr_copy(&lookup->src, src);
	if (!status)
		cma_cache_add(&lookup->key, &lookup->src, link);

	/* Once the bit is set, a destroy no longer waits for this callback. */
	cma_id_get(id);
	/* Pairs with the tests of the bit in cma_deliver() and cma_resolve_cancel(). */
	smp_mb();
	cma_post(id, CMA_PENDING_ADDR);
	cma_id_put(id);
}

static int cma_lookup_ask(struct cma_id *id, struct cma_lookup *lookup, unsigned long timeout_ms)
{
	lookup->link = *cma_link(id);
	lookup->src = *cma_src(id);
	lookup->status = 0;
	cma_cache_make_key(id, &lookup->key);
	if (cma_cache_find(&lookup->key, &lookup->src, &lookup->link)) {
		cma_post_result(id, CMA_PENDING_ADDR);
		return 0;
	}
	return fallible_int(rdma_resolve_ip(&cma_src(id)->sa, &cma_dst(id)->sa, &lookup->link,
					    timeout_ms, cma_lookup_done, false, lookup));
}

static int cma_lookup_start(struct cma_id *id, unsigned long timeout_ms)
{
	struct cma_lookup *lookup = fallible_alloc(kzalloc(sizeof(*lookup), hawser_gfp()));
	int ret;

	if (!lookup)
		return -ENOMEM;

	lookup->id = id;
	if (timeout_ms >= 8 * CMA_FIRST_LOOKUP_MS)
		lookup->retry_ms = timeout_ms;
	ret = cma_lookup_ask(id, lookup, lookup->retry_ms ? CMA_FIRST_LOOKUP_MS : timeout_ms);
	if (ret) {
		kfree(lookup);
		return ret;
	}

	id->lookup = lookup;
	cma_object_add(CMA_OBJ_LOOKUP, 1);
	return 0;
}

/* Returns true if the lookup has started again. */
static bool cma_lookup_retry(struct cma_id *id, struct cma_lookup *lookup)
{
	unsigned long timeout_ms = lookup->retry_ms;
	int ret;

	if (lookup->status != -ETIMEDOUT || !timeout_ms)
		return false;

	lookup->retry_ms = 0;
	ret = cma_lookup_ask(id, lookup, timeout_ms);
	if (ret)
		lookup->status = ret;
	return !ret;
}

static void cma_lookup_free(struct cma_id *id)
{
	if (!id->lookup)
		return;

	kfree(id->lookup);
	id->lookup = NULL;
	cma_object_add(CMA_OBJ_LOOKUP, -1);
}

/* ib_core searches all lookups for the one to cancel, so an answered one is only freed. */
void cma_resolve_cancel(struct cma_id *id)
{
	struct cma_lookup *lookup = id->lookup;

	lockdep_assert_held(&id->lock);

	if (lookup && !test_bit_acquire(CMA_PENDING_ADDR, &id->pending))
		hawser_addr_cancel(&lookup->link);
	cma_lookup_free(id);
}

static int cma_lookup_apply(struct cma_id *id, const struct cma_lookup *lookup)
{
	struct rdma_dev_addr old_link = *cma_link(id);
	union cma_addr old_src = *cma_src(id);
	int ret;

	*cma_link(id) = lookup->link;
	cma_port_set_addr(id, cma_src(id), &lookup->src);
	if (id->dev)
		return 0;

	ret = cma_acquire_by_src(id);
	if (ret) {
		*cma_link(id) = old_link;
		cma_port_set_addr(id, cma_src(id), &old_src);
	}
	return ret;
}

static void cma_lookup_failed(struct cma_id *id, const struct cma_lookup *lookup, int status)
{
	const char *detail = "route";

	if (!lookup->status)
		detail = "no_rdma";
	else if (status == -ETIMEDOUT)
		detail = "neighbour";
	cma_link_failed(id, HAWSER_WHY(NO_ROUTE, "local_stack", detail), lookup->link.bound_dev_if,
			status);
}

bool cma_resolve_report(struct cma_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->lock);

	if (id->lookup && cma_lookup_retry(id, id->lookup))
		return false;
	if (id->lookup)
		event->status = id->lookup->status ?: cma_lookup_apply(id, id->lookup);
	if (event->status)
		cma_lookup_failed(id, id->lookup, event->status);
	cma_lookup_free(id);
	cma_restrack_add(id);

	cma_set_state(id, event->status ? CMA_ADDR_BOUND : CMA_ADDR_RESOLVED);
	event->event = event->status ? RDMA_CM_EVENT_ADDR_ERROR :
				       RDMA_CM_EVENT_ADDR_RESOLVED;
	return true;
}

/* This host, and AF_IB addresses, need no lookup. */
static int cma_resolve_without_lookup(struct cma_id *id)
{
	bool loopback = cma_addr_is_any(cma_dst(id));
	union ib_gid dgid;
	int ret;

	if (!id->dev) {
		ret = loopback ? cma_acquire_loopback(id) : cma_acquire_by_subnet(id);
		if (ret)
			return ret;
	}

	if (loopback)
		rdma_addr_get_sgid(cma_link(id), &dgid);
	else
		memcpy(&dgid, &cma_dst(id)->ib.sib_addr, sizeof(dgid));
	rdma_addr_set_dgid(cma_link(id), &dgid);
	cma_post_result(id, CMA_PENDING_ADDR);
	return 0;
}

/* Bind to @given, or to the wildcard that suits @dst. */
static int cma_bind_for(struct cma_id *id, const struct sockaddr *given,
			const union cma_addr *dst)
{
	bool wildcard = !given || !given->sa_family;
	union cma_addr src = {};
	int ret;

	if (wildcard)
		src.sa.sa_family = dst->sa.sa_family;
	else
		cma_addr_copy(&src, given);
	if (wildcard && dst->sa.sa_family == AF_INET6)
		src.in6.sin6_scope_id = dst->in6.sin6_scope_id;
	if (wildcard && dst->sa.sa_family == AF_IB)
		src.ib.sib_pkey = dst->ib.sib_pkey;

	ret = cma_bind(id, &src, dst);
	if (ret)
		return ret;
	if (src.sa.sa_family != dst->sa.sa_family) {
		ret = cma_call_failed(id, "resolve_addr", -EINVAL);
		cma_unbind(id);
		return ret;
	}
	if (wildcard && cma_addr_is_link_local(dst))
		cma_link(id)->bound_dev_if = dst->in6.sin6_scope_id;
	return 0;
}

int cma_resolve_addr(struct cma_id *id, const struct sockaddr *src,
		     const union cma_addr *dst, unsigned long timeout_ms)
{
	struct hawser_why why;
	int ret = 0;

	lockdep_assert_held(&id->lock);

	if (id->state != CMA_ADDR_BOUND)
		ret = cma_bind_for(id, src, dst);
	else if (cma_family(id) != dst->sa.sa_family)
		ret = cma_call_failed(id, "resolve_addr", -EINVAL);
	else
		cma_port_set_addr(id, cma_dst(id), dst);
	if (ret)
		return ret;

	if (cma_addr_is_any(dst) || dst->sa.sa_family == AF_IB) {
		ret = cma_resolve_without_lookup(id);
		why = HAWSER_WHY(NO_DEVICE, "local_stack", "no_port");
	} else {
		ret = cma_lookup_start(id, timeout_ms);
		why = HAWSER_WHY(NO_ROUTE, "local_stack", "route");
	}
	if (!ret)
		cma_set_state(id, CMA_ADDR_QUERY);
	else if (ret == -ENOMEM)
		cma_call_failed(id, "resolve_addr", ret);
	else
		cma_id_failed(id, why, ret);
	cma_restrack_add(id);
	return ret;
}
