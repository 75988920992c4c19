/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One way to handle the socket addresses of AF_INET, AF_INET6 and AF_IB. */
#ifndef CMA_ADDRESS_H
#define CMA_ADDRESS_H

#include <rdma/ib.h>
#include <rdma/ib_addr.h>

union cma_addr {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

void cma_addr_copy(union cma_addr *to, const struct sockaddr *from);
bool cma_addr_is_link_local(const union cma_addr *addr);
bool cma_addr_same_host(const union cma_addr *a, const union cma_addr *b);
void cma_addr_set_loopback(union cma_addr *addr);

static inline bool cma_addr_is_zero(const union cma_addr *addr)
{
	sa_family_t family = addr->sa.sa_family;

	return (family == AF_INET && ipv4_is_zeronet(addr->in.sin_addr.s_addr)) ||
	       (family == AF_INET6 && ipv6_addr_any(&addr->in6.sin6_addr)) ||
	       (family == AF_IB && ib_addr_any(&addr->ib.sib_addr));
}

/* Whether it names no particular device. That goes for loopback too. */
static inline bool cma_addr_is_any(const union cma_addr *addr)
{
	sa_family_t family = addr->sa.sa_family;

	return cma_addr_is_zero(addr) ||
	       (family == AF_INET && ipv4_is_loopback(addr->in.sin_addr.s_addr)) ||
	       (family == AF_INET6 && ipv6_addr_loopback(&addr->in6.sin6_addr)) ||
	       (family == AF_IB && ib_addr_loopback(&addr->ib.sib_addr));
}

/* In host byte order. For AF_IB it is the low 16 bits of the service id. */
static inline u16 cma_addr_port(const union cma_addr *addr)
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

static inline void cma_addr_set_port(union cma_addr *addr, u16 port)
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

#endif
