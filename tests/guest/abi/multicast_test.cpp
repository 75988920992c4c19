// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Multicast groups over RoCE.
#include <arpa/inet.h>
#include <fmt/core.h>

#include "lib/device.h"
#include "lib/fd.h"
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Multicast = GuestTest;

constexpr int join_rounds = 30;
const Address group("233.252.0.9");

// Whether any interface is in the group.
bool host_is_member() {
    const std::string key = fmt::format("{:08X}", inet_addr(group.host().c_str()));
    return read_file("/proc/net/igmp").find(key) != std::string::npos;
}

Id member(const Channel& channel) {
    return bound(channel, Address(first_ip), datagrams);
}

TEST_F(Multicast, TheJoinEventNamesTheGroupAndCountsForItAndTheId) {
    const Channel channel;
    Id id = member(channel);
    const uint32_t handle = id.join(group, 77).value();
    const Event event = expect(channel, EventType::multicast_join);
    EXPECT_EQ(event.uid, 77U);
    EXPECT_EQ(event.id, handle);
    EXPECT_EQ(event.code(), 0);
    EXPECT_EQ(event.param.ud.qp_num, 0xffffffU);
    EXPECT_EQ(event.param.ud.qkey, udp_qkey);
    EXPECT_EQ(event.ud_data(), "");
    const auto& address = event.param.ud.ah_attr;
    EXPECT_EQ(address.is_global, 1);
    EXPECT_EQ(address.port_num, 1);
    EXPECT_EQ(address.grh.hop_limit, 64);
    EXPECT_EQ(gid_text(address.grh.dgid), "::ffff:" + group.host());

    EXPECT_EQ(id.leave(handle).value(), 1U);
    EXPECT_EQ(id.leave(handle).error, ENOENT);
    EXPECT_EQ(id.destroy().value(), 1U);
}

TEST_F(Multicast, TheHostIsAMemberWhileSomeIdIs) {
    const Channel channel;
    const Id first = member(channel);
    Id second = member(channel);
    ASSERT_FALSE(host_is_member());
    const uint32_t handle = first.join(group).value();
    check(second.join(group).error);
    EXPECT_TRUE(host_is_member());
    check(first.leave(handle).error);
    EXPECT_TRUE(host_is_member());
    check(second.destroy().error);
    EXPECT_FALSE(host_is_member());
}

TEST_F(Multicast, ASenderDoesNotChangeTheHostsMembership) {
    const Channel channel;
    const Id sender = member(channel);
    const uint32_t handle = sender.join(group, 1, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER).value();
    expect(channel, EventType::multicast_join);
    EXPECT_FALSE(host_is_member());

    const Id receiver = member(channel);
    check(receiver.join(group).error);
    check(sender.leave(handle).error);
    EXPECT_TRUE(host_is_member());
}

TEST_F(Multicast, RefusedJoins) {
    constexpr int kernel_enotsupp = 524;
    const Channel channel;
    EXPECT_EQ(bound(channel, Address(first_ip)).join(group).error, EINVAL);
    EXPECT_EQ(listening(channel, Address(first_ip), datagrams).join(group).error, EINVAL);
    EXPECT_EQ(routed(channel, Address(first_ip, 7), datagrams).join(group).error, EINVAL);

    const Id id = member(channel);
    EXPECT_EQ(id.join(group, 1, RDMA_MC_JOIN_FLAG_RESERVED).error, EINVAL);
    EXPECT_EQ(id.join(group.with_family(AF_UNIX)).error, EINVAL);
    EXPECT_EQ(id.join(Address("0.0.0.0")).error, EINVAL);
    EXPECT_EQ(id.join(Address("ff0e::db8:0:1")).error, kernel_enotsupp);
    uint32_t handle = 0;
    rdma_ucm_join_mcast oversized{user_pointer(&handle), 1, id.handle(), 128, 0, {}};
    group.copy_to(&oversized.addr, sizeof(oversized.addr));
    EXPECT_EQ(channel.send({RDMA_USER_CM_CMD_JOIN_MCAST, oversized, 4}), EINVAL);

    EXPECT_FALSE(host_is_member());
    EXPECT_FALSE(channel.readable());
}

// Events of one id keep their order, so one that should have been dropped would come before the
// last join's. The device's removal would report a GID reference that was left behind.
TEST_F(Multicast, AJoinThatIsLeftOrCannotReplyIsUndone) {
    const SoftDevice device("abi_rxe", "abi_net", {"198.51.100.1/24"});
    const Channel channel;
    Id id = bound(channel, Address("198.51.100.1"), datagrams);
    rdma_ucm_join_mcast faulting{unmapped_pointer, 1, id.handle(), group.size(), 0, {}};
    group.copy_to(&faulting.addr, sizeof(faulting.addr));
    for (int round = 0; round < join_rounds; ++round) {
        EXPECT_EQ(id.leave(id.join(group).value()).value(), 0U);
        EXPECT_EQ(channel.send({RDMA_USER_CM_CMD_JOIN_MCAST, faulting, 4}), EFAULT);
        Id destroyed = bound(channel, Address("198.51.100.1"), datagrams);
        check(destroyed.join(group).error);
        EXPECT_EQ(destroyed.destroy().value(), 0U);
    }
    EXPECT_FALSE(host_is_member());
    check(id.join(group, 99).error);
    EXPECT_EQ(expect(channel, EventType::multicast_join).uid, 99U);
    EXPECT_EQ(id.destroy().value(), 1U);
}

TEST_F(Multicast, OfTwoThreadsLeavingOneWins) {
    const Channel channel;
    const Id id = member(channel);
    for (int round = 0; round < join_rounds; ++round) {
        const uint32_t handle = id.join(group).value();
        int first = 0;
        int second = 0;
        race([&] { first = id.leave(handle).error; }, [&] { second = id.leave(handle).error; });
        EXPECT_EQ(std::min(first, second), 0);
        EXPECT_EQ(std::max(first, second), ENOENT);
    }
    EXPECT_FALSE(host_is_member());
}

TEST_F(Multicast, ALeaveThatRacesADestroySucceedsOrFindsItGone) {
    const Channel channel;
    const Id leaver(channel);
    for (int round = 0; round < join_rounds; ++round) {
        Id id = member(channel);
        const uint32_t handle = id.join(group).value();
        int error = 0;
        race([&] { error = leaver.leave(handle).error; }, [&] { check(id.destroy().error); });
        EXPECT_TRUE(error == 0 || error == ENOENT || error == ENXIO) << error;
        EXPECT_EQ(leaver.leave(handle).error, ENOENT);
        EXPECT_FALSE(channel.readable());
    }
    EXPECT_FALSE(host_is_member());
}

TEST_F(Multicast, AGroupFollowsItsIdToAnotherFile) {
    const Channel from;
    const Channel to;
    Id id = member(from);
    const uint32_t handle = id.join(group).value();
    await_event(from);
    check(id.migrate(to).error);
    EXPECT_EQ(Id(from).leave(handle).error, EINVAL);
    EXPECT_EQ(id.leave(handle).value(), 0U);
    EXPECT_FALSE(to.readable());
}

} // namespace
} // namespace hawser::ucm
