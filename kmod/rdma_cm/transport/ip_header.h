/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The header that carries IP addresses at the start of a request's private
 * data: annex A11 of the InfiniBand specification.
 */
#ifndef CMA_IP_HEADER_H
#define CMA_IP_HEADER_H

#include "compat/pure.h"

#define CMA_IP_HEADER_SIZE 36

/**
 * struct cma_ip_header - the header, unpacked
 * @ip_version: 4 or 6; anything else means that there are no addresses
 * @src_port: the requester's port, in host byte order
 * @src: the requester's address; one of IPv4 is the first four bytes
 * @dst: the address that it asks for, whose port is in the service id
 */
struct cma_ip_header {
	u8 ip_version;
	u16 src_port;
	u8 src[16];
	u8 dst[16];
};

void cma_ip_header_encode(const struct cma_ip_header *header, u8 *bytes);
bool cma_ip_header_decode(const u8 *bytes, struct cma_ip_header *header);

#endif
