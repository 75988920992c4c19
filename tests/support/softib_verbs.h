// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// QPs and AHs on the software InfiniBand device. libibverbs has no provider for it, so this writes
// the uverbs ABI itself. The QPs hold state and move no data. Failures throw std::system_error.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <chrono>
#include <cstdint>
#include <optional>

#include "lib/device.h"
#include "lib/fd.h"

namespace hawser::softib {

// The kernel's numbers, which its user headers do not export.
enum MigrationState : uint8_t { migrated, rearm, armed };
enum AsyncEvent : uint32_t { path_migrated = 6, device_fatal = 8, port_error = 10 };

// An open uverbs file, with one PD and one CQ. It must outlive its QPs.
class Verbs {
public:
    explicit Verbs(const RemovableDevice& device);

    // The type of the next asynchronous event, or nothing once the timeout has passed.
    std::optional<uint32_t> wait_event(std::chrono::milliseconds timeout) const;

    // The AH's handle, or nothing if the device refuses. It lasts until the file is closed.
    std::optional<uint32_t> create_ah(const ib_uverbs_ah_attr& attributes) const;
    void destroy_ah(uint32_t handle) const;

private:
    friend class Qp;

    Fd file_;
    Fd events_;
    uint32_t pd_ = 0;
    uint32_t cq_ = 0;
};

class Qp {
public:
    // Takes the kernel's number for a QP type: 2 is RC, 3 UC and 4 UD.
    explicit Qp(const Verbs& verbs, uint8_t type = 2);
    Qp(const Qp&) = delete;
    Qp& operator=(const Qp&) = delete;
    ~Qp();

    uint32_t number() const { return number_; }

    // Applies what INIT_QP_ATTR of either CM ABI gave, by its qp_attr_mask. Returns 0 or the errno.
    [[nodiscard]] int modify(const ib_uverbs_qp_attr& attributes) const;
    // Attaches a UD QP to the group of a multicast_join event, until the file is closed.
    [[nodiscard]] int attach(const ib_uverbs_ah_attr& group) const;
    ib_uverbs_query_qp_resp query() const;

private:
    const Verbs& verbs_;
    uint32_t handle_ = 0;
    uint32_t number_ = 0;
};

} // namespace hawser::softib
