// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Faults while joining a multicast group.

#include "fault/fixture.h"
#include "support/ipoib.h"

namespace hawser::fault {
namespace {

// `await_members` waits until the group has that many, as the network sees it.
void join_and_leave(Trial& trial, const ucm::Id& id,
                    const std::function<void(int)>& await_members) {
    const ucm::Address group("233.252.0.9");
    const Counts before = object_counts();
    uint64_t uid = 0;

    trial.start();
    const uint32_t handle = trial.insist([&] { return id.join(group, ++uid); },
                                         [&] {
                                             await_counts(before);
                                             await_members(0);
                                         });
    // Events keep their order, so one for a join that failed would come first.
    EXPECT_EQ(trial.expect(id.channel(), ucm::EventType::multicast_join).uid, uid);
    trial.stop();

    await_members(1);
    EXPECT_EQ(id.leave(handle).value(), 1U);
    await_members(0);
    EXPECT_FALSE(id.channel().readable());
}

FAULT_TEST_F(Sweep, AJoinOverRoceThatFailsOrCannotReplyIsUndone) {
    Swept swept = sweep([](Trial& trial) {
        const ucm::Channel channel;
        const ucm::Id id = ucm::bound(channel, ucm::Address(roce_ip), ucm::datagrams);
        join_and_leave(trial, id, [](int members) {
            const bool listed = read_file("/proc/net/igmp").find("0900FCE9") != std::string::npos;
            EXPECT_EQ(listed, members != 0);
        });
    });
    EXPECT_EQ(swept.faults_in("ucm_copy_out"), 2) << "the join's reply, and its event";
}

using SaSweep = ucm::IpoibSubnet;

FAULT_TEST_F(SaSweep, AJoinThatFailsOrCannotReplyIsUndone) {
    const ucm::Host host(right.port(), "198.51.100.2");
    await_count("sa_members", groups_of_a_host);
    Swept swept = sweep([&](Trial& trial) {
        const ucm::Id id = host.id(server, ucm::datagrams);
        ucm::check(id.bind(host.address()));
        join_and_leave(trial, id,
                       [&](int members) { await_count("sa_members", groups_of_a_host + members); });
    });
    EXPECT_GT(swept.faults_in("cma_join_by_sa"), 0);
    EXPECT_EQ(swept.faults_in("ucm_copy_out"), 2) << "the join's reply, and its event";
}

} // namespace
} // namespace hawser::fault
