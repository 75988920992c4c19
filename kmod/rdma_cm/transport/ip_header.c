// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The codec of the IP addressing header. */
#include "ip_header.h"

/* An address ends where its 16-byte field does. */
#define CMA_SRC_END 20
#define CMA_DST_END 36

static size_t cma_ip_size(const struct cma_ip_header *header)
{
	return header->ip_version == 4 ? 4 : 16;
}

void cma_ip_header_encode(const struct cma_ip_header *header, u8 *bytes)
{
	size_t size = cma_ip_size(header);

	memset(bytes, 0, CMA_IP_HEADER_SIZE);
	bytes[1] = header->ip_version << 4;
	bytes[2] = header->src_port >> 8;
	bytes[3] = header->src_port & 0xff;
	memcpy(bytes + CMA_SRC_END - size, header->src, size);
	memcpy(bytes + CMA_DST_END - size, header->dst, size);
}

/* Returns false if the header's own version is not 0, the only one defined. */
bool cma_ip_header_decode(const u8 *bytes, struct cma_ip_header *header)
{
	size_t size;

	memset(header, 0, sizeof(*header));
	header->ip_version = bytes[1] >> 4;
	header->src_port = bytes[2] << 8 | bytes[3];
	size = cma_ip_size(header);
	memcpy(header->src, bytes + CMA_SRC_END - size, size);
	memcpy(header->dst, bytes + CMA_DST_END - size, size);
	return !bytes[0];
}
