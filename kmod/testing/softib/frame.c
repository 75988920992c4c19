// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCE's datagrams as Ethernet frames: version 1, and version 2 over IPv4. */
#include <linux/crc32.h>
#include <linux/etherdevice.h>
#include <linux/slab.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "softib.h"

#define SIB_PAD_SHIFT 4
#define SIB_ICRC_SIZE 4

/**
 * struct sib_transport - the BTH and the DETH
 * @opcode: only that of a UD send is known
 * @flags: has the number of bytes of padding
 * @pkey: the partition
 * @dest_qp: in the low 24 bits
 * @psn: means nothing for a datagram
 * @qkey: what that QP must have
 * @src_qp: in the low 24 bits
 */
struct sib_transport {
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 dest_qp;
	__be32 psn;
	__be32 qkey;
	__be32 src_qp;
};

static u32 sib_network_size(enum rdma_network_type network)
{
	return network == RDMA_NETWORK_IPV4 ? sizeof(struct iphdr) : sizeof(struct ib_grh);
}

static u32 sib_udp_size(enum rdma_network_type network)
{
	return network == RDMA_NETWORK_ROCE_V1 ? 0 : sizeof(struct udphdr);
}

/* What follows the network header. */
static u32 sib_body_size(enum rdma_network_type network, u32 length)
{
	return sib_udp_size(network) + sizeof(struct sib_transport) + ALIGN(length, 4) +
	       SIB_ICRC_SIZE;
}

u32 sib_frame_length(const struct sib_packet *packet)
{
	return ETH_HLEN + sib_network_size(packet->network) +
	       sib_body_size(packet->network, packet->length);
}

/* Turns the GRH of @packet into the header that a network of this type has. */
void sib_frame_address(struct sib_packet *packet, enum rdma_network_type network)
{
	const struct ib_grh grh = packet->header.ibgrh;
	u32 class_and_flow = be32_to_cpu(grh.version_tclass_flow);
	u32 body = sib_body_size(network, packet->length);
	struct iphdr *ip = &packet->header.roce4grh;

	packet->network = network;
	packet->udp_port = rdma_flow_label_to_udp_sport(class_and_flow & IB_GRH_FLOWLABEL_MASK);
	if (network == RDMA_NETWORK_IPV6) {
		packet->header.ibgrh.next_hdr = IPPROTO_UDP;
		packet->header.ibgrh.paylen = cpu_to_be16(body);
	} else if (network == RDMA_NETWORK_IPV4) {
		memset(&packet->header, 0, sizeof(packet->header));
		ip->version = IPVERSION;
		ip->ihl = sizeof(*ip) / 4;
		ip->tos = class_and_flow >> 20;
		ip->tot_len = cpu_to_be16(sizeof(*ip) + body);
		ip->frag_off = cpu_to_be16(IP_DF);
		ip->ttl = grh.hop_limit;
		ip->protocol = IPPROTO_UDP;
		memcpy(&ip->saddr, &grh.sgid.raw[12], sizeof(ip->saddr));
		memcpy(&ip->daddr, &grh.dgid.raw[12], sizeof(ip->daddr));
		ip_send_check(ip);
	}
}

/*
 * The invariant CRC of @length bytes from the network header on. Eight bytes stand
 * for a link header, and count as all ones, like each field that a router may change.
 */
static __le32 sib_icrc(enum rdma_network_type network, const u8 *bytes, u32 length)
{
	u8 copy[8 + sizeof(struct ib_grh) + sizeof(struct udphdr) + sizeof(struct sib_transport)];
	u32 before_bth = sib_network_size(network) + sib_udp_size(network);
	u32 headers = before_bth + sizeof(struct sib_transport);
	u8 *net = copy + 8;
	u32 crc;

	memset(copy, 0xff, 8);
	memcpy(net, bytes, headers);
	if (network == RDMA_NETWORK_IPV4) {
		net[offsetof(struct iphdr, tos)] = 0xff;
		net[offsetof(struct iphdr, ttl)] = 0xff;
		memset(net + offsetof(struct iphdr, check), 0xff, 2);
	} else {
		net[0] |= 0x0f;
		memset(net + 1, 0xff, 3);
		net[offsetof(struct ib_grh, hop_limit)] = 0xff;
	}
	if (sib_udp_size(network))
		memset(net + before_bth - 2, 0xff, 2);
	net[before_bth + offsetof(struct sib_transport, dest_qp)] = 0xff;

	crc = crc32_le(U32_MAX, copy, 8 + headers);
	return cpu_to_le32(~crc32_le(crc, bytes + headers, length - headers));
}

static __be16 sib_ether_type(enum rdma_network_type network)
{
	return cpu_to_be16(network == RDMA_NETWORK_IPV4 ? ETH_P_IP : ETH_P_IBOE);
}

