// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who holds which port, and who listens on it. One hash table serves every port
 * space of every network namespace, with a lock per bucket; an id is its own
 * entry, so binding allocates nothing.
 */
#include <linux/slab.h>
#include <net/netns/hash.h>

#include "core.h"

#define CMA_BUCKETS 16384

struct cma_bucket {
	spinlock_t lock; /* both lists, and the addresses of the ids on them */
	struct hlist_head bound;
	struct hlist_head listening;
};

static struct cma_bucket *cma_buckets;

int cma_ports_init(void)
{
	int i;

	cma_buckets = fallible_alloc(kvcalloc(CMA_BUCKETS, sizeof(*cma_buckets), GFP_KERNEL));
	if (!cma_buckets)
		return -ENOMEM;
	for (i = 0; i < CMA_BUCKETS; i++)
		spin_lock_init(&cma_buckets[i].lock);
	return 0;
}

void cma_ports_exit(void)
{
	kvfree(cma_buckets);
}

/* A key is the low half of a service id: the port space, then the port. */
static struct cma_bucket *cma_bucket(const struct net *net, u32 key)
{
	return &cma_buckets[(key + net_hash_mix(net)) % CMA_BUCKETS];
}

static struct cma_bucket *cma_bucket_of(struct cma_id *id)
{
	return cma_bucket(cma_link(id)->net, id->binding.key);
}

static bool cma_on_port(struct cma_id *id, const struct net *net, u32 key)
{
	return id->binding.key == key && net_eq(cma_link(id)->net, net);
}

/* Returns 0 if @id and @other can hold one port, or else why not. */
typedef int cma_conflict_test(struct cma_id *id, struct cma_id *other);

static int cma_conflict_exclusive(struct cma_id *id, struct cma_id *other)
{
	if (id->options.afonly && READ_ONCE(other->options.afonly) &&
	    cma_family(id) != cma_family(other))
		return 0;
	if (cma_addr_is_any(cma_src(id)) || cma_addr_is_any(cma_src(other)))
		return -EADDRNOTAVAIL;
	return cma_addr_same_host(cma_src(id), cma_src(other)) ? -EADDRINUSE : 0;
}

static int cma_conflict_explicit(struct cma_id *id, struct cma_id *other)
{
	if (id->options.reuseaddr && READ_ONCE(other->options.reuseaddr))
		return 0;
	return cma_conflict_exclusive(id, other);
}

static bool cma_hosts_differ(const union cma_addr *a, const union cma_addr *b)
{
	return !cma_addr_is_any(a) && !cma_addr_is_any(b) && !cma_addr_same_host(a, b);
}

/* An ephemeral port is shared by connections that differ in anything else. */
static int cma_conflict_ephemeral(struct cma_id *id, struct cma_id *other)
{
	u16 port = cma_addr_port(cma_dst(id));
	u16 other_port = cma_addr_port(cma_dst(other));

	if ((port && other_port && port != other_port) ||
	    cma_hosts_differ(cma_src(id), cma_src(other)) ||
	    cma_hosts_differ(cma_dst(id), cma_dst(other)))
		return 0;
	return -EADDRNOTAVAIL;
}

static int cma_find_conflict(struct cma_bucket *bucket, struct cma_id *id, u32 key,
			     cma_conflict_test *test)
{
	struct cma_id *other;
	int ret;

	lockdep_assert_held(&bucket->lock);

	hlist_for_each_entry(other, &bucket->bound, binding.bound) {
		if (other == id || !cma_on_port(other, cma_link(id)->net, key))
			continue;
		ret = test(id, other);
		if (ret && test != cma_conflict_ephemeral)
			cma_port_clashed(id, other, ret);
		if (ret)
			return ret;
	}
	return 0;
}

