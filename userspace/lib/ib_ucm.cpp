// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/ib_ucm.h"

#include <endian.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <ostream>

#include "lib/error.h"
#include "lib/text.h"

namespace hawser::ib_ucm {
namespace {

using ucm::user_pointer;

struct EventFacts {
    std::string_view name;
    size_t data_size;
};

EventFacts facts(EventType type) {
    static constexpr auto table = std::to_array<EventFacts>({
        {"REQ_ERROR", 0},
        {"REQ_RECEIVED", 92},
        {"REP_ERROR", 0},
        {"REP_RECEIVED", 196},
        {"RTU_RECEIVED", 224},
        {"USER_ESTABLISHED", 0},
        {"DREQ_ERROR", 0},
        {"DREQ_RECEIVED", 220},
        {"DREP_RECEIVED", 224},
        {"TIMEWAIT_EXIT", 0},
        {"MRA_RECEIVED", 222},
        {"REJ_RECEIVED", 148},
        {"LAP_ERROR", 0},
        {"LAP_RECEIVED", 168},
        {"APR_RECEIVED", 148},
        {"SIDR_REQ_ERROR", 0},
        {"SIDR_REQ_RECEIVED", 216},
        {"SIDR_REP_RECEIVED", 136},
    });
    const auto number = static_cast<uint32_t>(type);
    return number < table.size() ? table.at(number) : EventFacts{"an unknown event", 0};
}

uint8_t length(std::string_view data) {
    if (data.size() > UINT8_MAX) {
        throw std::length_error("ib_ucm takes at most 255 bytes of data");
    }
    return static_cast<uint8_t>(data.size());
}

// An IPv4 address becomes ::ffff:a.b.c.d.
void write_gid(const Address& address, uint8_t (&gid)[16]) {
    gid[10] = gid[11] = 0xff;
    const auto bytes = address.bytes();
    std::copy_backward(bytes.begin(), bytes.end(), std::end(gid));
}

std::string require_node(const std::string& device) {
    std::optional<std::string> node = find_node(device);
    if (!node) {
        throw_errno("find the ib_ucm node of " + device, ENODEV);
    }
    const std::string version = read_file(std::string(sysfs_class) + "/abi_version");
    if (trim(version) != std::to_string(abi::version)) {
        throw_errno("use ib_ucm ABI " + printable(trim(version)), EPROTONOSUPPORT);
    }
    return std::move(*node);
}

} // namespace

std::string_view name(EventType type) {
    return facts(type).name;
}

std::ostream& operator<<(std::ostream& out, EventType type) {
    return out << name(type);
}

size_t data_size(EventType type) {
    return facts(type).data_size;
}

Path roce_path(const Address& source, const Address& destination) {
    constexpr uint8_t exactly = 2;
    Path path{};
    write_gid(source, path.sgid);
    write_gid(destination, path.dgid);
    path.reversible = 1;
    path.numb_path = 1;
    path.pkey = htobe16(0xffff);
    path.hop_limit = 64;
    path.mtu = 3;               // 1024 bytes, which fit an Ethernet frame.
    path.packet_life_time = 16; // A quarter of a second.
    path.mtu_selector = path.rate_selector = path.packet_life_time_selector = exactly;
    return path;
}

Address roce_address(const uint8_t (&gid)[16]) {
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    std::memcpy(&v6.sin6_addr, gid, sizeof(gid));
    if (!IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
        return Address(reinterpret_cast<const sockaddr*>(&v6));
    }
    sockaddr_in v4{};
    v4.sin_family = AF_INET;
    std::memcpy(&v4.sin_addr, std::end(gid) - sizeof(v4.sin_addr), sizeof(v4.sin_addr));
    return Address(reinterpret_cast<const sockaddr*>(&v4));
}

abi::Req req_terms(uint64_t service_id, uint32_t qp_number) {
    abi::Req terms{};
    terms.sid = htobe64(service_id);
    terms.qpn = qp_number;
    terms.qp_type = 2;                                                       // RC
    terms.remote_cm_response_timeout = terms.local_cm_response_timeout = 20; // Four seconds.
    terms.max_cm_retries = 15;
    terms.retry_count = terms.rnr_retry_count = 7;
    return terms;
}

abi::Rep rep_terms(uint32_t qp_number, uint64_t uid) {
    abi::Rep terms{};
    terms.uid = uid;
    terms.qpn = qp_number;
    terms.rnr_retry_count = 7;
    return terms;
}

std::optional<std::string> find_node(const std::string& device) {
    for (const std::string& node : list_directory(sysfs_class)) {
        const auto owner = try_read_file(join({sysfs_class, node, "ibdev"}, "/"));
        if (owner && trim(*owner) == device) {
            return "/dev/infiniband/" + node;
        }
    }
    return std::nullopt;
}

Channel::Channel(const std::string& device) : CommandFile(require_node(device)) {}

Reply<Event> Channel::get_event() const {
    std::string data(UINT8_MAX, '\0');
    std::string info(UINT8_MAX, '\0');
    const auto reply = call<abi::EventReply>(abi::event, abi::EventGet{0,
                                                                       user_pointer(data.data()),
                                                                       user_pointer(info.data()),
                                                                       length(data),
                                                                       length(info),
                                                                       {}});
    const uint32_t present = reply.body.present;
    data.resize((present & abi::has_data) != 0 ? data_size(EventType{reply.body.event}) : 0);
    info.resize((present & abi::has_info) != 0 ? info_size : 0);
    return {reply.error, {reply.body, std::move(data), std::move(info)}};
}

bool Channel::hung_up() const {
    pollfd entry{fd(), POLLIN, 0};
    check(TEMP_FAILURE_RETRY(poll(&entry, 1, 0)), "poll");
    return (entry.revents & POLLHUP) != 0;
}

Id::Id(const Channel& channel, uint64_t uid) : channel_(&channel) {
    const auto reply = channel.call<uint32_t>(abi::create_id, abi::CreateId{uid, 0});
    ucm::check(reply.error, "CREATE_ID");
    handle_ = reply.body;
}

Id Id::adopt(const Channel& channel, uint32_t handle) {
    Id id;
    id.channel_ = &channel;
    id.handle_ = handle;
    return id;
}

Id::~Id() {
    if (*this) {
        (void)destroy();
    }
}

Id::Id(Id&& other) noexcept : channel_(other.channel_), handle_(other.release()) {}

Id& Id::operator=(Id&& other) noexcept {
    Id incoming(std::move(other));
    std::swap(channel_, incoming.channel_);
    std::swap(handle_, incoming.handle_);
    return *this;
}

uint32_t Id::release() {
    return std::exchange(handle_, no_handle);
}

Reply<uint32_t> Id::destroy() {
    return channel_->call<uint32_t>(abi::destroy_id, abi::OnId{0, release(), 0});
}

Reply<abi::AttrIdReply> Id::attributes() const {
    return channel_->call<abi::AttrIdReply>(abi::attr_id, abi::OnId{0, handle_, 0});
}

Reply<ib_uverbs_qp_attr> Id::qp_attr(uint32_t qp_state) const {
    return channel_->call<ib_uverbs_qp_attr>(abi::init_qp_attr,
                                             abi::InitQpAttr{0, handle_, qp_state});
}

int Id::listen(uint64_t service_id, uint64_t mask) const {
    return channel_->send(
        {abi::listen, abi::Listen{htobe64(service_id), htobe64(mask), handle_, 0}});
}

int Id::notify(uint32_t qp_event) const {
    return channel_->send({abi::notify, abi::Notify{handle_, qp_event}});
}

int Id::send_req(abi::Req terms, const Path& primary, std::string_view data,
                 const Path* alternate) const {
    terms.id = handle_;
    terms.data = user_pointer(data.data());
    terms.len = length(data);
    terms.primary_path = user_pointer(&primary);
    terms.alternate_path = user_pointer(alternate);
    return channel_->send({abi::send_req, terms});
}

int Id::send_rep(abi::Rep terms, std::string_view data) const {
    terms.id = handle_;
    terms.data = user_pointer(data.data());
    terms.len = length(data);
    return channel_->send({abi::send_rep, terms});
}

int Id::send_data(abi::Command command, std::string_view data) const {
    return channel_->send(
        {command, abi::PrivateData{user_pointer(data.data()), handle_, length(data), {}}});
}

int Id::send_rtu(std::string_view data) const {
    return send_data(abi::send_rtu, data);
}

int Id::send_dreq(std::string_view data) const {
    return send_data(abi::send_dreq, data);
}

int Id::send_drep(std::string_view data) const {
    return send_data(abi::send_drep, data);
}

int Id::send_info(abi::Command command, uint32_t status, std::string_view data,
                  std::string_view info) const {
    abi::Info body{};
    body.id = handle_;
    body.status = status;
    body.info = user_pointer(info.data());
    body.info_len = length(info);
    body.data = user_pointer(data.data());
    body.data_len = length(data);
    return channel_->send({command, body});
}

int Id::send_rej(uint32_t reason, std::string_view data, std::string_view info) const {
    return send_info(abi::send_rej, reason, data, info);
}

int Id::send_apr(uint32_t status, std::string_view data, std::string_view info) const {
    return send_info(abi::send_apr, status, data, info);
}

int Id::send_mra(uint8_t timeout, std::string_view data) const {
    return channel_->send(
        {abi::send_mra, abi::Mra{user_pointer(data.data()), handle_, length(data), timeout, {}}});
}

int Id::send_lap(const Path& path, std::string_view data) const {
    const abi::Lap body{user_pointer(&path), user_pointer(data.data()), handle_, length(data), {}};
    return channel_->send({abi::send_lap, body});
}

int Id::send_sidr_req(uint64_t service_id, const Path& path, uint32_t timeout_ms, uint8_t retries,
                      std::string_view data) const {
    abi::SidrReq body{};
    body.id = handle_;
    body.timeout = timeout_ms;
    body.sid = htobe64(service_id);
    body.data = user_pointer(data.data());
    body.len = length(data);
    body.path = user_pointer(&path);
    body.max_cm_retries = retries;
    return channel_->send({abi::send_sidr_req, body});
}

int Id::send_sidr_rep(abi::SidrRep answer, std::string_view data, std::string_view info) const {
    answer.id = handle_;
    answer.info = user_pointer(info.data());
    answer.info_len = length(info);
    answer.data = user_pointer(data.data());
    answer.data_len = length(data);
    return channel_->send({abi::send_sidr_rep, answer});
}

} // namespace hawser::ib_ucm
