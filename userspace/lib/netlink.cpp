// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/netlink.h"

#include <memory>
#include <vector>

#include "lib/error.h"

namespace hawser {
namespace {

constexpr size_t largest_reply = 32768;

// Both NLMSG_ERROR and NLMSG_DONE begin with a negative errno, or with 0.
int final_status(const nlmsghdr& message) {
    if (mnl_nlmsg_get_payload_len(&message) < sizeof(int)) {
        return 0;
    }
    return -*static_cast<const int*>(mnl_nlmsg_get_payload(&message));
}

} // namespace

NetlinkRequest::NetlinkRequest(int bus, uint16_t type, uint16_t flags) : bus_(bus) {
    nlmsghdr* header = mnl_nlmsg_put_header(buffer_.data());
    header->nlmsg_type = type;
    header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
}

void NetlinkRequest::send(std::string_view what, const ReplyHandler& on_reply) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
        check(mnl_socket_open2(bus_, SOCK_CLOEXEC), what), mnl_socket_close);
    check(mnl_socket_sendto(socket.get(), message(), message()->nlmsg_len), what);

    std::vector<char> replies(largest_reply);
    for (;;) {
        const ssize_t length = mnl_socket_recvfrom(socket.get(), replies.data(), replies.size());
        if (length < 0 && errno == EINTR) {
            continue;
        }
        int left = static_cast<int>(check(length, what));
        for (const auto* reply = reinterpret_cast<const nlmsghdr*>(replies.data());
             mnl_nlmsg_ok(reply, left); reply = mnl_nlmsg_next(reply, &left)) {
            if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE) {
                if (const int error = final_status(*reply)) {
                    throw_errno(what, error);
                }
                return;
            }
            if (on_reply) {
                on_reply(*reply);
            }
        }
    }
}

const nlattr* find_attribute(const nlmsghdr& message, uint16_t type, size_t header) {
    const auto* end = static_cast<const char*>(mnl_nlmsg_get_payload_tail(&message));
    for (const auto* attribute =
             static_cast<const nlattr*>(mnl_nlmsg_get_payload_offset(&message, header));
         mnl_attr_ok(attribute, static_cast<int>(end - reinterpret_cast<const char*>(attribute)));
         attribute = mnl_attr_next(attribute)) {
        if (mnl_attr_get_type(attribute) == type) {
            return attribute;
        }
    }
    return nullptr;
}

} // namespace hawser