static int cma_take_port(struct cma_id *id, u16 space, u16 port, cma_conflict_test *test)
{
	u32 key = space << 16 | port;
	struct cma_bucket *bucket = cma_bucket(cma_link(id)->net, key);
	int ret;

	spin_lock(&bucket->lock);
	ret = cma_find_conflict(bucket, id, key, test);
	if (!ret) {
		cma_addr_set_port(cma_src(id), port);
		id->binding.key = key;
		hlist_add_head(&id->binding.bound, &bucket->bound);
		cma_object_add(CMA_OBJ_BOUND_PORT, 1);
	}
	spin_unlock(&bucket->lock);
	return ret;
}

static int cma_take_any_port(struct cma_id *id, u16 space)
{
	u32 start = get_random_u32(), count, i;
	int low, high;

	inet_get_local_port_range(cma_link(id)->net, &low, &high);
	count = high - low + 1;
	start %= count;

	for (i = 0; i < count; i++) {
		if (!cma_take_port(id, space, low + (start + i) % count,
				   cma_conflict_ephemeral))
			return 0;
		cond_resched();
	}
	cma_id_failed(id, HAWSER_WHY(ADDRESS_IN_USE, "local_stack", "ephemeral"), -EADDRNOTAVAIL);
	return -EADDRNOTAVAIL;
}

/*
 * Choose the port space of an AF_IB address. Its service id may give some or all of the
 * bits, and an id of RDMA_PS_IB takes the first space that matches. Leaves only the port
 * space in the service id. Returns 0 if none matches.
 */
static u16 cma_ib_space(struct cma_id *id)
{
	static const u16 spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	struct sockaddr_ib *src = &cma_src(id)->ib;
	u64 mask = be64_to_cpu(src->sib_sid_mask) & RDMA_IB_IP_PS_MASK;
	int i;

	for (i = 0; i < ARRAY_SIZE(spaces); i++) {
		u64 prefix = (u64)spaces[i] << 16;

		if ((id->pub.ps != RDMA_PS_IB && id->pub.ps != spaces[i]) ||
		    ((be64_to_cpu(src->sib_sid) ^ prefix) & mask))
			continue;
		src->sib_sid = cpu_to_be64(prefix);
		return spaces[i];
	}
	return 0;
}

static u16 cma_space(struct cma_id *id)
{
	enum rdma_ucm_port_space ps = id->pub.ps;

	if (cma_family(id) == AF_IB)
		return cma_ib_space(id);
	if (ps == RDMA_PS_TCP || ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB || ps == RDMA_PS_IB)
		return ps;
	return 0;
}

/* Take the port of the id's source address, or if that is 0, pick one. */
int cma_port_reserve(struct cma_id *id)
{
	u16 port = cma_addr_port(cma_src(id));
	u16 space = cma_space(id);

	lockdep_assert_held(&id->lock);

	if (!space)
		return cma_call_failed(id, "bind", -EPROTONOSUPPORT);
	if (!port)
		return cma_take_any_port(id, space);
	if (port < PROT_SOCK && !capable(CAP_NET_BIND_SERVICE))
		return cma_call_failed(id, "bind", -EACCES);
	return cma_take_port(id, space, port, cma_conflict_explicit);
}

/* A listener cannot share its address, even if it was bound with reuseaddr. */
int cma_port_make_exclusive(struct cma_id *id)
{
	struct cma_bucket *bucket;
	int ret;

	lockdep_assert_held(&id->lock);
	if (!id->options.reuseaddr)
		return 0;

	bucket = cma_bucket_of(id);
	spin_lock(&bucket->lock);
	ret = cma_find_conflict(bucket, id, id->binding.key, cma_conflict_exclusive);
	if (!ret)
		WRITE_ONCE(id->options.reuseaddr, false);
	spin_unlock(&bucket->lock);
	return ret;
}

static bool cma_port_unlink(struct cma_id *id, struct hlist_node *node)
{
	struct cma_bucket *bucket;

	/* Adjacent entries change the pointer, but never to or from NULL. */
	if (hlist_unhashed_lockless(node))
		return false;

	bucket = cma_bucket_of(id);
	spin_lock(&bucket->lock);
	hlist_del_init(node);
	spin_unlock(&bucket->lock);
	return true;
}

