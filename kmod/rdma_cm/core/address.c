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

bool cma_addr_is_zero(const union cma_addr *addr)
{
	sa_family_t family = addr->sa.sa_family;

	return (family == AF_INET && ipv4_is_zeronet(addr->in.sin_addr.s_addr)) ||
	       (family == AF_INET6 && ipv6_addr_any(&addr->in6.sin6_addr)) ||
	       (family == AF_IB && ib_addr_any(&addr->ib.sib_addr));
}

/* Whether it names no particular device. That goes for loopback too. */
bool cma_addr_is_any(const union cma_addr *addr)
{
	sa_family_t family = addr->sa.sa_family;

	return cma_addr_is_zero(addr) ||
	       (family == AF_INET && ipv4_is_loopback(addr->in.sin_addr.s_addr)) ||
	       (family == AF_INET6 && ipv6_addr_loopback(&addr->in6.sin6_addr)) ||
	       (family == AF_IB && ib_addr_loopback(&addr->ib.sib_addr));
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

/* In host byte order. For AF_IB it is the low 16 bits of the service id. */
u16 cma_addr_port(const union cma_addr *addr)
{
	switch (addr->sa.sa_family) {
	case AF_INET:
		return ntohs(addr->in.sin_port);
	case AF_INET6:
		return ntohs(addr->in6.sin6_port);
	case AF_IB:
		return be64_to_cpu(addr->ib.sib_sid & addr->ib.sib_sid_mask);
	default:
		return 0;
	}
}

void cma_addr_set_port(union cma_addr *addr, u16 port)
{
	if (addr->sa.sa_family == AF_INET) {
		addr->in.sin_port = htons(port);
	} else if (addr->sa.sa_family == AF_INET6) {
		addr->in6.sin6_port = htons(port);
	} else {
		addr->ib.sib_sid &= cpu_to_be64(RDMA_IB_IP_PS_MASK);
		addr->ib.sib_sid |= cpu_to_be64(port);
		addr->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
	}
}
