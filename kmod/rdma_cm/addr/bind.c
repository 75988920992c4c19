// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Giving an id its source address: a port, and unless it is a wildcard, a device. */
#include "addr.h"

/* Return a bound id, or one whose bind has failed half way, to IDLE. */
void cma_unbind(struct cma_id *id)
{
	struct rdma_addr *addr = &id->pub.route.addr;

	lockdep_assert_held(&id->lock);

	cma_port_release(id);
	cma_detach(id);
	/* The namespace is constant, and debugfs follows it with no lock. */
	memset(addr, 0, offsetof(struct rdma_addr, dev_addr.net));
	memset_after(&addr->dev_addr, 0, net);
	if (id->state != CMA_IDLE)
		cma_set_state(id, CMA_IDLE);
}

static int cma_bind_device(struct cma_id *id)
{
	union cma_addr *src = cma_src(id);
	int ret = 0;

	if (cma_addr_is_any(src))
		return 0;
	/* With ipv6.disable=1, the table that ib_core would search does not exist. */
	if (cma_family(id) == AF_INET6 && !ipv6_mod_enabled())
		return -EAFNOSUPPORT;

	if (cma_addr_is_link_local(src)) {
		if (!src->in6.sin6_scope_id)
			return -EINVAL;
		cma_link(id)->bound_dev_if = src->in6.sin6_scope_id;
	}

	if (cma_family(id) == AF_IB)
		cma_link_from_ib(id);
	else
		ret = rdma_translate_ip(&src->sa, cma_link(id));
	return ret ?: cma_acquire_by_src(id);
}

/* Record why cma_bind_device() gave @ret, unless that is 0. */
static int cma_bind_failed(struct cma_id *id, int ret)
{
	if (ret != -EADDRNOTAVAIL && ret != -ENODEV)
		return cma_call_failed(id, "bind", ret);

	cma_link_failed(id, HAWSER_WHY(NO_DEVICE, "local_stack",
				       ret == -ENODEV ? "no_rdma" : "not_local"),
			cma_link(id)->bound_dev_if, ret);
	return ret;
}

static bool cma_afonly_default(struct cma_id *id)
{
#if IS_ENABLED(CONFIG_IPV6)
	if (cma_family(id) == AF_INET6)
		return READ_ONCE(cma_link(id)->net->ipv6.sysctl.bindv6only);
#endif
	return cma_family(id) == AF_INET;
}

/* Bind an idle id. If @dst is known, it lets the id share an ephemeral port. */
int cma_bind(struct cma_id *id, const union cma_addr *src, const union cma_addr *dst)
{
	int ret;

	lockdep_assert_held(&id->lock);

	if (!rdma_addr_size(&src->sa))
		return cma_call_failed(id, "bind", -EAFNOSUPPORT);
	if (id->state != CMA_IDLE)
		return cma_call_failed(id, dst ? "resolve_addr" : "bind", -EINVAL);

	*cma_src(id) = *src;
	if (dst)
		*cma_dst(id) = *dst;
	cma_dst(id)->sa.sa_family = src->sa.sa_family;
	if (!id->options.afonly_set)
		id->options.afonly = cma_afonly_default(id);

	ret = cma_bind_failed(id, cma_bind_device(id)) ?: cma_port_reserve(id);
	if (ret)
		cma_unbind(id);
	else
		cma_set_state(id, CMA_ADDR_BOUND);
	return ret;
}

/**
 * rdma_bind_addr() - give an idle id its source address
 * @cm_id: the id
 * @addr: of AF_INET, AF_INET6 or AF_IB. Port 0 picks a port. Any address but a
 *	wildcard or loopback attaches the id to the device that has it.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno and the id is unchanged. -EADDRINUSE means that
 * the address is taken, and -EADDRNOTAVAIL that it is not ours or that a wildcard
 * is part of the conflict.
 */
int rdma_bind_addr(struct rdma_cm_id *cm_id, struct sockaddr *addr)
{
	struct cma_id *id = to_cma_id(cm_id);
	union cma_addr src;
	int ret;

	cma_addr_copy(&src, addr);
	cma_lock(id);
	ret = cma_bind(id, &src, NULL);
	if (!ret)
		cma_restrack_add(id);
	cma_unlock(id);
	return ret;
}
EXPORT_SYMBOL(rdma_bind_addr);
