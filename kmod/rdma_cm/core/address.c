// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Socket addresses. One of any other family is empty, and matches nothing. */
#include <rdma/rdma_cm.h>

#include "address.h"

/* Reads no more of @from than its family has. */
void cma_addr_copy(union cma_addr *to, const struct sockaddr *from)
{
	memset(to, 0, sizeof(*to));
	memcpy(to, from, rdma_addr_size(from));
	to->sa.sa_family = from->sa_family;
}

bool cma_addr_is_link_local(const union cma_addr *addr)
{
	return addr->sa.sa_family == AF_INET6 &&
	       (ipv6_addr_type(&addr->in6.sin6_addr) & IPV6_ADDR_LINKLOCAL);
}

/* Compares all but the ports. */
bool cma_addr_same_host(const union cma_addr *a, const union cma_addr *b)
{
	if (a->sa.sa_family != b->sa.sa_family)
		return false;

	switch (a->sa.sa_family) {
	case AF_INET:
		return a->in.sin_addr.s_addr == b->in.sin_addr.s_addr;
	case AF_INET6:
		return ipv6_addr_equal(&a->in6.sin6_addr, &b->in6.sin6_addr) &&
		       (!cma_addr_is_link_local(a) ||
			a->in6.sin6_scope_id == b->in6.sin6_scope_id);
	case AF_IB:
		return !ib_addr_cmp(&a->ib.sib_addr, &b->ib.sib_addr);
	default:
		return false;
	}
}

void cma_addr_set_loopback(union cma_addr *addr)
{
	if (addr->sa.sa_family == AF_INET)
		addr->in.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else if (addr->sa.sa_family == AF_INET6)
		addr->in6.sin6_addr = (struct in6_addr)IN6ADDR_LOOPBACK_INIT;
	else
		ib_addr_set(&addr->ib.sib_addr, 0, 0, 0, htonl(1));
}
