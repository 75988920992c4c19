// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Building and reading netlink messages. Nothing is sent.
#include "lib/netlink.h"

#include <gtest/gtest.h>
#include <linux/rtnetlink.h>

namespace hawser {
namespace {

TEST(Netlink, FindsAttributesAfterAHeaderAndInANest) {
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK);
    nlmsghdr* message = request.message();
    EXPECT_EQ(find_attribute(*message, IFLA_MTU, sizeof(ifinfomsg)), nullptr);

    request.add_header<ifinfomsg>();
    nlattr* nest = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "vlan");
    mnl_attr_nest_end(message, nest);
    mnl_attr_put_u32(message, IFLA_MTU, 9000);

    const nlattr* mtu = find_attribute(*message, IFLA_MTU, sizeof(ifinfomsg));
    ASSERT_NE(mtu, nullptr);
    EXPECT_EQ(mnl_attr_get_u32(mtu), 9000U);
    EXPECT_EQ(find_attribute(*message, IFLA_LINKINFO, sizeof(ifinfomsg)), nest);
    ASSERT_EQ(nested_in(nest).size(), 1U);
    EXPECT_STREQ(mnl_attr_get_str(find_nested(nest, IFLA_INFO_KIND)), "vlan");
    EXPECT_EQ(find_nested(nest, IFLA_INFO_DATA), nullptr);
    EXPECT_EQ(find_nested(nullptr, IFLA_INFO_KIND), nullptr);
}

TEST(Netlink, ACopyThatDoesNotFitChangesNothing) {
    NetlinkRequest request(NETLINK_ROUTE, RTM_NEWLINK);
    nlmsghdr* message = request.message();
    const std::array<char, NetlinkRequest::capacity / 3> value{};
    mnl_attr_put(message, IFLA_IFALIAS, value.size(), value.data());
    const nlattr* original = find_attribute(*message, IFLA_IFALIAS);
    ASSERT_NE(original, nullptr);

    EXPECT_TRUE(request.add_copy(*original));
    const uint32_t length = message->nlmsg_len;
    EXPECT_GT(length, 2 * value.size());
    EXPECT_FALSE(request.add_copy(*original));
    EXPECT_EQ(message->nlmsg_len, length);
}

} // namespace
} // namespace hawser
