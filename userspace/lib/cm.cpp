// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/cm.h"

#include <algorithm>
#include <limits>

#include "lib/error.h"
#include "lib/fd.h"

namespace hawser::cm {
namespace {

constexpr int resolve_timeout_ms = 20000;
constexpr uint8_t most_retries = 7;

int error_of(int result) {
    return result == 0 ? 0 : errno;
}

// Data that is too long is passed on as the longest length, which the kernel refuses.
uint8_t length_of(std::string_view data) {
    return std::min<size_t>(data.size(), std::numeric_limits<uint8_t>::max());
}

rdma_conn_param conn_param(std::string_view private_data) {
    rdma_conn_param param{};
    param.private_data = private_data.data();
    param.private_data_len = length_of(private_data);
    param.retry_count = most_retries;
    param.rnr_retry_count = most_retries;
    return param;
}

rdma_cm_id* create_id(const Channel& channel, void* context, rdma_port_space port_space) {
    rdma_cm_id* id = nullptr;
    check(rdma_create_id(channel.get(), &id, context, port_space), "rdma_create_id");
    return id;
}

} // namespace

void require(int error, std::string_view what) {
    if (error != 0) {
        throw_errno(what, error);
    }
}

std::string_view event_name(rdma_cm_event_type type) {
    constexpr std::string_view prefix = "RDMA_CM_EVENT_";
    const std::string_view name = rdma_event_str(type);
    return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

Channel::Channel()
    : channel_(check(rdma_create_event_channel(), "rdma_create_event_channel"),
               rdma_destroy_event_channel) {
    set_nonblocking(fd());
}

std::optional<Event> Channel::get_event() const {
    rdma_cm_event* raw = nullptr;
    if (rdma_get_cm_event(get(), &raw) != 0) {
        if (errno == EAGAIN) {
            return std::nullopt;
        }
        throw_errno("rdma_get_cm_event");
    }
    const std::unique_ptr<rdma_cm_event, int (*)(rdma_cm_event*)> ack(raw, rdma_ack_cm_event);

    Event event{raw->event, raw->status, raw->id, raw->listen_id, {}, raw->param.conn};
    if (event.conn.private_data != nullptr) {
        event.data.assign(static_cast<const char*>(event.conn.private_data),
                          event.conn.private_data_len);
    }
    event.conn.private_data = nullptr;
    event.conn.private_data_len = 0;
    return event;
}

Id::Id(const Channel& channel, void* context, rdma_port_space port_space)
    : Id(create_id(channel, context, port_space)) {}

int Id::bind(Address address) const {
    return error_of(rdma_bind_addr(get(), address.get()));
}

int Id::listen(int backlog) const {
    return error_of(rdma_listen(get(), backlog));
}

int Id::resolve_addr(Address destination, std::optional<Address> source) const {
    return error_of(rdma_resolve_addr(get(), source ? source->get() : nullptr, destination.get(),
                                      resolve_timeout_ms));
}

int Id::resolve_route() const {
    // librdmacm would follow the null pointer.
    return id_->verbs == nullptr ? EINVAL : error_of(rdma_resolve_route(get(), resolve_timeout_ms));
}

int Id::connect(std::string_view private_data, uint32_t qp_number) const {
    rdma_conn_param param = conn_param(private_data);
    param.qp_num = qp_number;
    return error_of(rdma_connect(get(), &param));
}

int Id::accept(std::string_view private_data) const {
    rdma_conn_param param = conn_param(private_data);
    return error_of(rdma_accept(get(), &param));
}

int Id::reject(std::string_view private_data) const {
    return error_of(rdma_reject(get(), private_data.data(), length_of(private_data)));
}

int Id::disconnect() const {
    return error_of(rdma_disconnect(get()));
}

void release_removed_devices() {
    if (ibv_context** devices = rdma_get_devices(nullptr)) {
        rdma_free_devices(devices);
    }
}

} // namespace hawser::cm
