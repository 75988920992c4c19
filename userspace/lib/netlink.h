// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One netlink request and its answers, over libmnl.
#pragma once

#include <libmnl/libmnl.h>

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace hawser {

class NetlinkRequest {
public:
    using ReplyHandler = std::function<void(const nlmsghdr&)>;

    static constexpr size_t capacity = 1024;

    // `bus` is NETLINK_ROUTE or NETLINK_RDMA. NLM_F_REQUEST and NLM_F_ACK are implied.
    NetlinkRequest(int bus, uint16_t type, uint16_t flags = 0);

    // For the mnl_attr_put_* calls. The caller keeps a request within its capacity.
    nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

    // Appends the family's fixed header, zeroed. It goes before any attribute.
    template <typename Header> Header& add_header() {
        return *static_cast<Header*>(mnl_nlmsg_put_extra_header(message(), sizeof(Header)));
    }

    // Appends a copy of an attribute of another message. False if it does not fit.
    [[nodiscard]] bool add_copy(const nlattr& attribute);

    // Blocks until the kernel has done the work. A refusal throws std::system_error.
    void send(std::string_view what, const ReplyHandler& on_reply = {});

private:
    int bus_;
    alignas(nlmsghdr) std::array<char, capacity> buffer_{};
};

// The first top-level attribute of this type after a fixed header of that size, or null.
const nlattr* find_attribute(const nlmsghdr& message, uint16_t type, size_t header = 0);

// The attributes in a nest, and the first of one type or null. A null nest is an empty one.
std::vector<const nlattr*> nested_in(const nlattr* nest);
const nlattr* find_nested(const nlattr* nest, uint16_t type);

} // namespace hawser
