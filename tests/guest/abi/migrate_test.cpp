// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Moving an id to another file.
#include <fcntl.h>

#include <algorithm>
#include <atomic>

#include "lib/fd.h"
#include "support/guest_test.h"
#include "support/parameter.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Migrate = GuestTest;

constexpr int migrate_rounds = 40;

int migrate(uint32_t handle, int from, const Channel& to) {
    uint32_t count = 0;
    const rdma_ucm_migrate_id body{user_pointer(&count), handle, static_cast<uint32_t>(from)};
    return to.send({RDMA_USER_CM_CMD_MIGRATE_ID, body, sizeof(count)});
}

int destroy(const Channel& channel, uint32_t handle) {
    return Id::adopt(channel, handle).destroy().error;
}

TEST_F(Migrate, TakesUnreadEventsAlongAndKeepsTheCount) {
    const Channel from;
    const Channel to;
    Id id = resolved(from, Address(first_ip, 7));
    check(id.resolve_route());
    await_event(from);

    EXPECT_EQ(id.migrate(to).value(), 1U);
    EXPECT_FALSE(from.readable());
    EXPECT_EQ(destroy(from, id.handle()), EINVAL);
    EXPECT_EQ(to.get_event().value().type(), EventType::route_resolved);
    EXPECT_EQ(id.destroy().value(), 2U);
}

TEST_F(Migrate, TheOldFileMustBeAnRdmaCmFile) {
    const Channel from;
    const Channel to;
    const Id id(from);
    const Fd other = Fd::open("/dev/null", O_RDWR);
    EXPECT_EQ(migrate(id.handle(), other.get(), to), EINVAL);
    EXPECT_EQ(migrate(id.handle(), 1000, to), ENOENT);
    EXPECT_EQ(migrate(id.handle(), -1, to), ENOENT);
    EXPECT_EQ(id.query().error, 0);
}

TEST_F(Migrate, AConnectionOutlivesItsOldFile) {
    const Channel to;
    Pair pair;
    pair.connect();
    EXPECT_EQ(pair.passive.migrate(to).value(), 1U);
    pair.listener.release();
    pair.server.close();

    check(pair.active.disconnect());
    EXPECT_EQ(expect(to, EventType::disconnected).uid, Pair::passive_uid);
}

TEST_F(Migrate, AListenersLaterRequestsGoToItsNewFile) {
    const Channel to;
    Pair pair;
    check(pair.listener.migrate(to).error);
    check(pair.active.connect(conn_param(fresh_qpn())));
    const Id passive = Id::adopt(to, expect(to, EventType::connect_request).id);
    EXPECT_EQ(passive.accept(conn_param(fresh_qpn())), 0);
    expect(pair.client, EventType::connect_response);
}

TEST_F(Migrate, WithAnUnwritableReply) {
    const Channel from;
    const Channel to;
    const uint32_t handle = Id(from).release();
    const rdma_ucm_migrate_id body{unmapped_pointer, handle, static_cast<uint32_t>(from.fd())};
    EXPECT_EQ(to.send({RDMA_USER_CM_CMD_MIGRATE_ID, body, 4}), EFAULT);
    EXPECT_EQ(destroy(deviates("clean-refusal") ? from : to, handle), 0);
}

HAWSER_ONLY_TEST_F(Migrate, AnUnreadRequestBelongsToItsListener, "unread-request") {
    const Channel to;
    Pair pair;
    const uint32_t next_handle = Id(to).handle();
    check(pair.active.connect(conn_param(fresh_qpn())));
    await_event(pair.server);
    EXPECT_EQ(destroy(pair.server, next_handle), ENOENT);

    check(pair.listener.migrate(to).error);
    pair.server.close();
    const Id passive = Id::adopt(to, expect(to, EventType::connect_request).id);
    EXPECT_EQ(passive.handle(), next_handle);
    EXPECT_EQ(passive.accept(conn_param(fresh_qpn())), 0);
    expect(pair.client, EventType::connect_response);
}

TEST_F(Migrate, EventsThatArriveMeanwhileAreSeenOnceAndInOrder) {
    constexpr uint64_t groups = 60;
    const std::array<Channel, 2> channels;
    Id id = bound(channels[0], Address(first_ip), datagrams);
    std::vector<uint64_t> expected;
    std::vector<uint64_t> seen;
    for (uint64_t uid = 1; uid <= groups; ++uid) {
        const Address group("233.252.0." + std::to_string(uid));
        check(id.join(group, uid, RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER).error);
        expected.push_back(uid);
        EXPECT_EQ(id.migrate(channels[uid % 2]).value(), seen.size());
        EXPECT_FALSE(channels[1 - uid % 2].readable());
        if (uid % 3 == 0) {
            seen.push_back(expect(id.channel(), EventType::multicast_join).uid);
        }
    }
    while (seen.size() < groups) {
        seen.push_back(expect(id.channel(), EventType::multicast_join).uid);
    }
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(id.destroy().value(), groups);
}