void cma_port_release(struct cma_id *id)
{
	lockdep_assert_held(&id->lock);

	if (cma_port_unlink(id, &id->binding.bound))
		cma_object_add(CMA_OBJ_BOUND_PORT, -1);
}

/* Change the source or destination of an id that others may be comparing with. */
void cma_port_set_addr(struct cma_id *id, union cma_addr *which,
		       const union cma_addr *value)
{
	struct cma_bucket *bucket = cma_bucket_of(id);

	lockdep_assert_held(&id->lock);

	spin_lock(&bucket->lock);
	*which = *value;
	spin_unlock(&bucket->lock);
}

/* Let requests find @id, which is attached and stays so until it is taken out. */
void cma_port_listen(struct cma_id *id)
{
	struct cma_bucket *bucket = cma_bucket_of(id);

	spin_lock(&bucket->lock);
	hlist_add_head(&id->binding.listening, &bucket->listening);
	spin_unlock(&bucket->lock);
}

void cma_port_unlisten(struct cma_id *id)
{
	cma_port_unlink(id, &id->binding.listening);
}

static bool cma_serves(struct cma_id *id, const struct cma_request *req)
{
	union cma_addr *src = cma_src(id), asked = req->local;
	int ifindex = cma_link(id)->bound_dev_if;

	if (id->pub.device != req->device)
		return false;
	if (!req->netdev)
		return cma_family(id) == AF_IB &&
		       (!id->pub.port_num || id->pub.port_num == req->port);

	/* A link-local address is valid on one interface only. */
	if (cma_addr_is_link_local(&asked)) {
		if (ifindex && ifindex != req->netdev->ifindex)
			return false;
		asked.in6.sin6_scope_id = src->in6.sin6_scope_id;
	}

	if (cma_family(id) == AF_IB)
		return true;
	if (cma_addr_is_any(src))
		return !id->options.afonly || cma_family(id) == asked.sa.sa_family;
	return cma_addr_same_host(src, &asked);
}

/* Returns a listener on the port of @req with a reference, or NULL. */
static struct cma_id *cma_lookup_listener(const struct cma_request *req, bool any_address)
{
	u32 key = be64_to_cpu(req->service_id);
	struct cma_bucket *bucket;
	const struct net *net;
	struct cma_id *id;

	rcu_read_lock();
	net = req->netdev ? dev_net(req->netdev) : &init_net;
	bucket = cma_bucket(net, key);
	spin_lock(&bucket->lock);
	hlist_for_each_entry(id, &bucket->listening, binding.listening) {
		if (cma_on_port(id, net, key) && (any_address || cma_serves(id, req))) {
			cma_id_get(id);
			break;
		}
	}
	spin_unlock(&bucket->lock);
	rcu_read_unlock();
	return id;
}

/*
 * Returns the listener for @req with a reference, or NULL. This is what lets ids
 * on different addresses, and in different namespaces, share an ib_cm listener.
 */
struct cma_id *cma_port_find_listener(const struct cma_request *req)
{
	return cma_lookup_listener(req, false);
}

/* For a request that no listener serves: describe one on the same port, if there is any. */
bool cma_port_other_listener(const struct cma_request *req, struct hawser_party *party)
{
	struct cma_id *id = cma_lookup_listener(req, true);

	if (!id)
		return false;
	cma_id_party(id, party);
	cma_id_put(id);
	return true;
}

/* Visit the ids that are looking up an address, and have no device until that is done. */
void cma_port_visit_unattached(void (*visit)(struct cma_id *id, void *arg), void *arg)
{
	struct cma_bucket *bucket;
	struct cma_id *id;

	for (bucket = cma_buckets; bucket < cma_buckets + CMA_BUCKETS; bucket++) {
		if (hlist_empty(&bucket->bound))
			continue;
		spin_lock(&bucket->lock);
		hlist_for_each_entry(id, &bucket->bound, binding.bound)
			if (!READ_ONCE(id->dev) && READ_ONCE(id->state) == CMA_ADDR_QUERY)
				visit(id, arg);
		spin_unlock(&bucket->lock);
		cond_resched();
	}
}