struct sk_buff *sib_frame_encode(const struct sib_packet *packet, struct net_device *netdev)
{
	u32 padding = -packet->length % 4, net_size = sib_network_size(packet->network);
	const struct sib_transport transport = {
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.flags = padding << SIB_PAD_SHIFT,
		.pkey = cpu_to_be16(packet->pkey),
		.dest_qp = cpu_to_be32(packet->dest_qp),
		.qkey = cpu_to_be32(packet->qkey),
		.src_qp = cpu_to_be32(packet->src_qp),
	};
	const struct udphdr udp = {
		.source = cpu_to_be16(packet->udp_port),
		.dest = cpu_to_be16(ROCE_V2_UDP_DPORT),
		.len = cpu_to_be16(sib_body_size(packet->network, packet->length)),
	};
	struct sk_buff *skb;
	__le32 icrc;

	skb = alloc_skb(LL_RESERVED_SPACE(netdev) + sib_frame_length(packet),
			GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;

	skb_reserve(skb, LL_RESERVED_SPACE(netdev));
	skb_reset_network_header(skb);
	skb_put_data(skb, (const u8 *)(&packet->header + 1) - net_size, net_size);
	skb_put_data(skb, &udp, sib_udp_size(packet->network));
	skb_put_data(skb, &transport, sizeof(transport));
	skb_put_data(skb, packet->data, packet->length);
	skb_put_zero(skb, padding);
	icrc = sib_icrc(packet->network, skb->data, skb->len);
	skb_put_data(skb, &icrc, sizeof(icrc));

	skb->dev = netdev;
	skb->protocol = sib_ether_type(packet->network);
	eth_header(skb, netdev, be16_to_cpu(skb->protocol), packet->dmac, packet->smac, skb->len);
	return skb;
}

/* Of a frame that starts at its network header; RDMA_NETWORK_IB if it is not RoCE. */
enum rdma_network_type sib_frame_network(const struct sk_buff *skb)
{
	struct {
		struct iphdr ip;
		struct udphdr udp;
	} start;

	if (skb->protocol == sib_ether_type(RDMA_NETWORK_ROCE_V1))
		return RDMA_NETWORK_ROCE_V1;
	if (skb->protocol == sib_ether_type(RDMA_NETWORK_IPV4) &&
	    !skb_copy_bits(skb, 0, &start, sizeof(start)) && start.ip.ihl == sizeof(start.ip) / 4 &&
	    start.ip.protocol == IPPROTO_UDP && !ip_is_fragment(&start.ip) &&
	    be16_to_cpu(start.udp.dest) == ROCE_V2_UDP_DPORT)
		return RDMA_NETWORK_IPV4;
	return RDMA_NETWORK_IB;
}

/* @skb is linear. Returns NULL unless it is an intact UD send, and there is memory. */
struct sib_packet *sib_frame_decode(const struct sk_buff *skb, enum rdma_network_type network)
{
	u32 net_size = sib_network_size(network), overhead = net_size + sib_body_size(network, 0);
	const u8 *after_udp = skb->data + net_size + sib_udp_size(network);
	const struct ib_grh *grh = (const void *)skb->data;
	const struct iphdr *ip = (const void *)skb->data;
	struct sib_transport transport;
	struct sib_packet *packet;
	u32 length, padding;
	__le32 icrc;

	if (skb->len < overhead)
		return NULL;
	length = network == RDMA_NETWORK_IPV4 ? be16_to_cpu(ip->tot_len) :
						net_size + be16_to_cpu(grh->paylen);
	if (length < overhead || length > skb->len)
		return NULL;

	memcpy(&transport, after_udp, sizeof(transport));
	padding = (transport.flags >> SIB_PAD_SHIFT) % 4;
	icrc = sib_icrc(network, skb->data, length - sizeof(icrc));
	if (transport.opcode != IB_OPCODE_UD_SEND_ONLY || length - overhead < padding ||
	    memcmp(&icrc, skb->data + length - sizeof(icrc), sizeof(icrc)))
		return NULL;

	packet = sib_packet_alloc(length - overhead - padding);
	if (!packet)
		return NULL;
	packet->network = network;
	packet->global = true;
	packet->pkey = be16_to_cpu(transport.pkey);
	packet->dest_qp = be32_to_cpu(transport.dest_qp) & IB_QPN_MASK;
	packet->src_qp = be32_to_cpu(transport.src_qp) & IB_QPN_MASK;
	packet->qkey = be32_to_cpu(transport.qkey);
	ether_addr_copy(packet->smac, eth_hdr(skb)->h_source);
	memcpy((u8 *)&packet->header + sizeof(packet->header) - net_size, skb->data, net_size);
	memcpy(packet->data, after_udp + sizeof(transport), packet->length);
	return packet;
}
