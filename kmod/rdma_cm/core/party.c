// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An id's device, owner and addresses, as tracepoints, debugfs and ib_cm take them. */
#include "core.h"

static u16 cma_end_of(const union cma_addr *addr, struct in6_addr *host)
{
	memset(host, 0, sizeof(*host));
	if (addr->sa.sa_family == AF_INET)
		ipv6_addr_set_v4mapped(addr->in.sin_addr.s_addr, host);
	else if (addr->sa.sa_family == AF_INET6)
		*host = addr->in6.sin6_addr;
	else if (addr->sa.sa_family == AF_IB)
		memcpy(host, &addr->ib.sib_addr, sizeof(*host));
	else
		return 0;
	return cma_addr_port(addr);
}

void cma_ends_of(const union cma_addr *src, const union cma_addr *dst, struct hawser_ends *ends)
{
	ends->src_port = cma_end_of(src, &ends->src);
	ends->dst_port = cma_end_of(dst, &ends->dst);
}

void cma_id_party(struct cma_id *id, struct hawser_party *party)
{
	struct cma_device *dev;

	*party = (struct hawser_party) { .owner = id->owner };
	cma_ends_of(cma_src(id), cma_dst(id), &party->ends);

	/* Removal waits for RCU after the last id has detached. */
	rcu_read_lock();
	dev = READ_ONCE(id->dev);
	if (dev)
		strscpy(party->device, dev->ib->name, sizeof(party->device));
	rcu_read_unlock();
}
