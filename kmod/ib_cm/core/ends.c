// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The IP addresses and ports of a message or an id that rdma_cm has not labelled. */
#include <net/ipv6.h>

#include "core.h"

/* The IP header at the start of a request's private data; see annex A11 of the specification. */
#define CM_IP_VERSION 1
#define CM_IP_PORT 2
#define CM_IP_SOURCE 4
#define CM_IP_DESTINATION 20

/* The port that a service id stands for, or 0. */
static u16 cm_service_port(u64 service_id)
{
	return service_id >> 24 == 1 ? (u16)service_id : 0;
}

static void cm_ip_address(const u8 *header, int offset, struct in6_addr *addr)
{
	memcpy(addr, header + offset, sizeof(*addr));
	if (header[CM_IP_VERSION] >> 4 == 4)
		ipv6_addr_set_v4mapped(addr->s6_addr32[3], addr);
}

/* Returns false, and sets nothing, unless the message came over RoCE. */
bool cm_origin_gids(const struct cm_origin *from, union ib_gid *peer, union ib_gid *local)
{
	return rdma_protocol_roce(from->port->dev->ib, from->port->num) &&
	       !ib_get_gids_from_rdma_hdr((const void *)&from->grh,
					  cm_origin_is_ipv4(from) ? RDMA_NETWORK_IPV4 :
								    RDMA_NETWORK_IPV6,
					  peer, local);
}

/* What the message in @ev itself says. The rest is zero. */
void cm_message_ends(const struct cm_event *ev, struct hawser_ends *ends)
{
	const u8 *header = ev->msg.data;
	u8 version = header[CM_IP_VERSION] >> 4;
	union ib_gid peer, local;

	memset(ends, 0, sizeof(*ends));
	if (cm_is_request(ev->msg.kind))
		ends->src_port = cm_service_port(ev->msg.service_id);
	if (ends->src_port && (version == 4 || version == 6)) {
		ends->dst_port = header[CM_IP_PORT] << 8 | header[CM_IP_PORT + 1];
		cm_ip_address(header, CM_IP_SOURCE, &ends->dst);
		cm_ip_address(header, CM_IP_DESTINATION, &ends->src);
	} else if (cm_origin_gids(&ev->from, &peer, &local)) {
		memcpy(&ends->dst, &peer, sizeof(peer));
		memcpy(&ends->src, &local, sizeof(local));
	}
}

/* The same for an id. The caller keeps its AV from changing. */
void cm_id_ends(const struct cm_id *id, struct hawser_ends *ends)
{
	u16 port = cm_service_port(be64_to_cpu(id->pub.service_id));

	*ends = (struct hawser_ends) {
		.src_port = id->passive ? port : 0,
		.dst_port = id->passive ? 0 : port,
	};
	if (id->av.port && id->av.ah.type == RDMA_AH_ATTR_TYPE_ROCE) {
		memcpy(&ends->dst, &id->av.ah.grh.dgid, sizeof(ends->dst));
		memcpy(&ends->src, &id->source.gid, sizeof(ends->src));
	}
}
