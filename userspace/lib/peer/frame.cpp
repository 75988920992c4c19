// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/peer/frame.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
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

// Everything between the Ethernet header and the payload, in network byte order.
struct Headers {
    iphdr ip;
    udphdr udp;
    uint8_t opcode;
    uint8_t flags;
    uint16_t pkey;
    uint32_t destination_qp;
    uint32_t psn;
    uint32_t qkey;
    uint32_t source_qp;
};
static_assert(sizeof(Headers) == 48);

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

// The invariant CRC: a CRC-32 in which the fields that routers may change count as all ones.
uint32_t invariant_crc(Headers headers, std::span<const uint8_t> payload) {
    headers.ip.tos = 0xff;
    headers.ip.ttl = 0xff;
    headers.ip.check = 0xffff;
    headers.udp.check = 0xffff;
    headers.destination_qp |= htonl(0xff000000);
    const uint64_t absent_link_header = UINT64_MAX;

    uint32_t crc = UINT32_MAX;
    for (const auto part : {bytes_of(absent_link_header), bytes_of(headers), payload}) {
        for (const uint8_t byte : part) {
            crc ^= byte;
            for (int bit = 0; bit < 8; ++bit) {
                crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
            }
        }
    }
    return htole32(~crc);
}

} // namespace

Ipv4 parse_ipv4(const std::string& text) {
    Ipv4 address{};
    if (inet_pton(AF_INET, text.c_str(), address.data()) != 1) {
        throw std::invalid_argument("not an IPv4 address: " + text);
    }
    return address;
}

std::vector<uint8_t> encode_frame(const Datagram& datagram) {
    ether_header link{};
    std::ranges::copy(datagram.to.mac, link.ether_dhost);
    std::ranges::copy(datagram.from.mac, link.ether_shost);
    link.ether_type = htons(ETHERTYPE_IP);

    const size_t length = sizeof(Headers) + datagram.payload.size() + sizeof(uint32_t);
    Headers headers{};
    headers.ip.version = 4;
    headers.ip.ihl = sizeof(iphdr) / 4;
    headers.ip.tos = datagram.traffic_class;
    headers.ip.tot_len = htons(static_cast<uint16_t>(length));
    headers.ip.frag_off = htons(IP_DF);
    headers.ip.ttl = IPDEFTTL;
    headers.ip.protocol = IPPROTO_UDP;
    std::memcpy(&headers.ip.saddr, datagram.from.ip.data(), sizeof(Ipv4));
    std::memcpy(&headers.ip.daddr, datagram.to.ip.data(), sizeof(Ipv4));
    headers.ip.check = ip_checksum(headers.ip);
    headers.udp.source = htons(0xc000);
    headers.udp.dest = htons(roce_port);
    headers.udp.len = htons(static_cast<uint16_t>(length - sizeof(iphdr)));
    headers.opcode = ud_send_only;
    headers.pkey = 0xffff;
    headers.destination_qp = htonl(services_qp);
    headers.qkey = htonl(services_qkey);
    headers.source_qp = htonl(services_qp);

    const std::span<const uint8_t> payload = datagram.payload;
    const uint32_t crc = invariant_crc(headers, payload);
    std::vector<uint8_t> frame;
    for (const auto part : {bytes_of(link), bytes_of(headers), payload, bytes_of(crc)}) {
        frame.insert(frame.end(), part.begin(), part.end());
    }
    return frame;
}

std::optional<Datagram> decode_frame(std::span<const uint8_t> frame) {
    ether_header link{};
    Headers headers{};
    uint32_t crc = 0;
    const size_t overhead = sizeof(link) + sizeof(headers) + sizeof(crc);
    if (frame.size() < overhead) {
        return std::nullopt;
    }
    std::memcpy(&link, frame.data(), sizeof(link));
    std::memcpy(&headers, frame.subspan(sizeof(link)).data(), sizeof(headers));
    std::memcpy(&crc, frame.last(sizeof(crc)).data(), sizeof(crc));
    if (link.ether_type != htons(ETHERTYPE_IP) || headers.ip.protocol != IPPROTO_UDP ||
        headers.udp.dest != htons(roce_port)) {
        return std::nullopt;
    }

    const auto payload = frame.subspan(sizeof(link) + sizeof(headers), frame.size() - overhead);
    if (crc != invariant_crc(headers, payload)) {
        throw std::runtime_error("RoCE packet with a wrong invariant CRC");
    }
    if (headers.opcode != ud_send_only || headers.destination_qp != htonl(services_qp) ||
        headers.qkey != htonl(services_qkey)) {
        throw std::runtime_error("RoCE packet that is not a management datagram");
    }

    Datagram datagram;
    std::ranges::copy(link.ether_shost, datagram.from.mac.begin());
    std::ranges::copy(link.ether_dhost, datagram.to.mac.begin());
    std::memcpy(datagram.from.ip.data(), &headers.ip.saddr, sizeof(Ipv4));
    std::memcpy(datagram.to.ip.data(), &headers.ip.daddr, sizeof(Ipv4));
    datagram.traffic_class = headers.ip.tos;
    datagram.payload.assign(payload.begin(), payload.end());
    return datagram;
}

} // namespace hawser::peer
