// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
//
// A client of /dev/infiniband/ucmN, which gives direct use of one device's InfiniBand CM.
//
// A command returns 0 or its errno, alone or in a Reply. Constructors and Reply::value() throw
// std::system_error. Service ids are in host order, except inside the ABI's structs.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <iosfwd>
#include <optional>
#include <string_view>

#include "lib/address.h"
#include "lib/command_file.h"
#include "lib/ib_ucm_abi.h"

namespace hawser::ib_ucm {

using ucm::Reply;

inline constexpr const char* sysfs_class = "/sys/class/infiniband_cm";

// Listening on this asks the kernel to pick a service id.
inline constexpr uint64_t assign_service_id = 0x0200000000000000;

// Numbers of the kernel's, which its user headers do not export.
enum QpState : uint32_t { qp_init = 1, qp_rtr, qp_rts };
enum QpEvent : uint32_t { communication_established = 4, path_migrated = 6 };
enum RejectReason : uint32_t {
    rej_timeout = 4,
    rej_invalid_comm_id = 6,
    rej_invalid_service_id = 8,
    rej_consumer = 28
};

// "REQ_RECEIVED" for req_received, and so on.
std::string_view name(EventType type);
std::ostream& operator<<(std::ostream& out, EventType type);

// The size of the private data in the message behind an event, or 0 if there is no message.
size_t data_size(EventType type);

// The size of the additional information in a REJ, an APR and a SIDR_REP.
inline constexpr size_t info_size = 72;

struct Event : abi::EventReply {
    [[nodiscard]] EventType type() const { return static_cast<EventType>(event); }

    // The ABI gives no lengths, so each is empty or padded with zeros to its field's size.
    std::string data;
    std::string info;
};

// A path between two addresses of RoCE devices. The kernel finds the rest.
Path roce_path(const Address& source, const Address& destination);

// The address that a RoCE GID stands for.
Address roce_address(const uint8_t (&gid)[16]);

// Valid terms for an RC connection, with the timeouts that rdma_cm uses.
abi::Req req_terms(uint64_t service_id, uint32_t qp_number);
abi::Rep rep_terms(uint32_t qp_number, uint64_t uid);

// The node of an RDMA device, such as "/dev/infiniband/ucm0", while it has one.
std::optional<std::string> find_node(const std::string& device);

// The open node of an RDMA device. It must outlive its Ids.
class Channel : public ucm::CommandFile {
public:
    explicit Channel(const std::string& device);

    // The next event; else EAGAIN, or ENXIO if the device has gone.
    Reply<Event> get_event() const;

    // Whether poll() says that the device has gone.
    [[nodiscard]] bool hung_up() const;
};

// A handle on a channel, destroyed with this object.
class Id {
public:
    // No id.
    Id() = default;
    explicit Id(const Channel& channel, uint64_t uid = 1);
    // Takes over an existing handle, such as the `id` of a request's event.
    static Id adopt(const Channel& channel, uint32_t handle);
    ~Id();
    Id(Id&& other) noexcept;
    Id& operator=(Id&& other) noexcept;
    Id(const Id&) = delete;
    Id& operator=(const Id&) = delete;

    explicit operator bool() const { return handle_ != no_handle; }
    [[nodiscard]] uint32_t handle() const { return handle_; }
    [[nodiscard]] const Channel& channel() const { return *channel_; }
    // Gives up the handle without destroying it.
    uint32_t release();
    // Replies with the number of events that were read for this id.
    Reply<uint32_t> destroy();

    Reply<abi::AttrIdReply> attributes() const;
    Reply<ib_uverbs_qp_attr> qp_attr(uint32_t qp_state) const;
    // A mask of 0 means an exact match.
    [[nodiscard]] int listen(uint64_t service_id, uint64_t mask = 0) const;
    [[nodiscard]] int notify(uint32_t qp_event) const;

    // These fill in the handle, the pointers and the lengths of any struct that they are given.
    // Data of more than 255 bytes throws std::length_error.
    [[nodiscard]] int send_req(abi::Req terms, const Path& primary, std::string_view data = {},
                               const Path* alternate = nullptr) const;
    [[nodiscard]] int send_rep(abi::Rep terms, std::string_view data = {}) const;
    [[nodiscard]] int send_rtu(std::string_view data = {}) const;
    [[nodiscard]] int send_dreq(std::string_view data = {}) const;
    [[nodiscard]] int send_drep(std::string_view data = {}) const;
    [[nodiscard]] int send_rej(uint32_t reason = rej_consumer, std::string_view data = {},
                               std::string_view info = {}) const;
    [[nodiscard]] int send_mra(uint8_t timeout, std::string_view data = {}) const;
    [[nodiscard]] int send_lap(const Path& path, std::string_view data = {}) const;
    [[nodiscard]] int send_apr(uint32_t status = 0, std::string_view data = {},
                               std::string_view info = {}) const;
    [[nodiscard]] int send_sidr_req(uint64_t service_id, const Path& path, uint32_t timeout_ms,
                                    uint8_t retries, std::string_view data = {}) const;
    [[nodiscard]] int send_sidr_rep(abi::SidrRep answer, std::string_view data = {},
                                    std::string_view info = {}) const;

private:
    static constexpr uint32_t no_handle = UINT32_MAX;

    int send_data(abi::Command command, std::string_view data) const;
    int send_info(abi::Command command, uint32_t status, std::string_view data,
                  std::string_view info) const;

    const Channel* channel_ = nullptr;
    uint32_t handle_ = no_handle;
};

} // namespace hawser::ib_ucm
