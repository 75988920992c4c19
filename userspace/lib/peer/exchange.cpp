// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/peer/exchange.h"

#include <atomic>

namespace hawser::peer {
namespace {

constexpr uint16_t default_pkey = 0xffff;
constexpr uint16_t permissive_lid = 0xffff;
constexpr uint8_t mtu_1024 = 3;

uint32_t next_serial() {
    static std::atomic<uint32_t> serial = 0x100;
    return ++serial;
}

std::string text_of(const Ipv4& ip) {
    return {ip.begin(), ip.end()};
}

std::string request_data(const Peer& peer, std::string_view data) {
    return ip_header(peer.endpoint().ip, Exchange::source_port, peer.host().ip).append(data);
}

} // namespace

std::string gid_of(const Ipv4& ip) {
    return std::string(10, '\0') + "\xff\xff" + text_of(ip);
}

std::string ip_header(const Ipv4& source, uint16_t source_port, const Ipv4& destination) {
    const std::string versions_and_port = {0, 4 << 4, static_cast<char>(source_port >> 8),
                                           static_cast<char>(source_port)};
    const std::string padding(12, '\0');
    return versions_and_port + padding + text_of(source) + padding + text_of(destination);
}

Exchange::Exchange(const Peer& owner)
    : peer(&owner), id(0x51000000 | next_serial()), qpn(id & 0xffffff),
      transaction(uint64_t{0x7e57} << 32 | id) {}

Message Exchange::learn(const Message& message) {
    transaction = message[header::transaction];
    kernel_id = static_cast<uint32_t>(message[local_id]);
    if (message.kind() == Kind::req) {
        kernel_qpn = static_cast<uint32_t>(message[req::qpn]);
    } else if (message.kind() == Kind::rep) {
        kernel_qpn = static_cast<uint32_t>(message[rep::qpn]);
    } else if (message.kind() == Kind::sidr_req) {
        kernel_service = message[sidr_req::service];
    }
    return message;
}

Message Exchange::message(Kind kind) const {
    return Message(kind)
        .with(header::transaction, transaction)
        .with(local_id, id)
        .with(remote_id, kernel_id);
}

Message Exchange::from_kernel(Kind kind) const {
    return message(kind).with(local_id, kernel_id).with(remote_id, id);
}

Message Exchange::req(uint64_t service, std::string_view data) const {
    return message(Kind::req)
        .with(remote_id, 0)
        .with(req::service, service)
        .with(req::guid, peer->guid())
        .with(req::qpn, qpn)
        .with(req::remote_response_timeout, patient)
        .with(req::local_response_timeout, patient)
        .with(req::max_retries, 15)
        .with(req::pkey, default_pkey)
        .with(req::mtu, mtu_1024)
        .with(req::local_lid, permissive_lid)
        .with(req::remote_lid, permissive_lid)
        .with(req::local_gid, gid_of(peer->endpoint().ip))
        .with(req::remote_gid, gid_of(peer->host().ip))
        .with(req::hop_limit, 64)
        .with(req::ack_timeout, patient)
        .with(req::data, request_data(*peer, data));
}

Message Exchange::mra(Subject subject, uint8_t service_timeout) const {
    return message(Kind::mra)
        .with(mra::subject, subject)
        .with(mra::service_timeout, service_timeout);
}

Message Exchange::rej(Subject subject, uint16_t reason) const {
    const Message rejection =
        message(Kind::rej).with(rej::subject, subject).with(rej::reason, reason);
    if (reason != rej::timeout) {
        return rejection;
    }
    return rejection.with(rej::info_length, sizeof(uint64_t)).with(rej::info_guid, peer->guid());
}

Message Exchange::rep() const {
    return message(Kind::rep).with(rep::qpn, qpn).with(rep::guid, peer->guid());
}

Message Exchange::dreq() const {
    return message(Kind::dreq).with(dreq::remote_qpn, kernel_qpn);
}

Message Exchange::sidr_req(uint64_t service, std::string_view data) const {
    return message(Kind::sidr_req)
        .with(remote_id, 0)
        .with(sidr_req::pkey, default_pkey)
        .with(sidr_req::service, service)
        .with(sidr_req::data, request_data(*peer, data));
}

Message Exchange::sidr_rep(uint32_t qkey) const {
    return Message(Kind::sidr_rep)
        .with(header::transaction, transaction)
        .with(local_id, kernel_id)
        .with(sidr_rep::qpn, qpn)
        .with(sidr_rep::service, kernel_service)
        .with(sidr_rep::qkey, qkey);
}

} // namespace hawser::peer
