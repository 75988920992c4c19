// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
//
// A client of /dev/infiniband/rdma_cm that writes the ABI itself. It opens no uverbs file, so it
// never holds up a device's removal, and it can send what librdmacm never would.
//
// A command returns 0 or its errno, alone or in a Reply. Constructors, check() and Reply::value()
// throw std::system_error.
#pragma once

#include <netinet/in.h>

#include <linux/in6.h>
#include <linux/socket.h>
#include <rdma/ib_user_sa.h>
#include <rdma/ib_user_verbs.h>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/command_file.h"
#include "lib/ucm_address.h"

namespace hawser::ucm {

// The kernel's header and librdmacm's declare the same enumerators. Giving this one a namespace
// lets a file use both clients; everything that it includes is already included above.
#include <rdma/rdma_user_cm.h>

enum class EventType : uint32_t {
    addr_resolved,
    addr_error,
    route_resolved,
    route_error,
    connect_request,
    connect_response,
    connect_error,
    unreachable,
    rejected,
    established,
    disconnected,
    device_removal,
    multicast_join,
    multicast_error,
    addr_change,
    timewait_exit,
};

std::string name(EventType type);
std::ostream& operator<<(std::ostream& out, EventType type);

// The kernel's numbers for QP types and states, which its user headers do not export.
enum QpType : uint8_t { qp_rc = 2, qp_uc = 3, qp_ud = 4, qp_xrc_send = 9, qp_xrc_receive = 10 };
enum QpState : uint32_t { qp_reset, qp_init, qp_rtr, qp_rts, qp_sqd, qp_sqe, qp_error };

struct Event : rdma_ucm_event_resp {
    [[nodiscard]] EventType type() const { return static_cast<EventType>(event); }
    // A negative errno, or the protocol's reject reason.
    [[nodiscard]] int code() const { return static_cast<int>(status); }
    // The private data of a connected id's event, padded to the size of the message's field.
    [[nodiscard]] std::string data() const;
    // The same for a UD id.
    [[nodiscard]] std::string ud_data() const;
};

// Valid parameters for connect or accept. No QP need exist, but two live connections from one
// device must not share a number: the peer takes the second for a sign that the first is stale.
rdma_ucm_conn_param conn_param(uint32_t qp_number, std::string_view private_data = {});

// An open /dev/infiniband/rdma_cm. It must outlive its Ids.
class Channel : public CommandFile {
public:
    Channel() : CommandFile("/dev/infiniband/rdma_cm") {}

    // The next event, or EAGAIN.
    Reply<Event> get_event() const;
    // The next event, or nothing once the timeout has passed.
    [[nodiscard]] std::optional<Event> wait_event(std::chrono::milliseconds timeout) const;
};

// A handle on a channel, destroyed with this object.
class Id {
public:
    // No id.
    Id() = default;
    // Creates an id. The kernel queues no events for a uid of 0. The QP type counts only in
    // RDMA_PS_IB.
    explicit Id(const Channel& channel, uint64_t uid = 1, uint16_t port_space = RDMA_PS_TCP,
                uint8_t qp_type = qp_rc);
    // Takes over an existing handle, such as the `id` of a connect_request event.
    static Id adopt(const Channel& channel, uint32_t handle);
    ~Id();
    Id(Id&& other) noexcept;
    Id& operator=(Id&& other) noexcept;
    Id(const Id&) = delete;
    Id& operator=(const Id&) = delete;

    [[nodiscard]] uint32_t handle() const { return handle_; }
    [[nodiscard]] const Channel& channel() const { return *channel_; }
    // Gives up the handle without destroying it.
    uint32_t release();
    // Replies with the number of events that were read for this id.
    Reply<uint32_t> destroy();
    // Moves the id and its unread events. Replies as destroy() does.
    Reply<uint32_t> migrate(const Channel& target);

    [[nodiscard]] int bind(const Address& address) const;
    [[nodiscard]] int listen(uint32_t backlog = 0) const;
    [[nodiscard]] int resolve_addr(const Address& destination, const Address& source = {},
                                   uint32_t timeout_ms = 2000) const;
    [[nodiscard]] int resolve_route(uint32_t timeout_ms = 2000) const;
    [[nodiscard]] int connect(const rdma_ucm_conn_param& param, rdma_ucm_ece ece = {}) const;
    // Answers a connect_request, and gives the new id its uid.
    [[nodiscard]] int accept(const rdma_ucm_conn_param& param, uint64_t uid = 1,
                             rdma_ucm_ece ece = {}) const;
    // Answers a connect_response with an RTU. No event follows on this side.
    [[nodiscard]] int establish() const;
    [[nodiscard]] int reject(std::string_view private_data = {}, uint8_t reason = 0) const;
    [[nodiscard]] int disconnect() const;
    [[nodiscard]] int notify(uint32_t ib_event) const;

    [[nodiscard]] int set_option(uint32_t level, uint32_t option, const void* value,
                                 uint32_t length) const;
    // Sets an RDMA_OPTION_ID option. The value's type gives its length.
    template <typename T> [[nodiscard]] int set_option(uint32_t option, T value) const {
        return set_option(RDMA_OPTION_ID, option, &value, sizeof(value));
    }

    // Replies with the group's handle.
    Reply<uint32_t> join(const Address& group, uint64_t uid = 1,
                         uint16_t flags = RDMA_MC_JOIN_FLAG_FULLMEMBER) const;
    // Replies with the number of events that were read for the group.
    Reply<uint32_t> leave(uint32_t group) const;

    Reply<ib_uverbs_qp_attr> qp_attr(uint32_t qp_state) const;
    Reply<rdma_ucm_query_route_resp> query_route() const;
    // RDMA_USER_CM_QUERY_ADDR or RDMA_USER_CM_QUERY_GID.
    Reply<rdma_ucm_query_addr_resp> query(uint32_t option = RDMA_USER_CM_QUERY_ADDR) const;
    Reply<std::vector<ib_path_rec_data>> query_paths() const;
    [[nodiscard]] Address source() const;
    [[nodiscard]] Address destination() const;

private:
    static constexpr uint32_t no_handle = UINT32_MAX;

    const Channel* channel_ = nullptr;
    uint32_t handle_ = no_handle;
};

} // namespace hawser::ucm
