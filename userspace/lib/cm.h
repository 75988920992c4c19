// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An RAII client of librdmacm. An Id's calls return 0 or their errno; require() turns the latter
// into an exception. Everything else throws std::system_error.
//
// librdmacm opens a device's uverbs file when an id is first bound to it, and keeps it open after
// the last id is gone. That blocks the removal of rxe and siw until the process exits, or until
// release_removed_devices() succeeds.
#pragma once

#include <rdma/rdma_cma.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/address.h"

namespace hawser::cm {

void require(int error, std::string_view what = "librdmacm call");

// "ESTABLISHED" for RDMA_CM_EVENT_ESTABLISHED, and so on.
std::string_view event_name(rdma_cm_event_type type);

// A copy of an event that is already acknowledged, so that it never holds up a destroy.
struct Event {
    rdma_cm_event_type type;
    int status;
    rdma_cm_id* id;        // For CONNECT_REQUEST the new id, which the reader must Id::adopt().
    rdma_cm_id* listen_id; // Null but for CONNECT_REQUEST.
    std::string data;      // Private data, padded to the size of the message's field.
    rdma_conn_param conn;  // Without its private data.
};

// A non-blocking event channel. It must outlive its ids.
class Channel {
public:
    Channel();

    rdma_event_channel* get() const { return channel_.get(); }
    int fd() const { return channel_->fd; }

    // The next event, if one is queued.
    std::optional<Event> get_event() const;

private:
    std::unique_ptr<rdma_event_channel, void (*)(rdma_event_channel*)> channel_;
};

class Id {
public:
    explicit Id(const Channel& channel, void* context = nullptr,
                rdma_port_space port_space = RDMA_PS_TCP);
    static Id adopt(rdma_cm_id* id) { return Id(id); }

    rdma_cm_id* get() const { return id_.get(); }
    rdma_cm_id* operator->() const { return id_.get(); }

    // Destroys the id before the object goes.
    void destroy() { id_.reset(); }

    [[nodiscard]] int bind(Address address) const;
    [[nodiscard]] int listen(int backlog = 0) const;
    [[nodiscard]] int resolve_addr(Address destination, std::optional<Address> source = {}) const;
    [[nodiscard]] int resolve_route() const;

    // An id with no QueuePair offers `qp_number`, and gets CONNECT_RESPONSE for ESTABLISHED.
    [[nodiscard]] int connect(std::string_view private_data = {}, uint32_t qp_number = 0) const;
    [[nodiscard]] int accept(std::string_view private_data = {}) const;

    [[nodiscard]] int reject(std::string_view private_data = {}) const;
    [[nodiscard]] int disconnect() const;

    Address source() const { return Address(rdma_get_local_addr(get())); }
    Address destination() const { return Address(rdma_get_peer_addr(get())); }

private:
    explicit Id(rdma_cm_id* id) : id_(id, rdma_destroy_id) {}

    std::unique_ptr<rdma_cm_id, int (*)(rdma_cm_id*)> id_;
};

// Makes librdmacm look at the device list again, and close the uverbs file of each device that has
// left it and has no id. It does that only while some other device exists, and it opens them all.
void release_removed_devices();

} // namespace hawser::cm
