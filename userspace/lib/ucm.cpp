// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/ucm.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <ostream>
#include <stdexcept>
#include <utility>

namespace hawser::ucm {
namespace {

using std::chrono::milliseconds;

template <typename Body> void set_private_data(Body& body, std::string_view data) {
    if (data.size() > UINT8_MAX) {
        throw std::length_error("rdma_ucm carries at most 255 bytes of private data");
    }
    std::copy(data.begin(), data.end(), body.private_data);
    body.private_data_len = static_cast<uint8_t>(data.size());
}

// As CommandFile's send() and call(), but with no allocation, since benchmarks time these.
template <typename Body>
int command(const CommandFile& file, uint32_t number, const Body& body, uint16_t reply_size = 0) {
    const Header header{number, sizeof(Body), reply_size};
    std::array<uint8_t, sizeof(header) + sizeof(body)> bytes;
    std::memcpy(bytes.data(), &header, sizeof(header));
    std::memcpy(bytes.data() + sizeof(header), &body, sizeof(body));
    return file.write(bytes.data(), bytes.size());
}

template <typename T, typename Body>
Reply<T> call_on(const CommandFile& file, uint32_t number, Body body) {
    Reply<T> reply;
    body.response = user_pointer(&reply.body);
    reply.error = command(file, number, body, sizeof(T));
    return reply;
}

} // namespace

std::string name(EventType type) {
    static constexpr std::array names = {
        "ADDR_RESOLVED",   "ADDR_ERROR",       "ROUTE_RESOLVED", "ROUTE_ERROR",
        "CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR",  "UNREACHABLE",
        "REJECTED",        "ESTABLISHED",      "DISCONNECTED",   "DEVICE_REMOVAL",
        "MULTICAST_JOIN",  "MULTICAST_ERROR",  "ADDR_CHANGE",    "TIMEWAIT_EXIT",
    };
    const auto number = static_cast<uint32_t>(type);
    return number < names.size() ? names.at(number) : "event " + std::to_string(number);
}

std::ostream& operator<<(std::ostream& out, EventType type) {
    return out << name(type);
}

std::string Event::data() const {
    return {param.conn.private_data, param.conn.private_data + param.conn.private_data_len};
}

std::string Event::ud_data() const {
    return {param.ud.private_data, param.ud.private_data + param.ud.private_data_len};
}

rdma_ucm_conn_param conn_param(uint32_t qp_number, std::string_view private_data) {
    rdma_ucm_conn_param param{};
    param.qp_num = qp_number;
    param.valid = 1;
    set_private_data(param, private_data);
    return param;
}

Reply<Event> Channel::get_event() const {
    return call_on<Event>(*this, RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{});
}

std::optional<Event> Channel::wait_event(milliseconds timeout) const {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (;;) {
        const auto left =
            std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
        const auto reply = get_event();
        if (reply.error != EAGAIN) {
            return reply.value();
        }
        if (left.count() <= 0) {
            return std::nullopt;
        }
        (void)readable(left);
    }
}

Id::Id(const Channel& channel, uint64_t uid, uint16_t port_space, uint8_t qp_type)
    : channel_(&channel) {
    const rdma_ucm_create_id body{uid, 0, port_space, qp_type, {}};
    const auto reply = call_on<uint32_t>(channel, RDMA_USER_CM_CMD_CREATE_ID, body);
    check(reply.error, "CREATE_ID");
    handle_ = reply.body;
}

Id Id::adopt(const Channel& channel, uint32_t handle) {
    Id id;
    id.channel_ = &channel;
    id.handle_ = handle;
    return id;
}

Id::~Id() {
    if (handle_ != no_handle) {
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
    return call_on<uint32_t>(*channel_, RDMA_USER_CM_CMD_DESTROY_ID,
                             rdma_ucm_destroy_id{0, release(), 0});
}

Reply<uint32_t> Id::migrate(const Channel& target) {
    const rdma_ucm_migrate_id body{0, handle_, static_cast<uint32_t>(channel_->fd())};
    const auto reply = call_on<uint32_t>(target, RDMA_USER_CM_CMD_MIGRATE_ID, body);
    if (reply.error == 0) {
        channel_ = &target;
    }
    return reply;
}

int Id::bind(const Address& address) const {
    rdma_ucm_bind body{handle_, address.size(), 0, {}};
    address.copy_to(&body.addr, sizeof(body.addr));
    return command(*channel_, RDMA_USER_CM_CMD_BIND, body);
}

int Id::listen(uint32_t backlog) const {
    return command(*channel_, RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{handle_, backlog});
}

int Id::resolve_addr(const Address& destination, const Address& source, uint32_t timeout_ms) const {
    rdma_ucm_resolve_addr body{handle_, timeout_ms, source.size(), destination.size(), 0, {}, {}};
    source.copy_to(&body.src_addr, sizeof(body.src_addr));
    destination.copy_to(&body.dst_addr, sizeof(body.dst_addr));
    return command(*channel_, RDMA_USER_CM_CMD_RESOLVE_ADDR, body);
}

int Id::resolve_route(uint32_t timeout_ms) const {
    return command(*channel_, RDMA_USER_CM_CMD_RESOLVE_ROUTE,
                   rdma_ucm_resolve_route{handle_, timeout_ms});
}

int Id::connect(const rdma_ucm_conn_param& param, rdma_ucm_ece ece) const {
    return command(*channel_, RDMA_USER_CM_CMD_CONNECT, rdma_ucm_connect{param, handle_, 0, ece});
}

int Id::accept(const rdma_ucm_conn_param& param, uint64_t uid, rdma_ucm_ece ece) const {
    return command(*channel_, RDMA_USER_CM_CMD_ACCEPT,
                   rdma_ucm_accept{uid, param, handle_, 0, ece});
}

int Id::establish() const {
    return accept({}, 0);
}

int Id::reject(std::string_view private_data, uint8_t reason) const {
    rdma_ucm_reject body{handle_, 0, reason, {}, {}};
    set_private_data(body, private_data);
    return command(*channel_, RDMA_USER_CM_CMD_REJECT, body);
}

int Id::disconnect() const {
    return command(*channel_, RDMA_USER_CM_CMD_DISCONNECT, rdma_ucm_disconnect{handle_});
}

int Id::notify(uint32_t ib_event) const {
    return command(*channel_, RDMA_USER_CM_CMD_NOTIFY, rdma_ucm_notify{handle_, ib_event});
}

int Id::set_option(uint32_t level, uint32_t option, const void* value, uint32_t length) const {
    const rdma_ucm_set_option body{user_pointer(value), handle_, level, option, length};
    return command(*channel_, RDMA_USER_CM_CMD_SET_OPTION, body);
}

Reply<uint32_t> Id::join(const Address& group, uint64_t uid, uint16_t flags) const {
    rdma_ucm_join_mcast body{0, uid, handle_, group.size(), flags, {}};
    group.copy_to(&body.addr, sizeof(body.addr));
    return call_on<uint32_t>(*channel_, RDMA_USER_CM_CMD_JOIN_MCAST, body);
}

Reply<uint32_t> Id::leave(uint32_t group) const {
    return call_on<uint32_t>(*channel_, RDMA_USER_CM_CMD_LEAVE_MCAST,
                             rdma_ucm_destroy_id{0, group, 0});
}

Reply<ib_uverbs_qp_attr> Id::qp_attr(uint32_t qp_state) const {
    return call_on<ib_uverbs_qp_attr>(*channel_, RDMA_USER_CM_CMD_INIT_QP_ATTR,
                                      rdma_ucm_init_qp_attr{0, handle_, qp_state});
}

Reply<rdma_ucm_query_route_resp> Id::query_route() const {
    return call_on<rdma_ucm_query_route_resp>(*channel_, RDMA_USER_CM_CMD_QUERY_ROUTE,
                                              rdma_ucm_query{0, handle_, 0});
}

Reply<rdma_ucm_query_addr_resp> Id::query(uint32_t option) const {
    return call_on<rdma_ucm_query_addr_resp>(*channel_, RDMA_USER_CM_CMD_QUERY,
                                             rdma_ucm_query{0, handle_, option});
}

Reply<std::vector<ib_path_rec_data>> Id::query_paths() const {
    struct Paths {
        uint32_t count;
        uint32_t reserved;
        std::array<ib_path_rec_data, 2> records;
    };
    const auto reply = call_on<Paths>(*channel_, RDMA_USER_CM_CMD_QUERY,
                                      rdma_ucm_query{0, handle_, RDMA_USER_CM_QUERY_PATH});
    const auto& records = reply.body.records;
    const size_t count = std::min<size_t>(reply.body.count, records.size());
    return {reply.error, {records.begin(), records.begin() + count}};
}

Address Id::source() const {
    const auto reply = query().value();
    return Address::from_bytes(&reply.src_addr, reply.src_size);
}

Address Id::destination() const {
    const auto reply = query().value();
    return Address::from_bytes(&reply.dst_addr, reply.dst_size);
}

} // namespace hawser::ucm
