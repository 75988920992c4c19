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
bool cma_addr_is_zero(const union cma_addr *addr);
bool cma_addr_is_any(const union cma_addr *addr);
bool cma_addr_is_link_local(const union cma_addr *addr);
bool cma_addr_same_host(const union cma_addr *a, const union cma_addr *b);
void cma_addr_set_loopback(union cma_addr *addr);
u16 cma_addr_port(const union cma_addr *addr);
void cma_addr_set_port(union cma_addr *addr, u16 port);

#endif
