// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/netlink.h"

#include <algorithm>
#include <memory>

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

std::vector<const nlattr*> attributes_in(const void* payload, size_t length) {
    std::vector<const nlattr*> found;
    const auto keep = [](const nlattr* attribute, void* list) {
        static_cast<decltype(found)*>(list)->push_back(attribute);
        return MNL_CB_OK;
    };
    mnl_attr_parse_payload(payload, length, keep, &found);
    return found;
}

const nlattr* first_of_type(const std::vector<const nlattr*>& attributes, uint16_t type) {
    const auto found = std::ranges::find(attributes, type, mnl_attr_get_type);
    return found == attributes.end() ? nullptr : *found;
}

} // namespace

NetlinkRequest::NetlinkRequest(int bus, uint16_t type, uint16_t flags) : bus_(bus) {
    nlmsghdr* header = mnl_nlmsg_put_header(buffer_.data());
    header->nlmsg_type = type;
    header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
}

bool NetlinkRequest::add_copy(const nlattr& attribute) {
    return mnl_attr_put_check(message(), capacity, attribute.nla_type,
                              mnl_attr_get_payload_len(&attribute),
                              mnl_attr_get_payload(&attribute));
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
    const size_t length = mnl_nlmsg_get_payload_len(&message);
    const size_t skipped = std::min<size_t>(MNL_ALIGN(header), length);
    const auto* payload = static_cast<const char*>(mnl_nlmsg_get_payload(&message));
    return first_of_type(attributes_in(payload + skipped, length - skipped), type);
}

std::vector<const nlattr*> nested_in(const nlattr* nest) {
    if (nest == nullptr) {
        return {};
    }
    return attributes_in(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest));
}

const nlattr* find_nested(const nlattr* nest, uint16_t type) {
    return first_of_type(nested_in(nest), type);
}

} // namespace hawser
