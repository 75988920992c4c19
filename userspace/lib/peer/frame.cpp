// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/peer/frame.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace hawser::peer {
namespace {

constexpr uint16_t roce_port = 4791;
constexpr uint8_t ud_send_only = 0x64;
constexpr uint32_t services_qp = 1;
constexpr uint32_t services_qkey = 0x80010000;

// All headers are in network byte order.
struct BthAndDeth {
    uint8_t opcode;
    uint8_t flags;
    uint16_t pkey;
    uint32_t destination_qp;
    uint32_t psn;
    uint32_t qkey;
    uint32_t source_qp;
};

template <typename T> std::span<const uint8_t> bytes_of(const T& value) {
    return {reinterpret_cast<const uint8_t*>(&value), sizeof(value)};
}

uint16_t ip_checksum(const iphdr& header) {
    std::array<uint16_t, sizeof(header) / 2> words{};
    std::memcpy(words.data(), &header, sizeof(header));
    uint32_t sum = 0;
    for (const uint16_t word : words) {
        sum += word;
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return static_cast<uint16_t>(~sum);
}

// What each version has between the Ethernet header and the BTH.
struct IpAndUdp {
    static constexpr uint16_t ether_type = ETHERTYPE_IP;

    // `rest` is the number of bytes that follow.
    static IpAndUdp of(const Datagram& datagram, size_t rest) {
        IpAndUdp headers{};
        auto& [ip, udp] = headers;
        ip.version = 4;
        ip.ihl = sizeof(iphdr) / 4;
        ip.tos = datagram.traffic_class;
        ip.tot_len = htons(static_cast<uint16_t>(sizeof(headers) + rest));
        ip.frag_off = htons(IP_DF);
        ip.ttl = IPDEFTTL;
        ip.protocol = IPPROTO_UDP;
        std::memcpy(&ip.saddr, datagram.from.ip.data(), sizeof(Ipv4));
        std::memcpy(&ip.daddr, datagram.to.ip.data(), sizeof(Ipv4));
        ip.check = ip_checksum(ip);
        udp.source = htons(0xc000);
        udp.dest = htons(roce_port);
        udp.len = htons(static_cast<uint16_t>(sizeof(udp) + rest));
        return headers;
    }

    bool is_roce() const { return ip.protocol == IPPROTO_UDP && udp.dest == htons(roce_port); }

    void mask_variants() {
        ip.tos = 0xff;
        ip.ttl = 0xff;
        ip.check = 0xffff;
        udp.check = 0xffff;
    }

    void describe(Datagram& datagram) const {
        std::memcpy(datagram.from.ip.data(), &ip.saddr, sizeof(Ipv4));
        std::memcpy(datagram.to.ip.data(), &ip.daddr, sizeof(Ipv4));
        datagram.traffic_class = ip.tos;
    }

    iphdr ip;
    udphdr udp;
};

// It is laid out like an IPv6 header.
struct Grh {
    static constexpr uint16_t ether_type = 0x8915;
    static constexpr uint8_t next_is_bth = 0x1b;

    static in6_addr mapped(const Ipv4& ip) {
        in6_addr gid{};
        gid.s6_addr16[5] = 0xffff;
        std::memcpy(&gid.s6_addr32[3], ip.data(), ip.size());
        return gid;
    }

    static Grh of(const Datagram& datagram, size_t rest) {
        ip6_hdr header{};
        header.ip6_flow = htonl(6U << 28 | uint32_t{datagram.traffic_class} << 20);
        header.ip6_plen = htons(static_cast<uint16_t>(rest));
        header.ip6_nxt = next_is_bth;
        header.ip6_hlim = 1;
        header.ip6_src = mapped(datagram.from.ip);
        header.ip6_dst = mapped(datagram.to.ip);
        return {header};
    }

    bool is_roce() const { return header.ip6_nxt == next_is_bth; }

    void mask_variants() {
        header.ip6_flow |= htonl(0x0fffffff);
        header.ip6_hlim = 0xff;
    }

    void describe(Datagram& datagram) const {
        std::memcpy(datagram.from.ip.data(), &header.ip6_src.s6_addr32[3], sizeof(Ipv4));
        std::memcpy(datagram.to.ip.data(), &header.ip6_dst.s6_addr32[3], sizeof(Ipv4));
        datagram.traffic_class = static_cast<uint8_t>(ntohl(header.ip6_flow) >> 20);
    }

    ip6_hdr header;
};
static_assert(sizeof(IpAndUdp) == 28 && sizeof(Grh) == 40 && sizeof(BthAndDeth) == 20);

// The invariant CRC: a CRC-32 in which the fields that routers may change count as all ones.
template <typename Network>
uint32_t invariant_crc(Network network, BthAndDeth transport, std::span<const uint8_t> payload) {
    network.mask_variants();
    transport.destination_qp |= htonl(0xff000000);
    const uint64_t absent_link_header = UINT64_MAX;

    uint32_t crc = UINT32_MAX;
    for (const auto part :
         {bytes_of(absent_link_header), bytes_of(network), bytes_of(transport), payload}) {
        for (const uint8_t byte : part) {
            crc ^= byte;
            for (int bit = 0; bit < 8; ++bit) {
                crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
            }
        }
    }
    return htole32(~crc);
}

template <typename Network> std::vector<uint8_t> frame_of(const Datagram& datagram) {
    ether_header link{};
    std::ranges::copy(datagram.to.mac, link.ether_dhost);
    std::ranges::copy(datagram.from.mac, link.ether_shost);
    link.ether_type = htons(Network::ether_type);

    BthAndDeth transport{};
    transport.opcode = ud_send_only;
    transport.pkey = 0xffff;
    transport.destination_qp = htonl(services_qp);
    transport.qkey = htonl(services_qkey);
    transport.source_qp = htonl(services_qp);

    const std::span<const uint8_t> payload = datagram.payload;
    const auto network =
        Network::of(datagram, sizeof(transport) + payload.size() + sizeof(uint32_t));
    const uint32_t crc = invariant_crc(network, transport, payload);
    std::vector<uint8_t> frame;
    for (const auto part :
         {bytes_of(link), bytes_of(network), bytes_of(transport), payload, bytes_of(crc)}) {
        frame.insert(frame.end(), part.begin(), part.end());
    }
    return frame;
}

template <typename Network> std::optional<Datagram> datagram_in(std::span<const uint8_t> frame) {
    ether_header link{};
    Network network{};
    BthAndDeth transport{};
    uint32_t crc = 0;
    const size_t headers = sizeof(link) + sizeof(network) + sizeof(transport);
    if (frame.size() < headers + sizeof(crc)) {
        return std::nullopt;
    }
    std::memcpy(&link, frame.data(), sizeof(link));
    std::memcpy(&network, &frame[sizeof(link)], sizeof(network));
    std::memcpy(&transport, &frame[sizeof(link) + sizeof(network)], sizeof(transport));
    std::memcpy(&crc, frame.last(sizeof(crc)).data(), sizeof(crc));
    if (link.ether_type != htons(Network::ether_type) || !network.is_roce()) {
        return std::nullopt;
    }

    const auto payload = frame.subspan(headers, frame.size() - headers - sizeof(crc));
    if (crc != invariant_crc(network, transport, payload)) {
        throw std::runtime_error("RoCE packet with a wrong invariant CRC");
    }
    if (transport.opcode != ud_send_only || transport.destination_qp != htonl(services_qp) ||
        transport.qkey != htonl(services_qkey)) {
        throw std::runtime_error("RoCE packet that is not a management datagram");
    }

    Datagram datagram;
    std::ranges::copy(link.ether_shost, datagram.from.mac.begin());
    std::ranges::copy(link.ether_dhost, datagram.to.mac.begin());
    network.describe(datagram);
    datagram.payload.assign(payload.begin(), payload.end());
    return datagram;
}

} // namespace

Ipv4 parse_ipv4(const std::string& text) {
    Ipv4 address{};
    if (inet_pton(AF_INET, text.c_str(), address.data()) != 1) {
        throw std::invalid_argument("not an IPv4 address: " + text);
    }
    return address;
}

std::vector<uint8_t> encode_frame(const Datagram& datagram, Roce version) {
    return version == Roce::v1 ? frame_of<Grh>(datagram) : frame_of<IpAndUdp>(datagram);
}

std::optional<Datagram> decode_frame(std::span<const uint8_t> frame, Roce version) {
    return version == Roce::v1 ? datagram_in<Grh>(frame) : datagram_in<IpAndUdp>(frame);
}

} // namespace hawser::peer
