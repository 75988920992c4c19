// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One netlink request and its answers, over libmnl.
#pragma once

#include <libmnl/libmnl.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace hawser {

class NetlinkRequest {
public:
    using ReplyHandler = std::function<void(const nlmsghdr&)>;

    // `bus` is NETLINK_ROUTE or NETLINK_RDMA. NLM_F_REQUEST and NLM_F_ACK are implied.
    NetlinkRequest(int bus, uint16_t type, uint16_t flags = 0);

    // For the mnl_attr_put_* calls. The caller keeps a request under 1 KiB.
    nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

    // Appends the family's fixed header, zeroed. It goes before any attribute.
    template <typename Header> Header& add_header() {
        return *static_cast<Header*>(mnl_nlmsg_put_extra_header(message(), sizeof(Header)));
    }

    // Blocks until the kernel has done the work. A refusal throws std::system_error.
    void send(std::string_view what, const ReplyHandler& on_reply = {});

private:
    int bus_;
    alignas(nlmsghdr) std::array<char, 1024> buffer_{};
};

// The first top-level attribute of this type after a fixed header of that size, or null.
const nlattr* find_attribute(const nlmsghdr& message, uint16_t type, size_t header = 0);

} // namespace hawser