TEST_F(Migrate, OfAMigrationAndADestroyOneWins) {
    const Channel from;
    const Channel to;
    for (int round = 0; round < migrate_rounds; ++round) {
        Id id(from);
        check(id.resolve_addr(Address(first_ip, 7)));
        const uint32_t handle = id.release();
        int migrate_error = 0;
        int destroy_error = 0;
        race([&] { migrate_error = migrate(handle, from.fd(), to); },
             [&] { destroy_error = destroy(from, handle); });
        if (migrate_error == 0) {
            EXPECT_EQ(destroy_error, EINVAL);
            EXPECT_EQ(destroy(to, handle), 0);
        } else {
            EXPECT_EQ(migrate_error, ENOENT);
            EXPECT_EQ(destroy_error, 0);
        }
        EXPECT_EQ(destroy(to, handle), ENOENT);
        EXPECT_FALSE(from.readable() || to.readable());
    }
}

TEST_F(Migrate, OfTwoMigrationsOneWins) {
    const Channel from;
    const std::array<Channel, 2> targets;
    for (int round = 0; round < migrate_rounds; ++round) {
        const uint32_t handle = Id(from).release();
        std::array<int, 2> errors{};
        race([&] { errors[0] = migrate(handle, from.fd(), targets[0]); },
             [&] { errors[1] = migrate(handle, from.fd(), targets[1]); });
        const size_t winner = errors[0] == 0 ? 0 : 1;
        EXPECT_EQ(errors[winner], 0);
        EXPECT_TRUE(errors[1 - winner] == EINVAL || errors[1 - winner] == ENOENT);
        EXPECT_EQ(destroy(targets[1 - winner], handle), EINVAL);
        EXPECT_EQ(destroy(targets[winner], handle), 0);
    }
}

HAWSER_ONLY_TEST_F(Migrate, AFullFileStaysFullWhileAnIdMovesWithinIt, "limits") {
    const Parameter limit("rdma_ucm", "max_ids", "1");
    const Channel channel;
    Id only(channel);
    const rdma_ucm_create_id another{1, 0, RDMA_PS_TCP, 0, {}};
    std::atomic<bool> moved = false;
    int error = 0;
    race(
        [&] {
            for (int moves = 0; moves < 20000; ++moves) {
                EXPECT_EQ(only.migrate(channel).error, 0);
            }
            moved = true;
        },
        [&] {
            do {
                error = channel.call<uint32_t>(RDMA_USER_CM_CMD_CREATE_ID, another).error;
            } while (error == ENOBUFS && !moved);
        });
    EXPECT_EQ(error, ENOBUFS);
}

HAWSER_ONLY_TEST_F(Migrate, OfTwoIdsOneGetsTheLastPlace, "limits") {
    const Parameter limit("rdma_ucm", "max_ids", "1");
    const std::array<Channel, 2> sources;
    const Channel to;
    for (int round = 0; round < 10 * migrate_rounds; ++round) {
        Id first(sources[0]);
        Id second(sources[1]);
        std::array<int, 2> errors{};
        race([&] { errors[0] = first.migrate(to).error; },
             [&] { errors[1] = second.migrate(to).error; });
        ASSERT_EQ(std::minmax({errors[0], errors[1]}), std::pair(0, ENOBUFS));
    }
}

TEST_F(Migrate, ATargetClosedMeanwhileTakesTheIdWithItOrLeavesIt) {
    const Channel from;
    for (int round = 0; round < migrate_rounds; ++round) {
        Channel to;
        const uint32_t handle = bound(from, Address(first_ip)).release();
        uint32_t count = 0;
        const rdma_ucm_migrate_id body{user_pointer(&count), handle,
                                       static_cast<uint32_t>(from.fd())};
        const auto bytes = Request(RDMA_USER_CM_CMD_MIGRATE_ID, body).bytes();
        const int target = to.fd();
        int error = 0;
        race([&] { error = write(target, bytes.data(), bytes.size()) < 0 ? errno : 0; },
             [&] { to.close(); });
        EXPECT_TRUE(error == 0 || error == EBADF) << error;
        EXPECT_EQ(destroy(from, handle), error == 0 ? ENOENT : 0);
    }
}

} // namespace
} // namespace hawser::ucm
