// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Resolving a route by asking the subnet administrator (SA).
#include <cstring>

#include "support/subnet.h"
#include "support/tick.h"

namespace hawser::ucm {
namespace {

using namespace std::chrono_literals;
using softib::Sa;

class Route : public Subnet {
protected:
    int route_error_of(const Id& id, uint32_t timeout_ms = an_hour) const {
        check(id.resolve_route(timeout_ms));
        return expect(client, EventType::route_error).code();
    }
};

TEST_F(Route, TheSaSuppliesThePath) {
    const Id id = resolved_client();
    EXPECT_EQ(id.query_route().value().num_paths, 0U);
    EXPECT_EQ(fabric.count("sa_path_queries"), 0);

    check(id.resolve_route(an_hour));
    EXPECT_EQ(expect(client, EventType::route_resolved).code(), 0);
    EXPECT_EQ(fabric.count("sa_path_queries"), 1);

    const auto route = id.query_route().value();
    const ib_user_path_rec wanted = softib::path(left.port(), right.port());
    ASSERT_EQ(route.num_paths, 1U);
    EXPECT_EQ(route.port_num, 1);
    EXPECT_EQ(gid_text(route.ib_route[0].dgid), right.port().gid());
    EXPECT_EQ(ntohs(route.ib_route[0].dlid), right.port().lid());
    EXPECT_EQ(std::memcmp(&route.ib_route[0], &wanted, sizeof(wanted)), 0);
}

TEST_F(Route, APathFromTheApplicationSparesTheQuery) {
    const Id listener = listening(server, service());
    const auto paths = routed_client().query_paths().value();
    ASSERT_EQ(paths.size(), 1U);

    const Id id = resolved_client();
    check(id.set_option(RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, paths.data(), sizeof(paths[0])));
    expect(client, EventType::route_resolved);
    handshake(id, server);
    EXPECT_EQ(fabric.count("sa_path_queries"), 1);
}

TEST_F(Route, ASlowAnswerIsWaitedForAndHoldsUpNoOtherId) {
    const Id slow = resolved_client();
    const Id quick = resolved_client();
    const Id unanswered = resolved_client();
    fabric.set_sa(Sa::silent);
    check(unanswered.resolve_route(an_hour));
    EXPECT_EQ(unanswered.resolve_route(an_hour), EINVAL);
    EXPECT_EQ(unanswered.connect(conn_param(fresh_qpn())), EINVAL);

    fabric.set_sa(Sa::answer);
    check(quick.resolve_route(an_hour));
    EXPECT_EQ(expect(client, EventType::route_resolved).id, quick.handle());

    fabric.set_sa(Sa::answer, 200ms);
    const auto start = last_tick();
    check(slow.resolve_route(an_hour));
    EXPECT_EQ(expect(client, EventType::route_resolved).id, slow.handle());
    EXPECT_GE(std::chrono::steady_clock::now() - start, 180ms);
    EXPECT_EQ(fabric.count("sa_path_queries"), 3);
}

TEST_F(Route, AfterARefusalOrSilenceTheIdCanAskAgain) {
    const Id listener = listening(server, service());
    const Id id = resolved_client();

    fabric.set_sa(Sa::fail);
    EXPECT_EQ(route_error_of(id), -EINVAL);
    EXPECT_EQ(fabric.count("sa_refusals"), 1);
    EXPECT_EQ(id.query_route().value().num_paths, 0U);
    EXPECT_EQ(id.connect(conn_param(fresh_qpn())), EINVAL);

    fabric.set_sa(Sa::silent);
    EXPECT_EQ(route_error_of(id, 50), -ETIMEDOUT);
    EXPECT_GT(fabric.count("sa_path_queries"), 2) << "the query was not repeated";

    fabric.set_sa(Sa::answer);
    check(id.resolve_route(an_hour));
    expect(client, EventType::route_resolved);
    handshake(id, server);
}

TEST_F(Route, ThereIsNoneToAnUnknownGidOrWhileEitherPortIsDown) {
    const Id lost = resolved_from(client, ib_address(left.port()),
                                  Address::ib("fe80::200:0:0:999", RDMA_PS_TCP, port));
    EXPECT_EQ(route_error_of(lost), -EINVAL);

    const Id id = resolved_client();
    right.port().set_up(false);
    EXPECT_EQ(route_error_of(id), -EINVAL);
    right.port().set_up(true);

    left.port().set_up(false);
    EXPECT_EQ(route_error_of(id, 50), -ETIMEDOUT);
    left.port().set_up(true);

    check(id.resolve_route(an_hour));
    expect(client, EventType::route_resolved);
}

TEST_F(Route, DestroyCancelsTheQueryAndALateAnswerIsIgnored) {
    const Counts before = object_counts();
    for (const Sa behaviour : {Sa::silent, Sa::answer}) {
        Id id = resolved_client();
        fabric.set_sa(behaviour, 100ms);
        check(id.resolve_route(an_hour));
        EXPECT_EQ(id.destroy().value(), 1U);
    }
    await_count("sa_path_queries", 2);
    await_count("in_flight", 0);
    // The device is still there, so it is not its removal that ends the query.
    EXPECT_TRUE(wait_until([&] { return count_differences(before, object_counts()).empty(); }));
    EXPECT_FALSE(client.readable());
}

HAWSER_ONLY_TEST_F(Route, DestroyMayMeetTheAnswer, "route-cancel") {
    constexpr int rounds = 200;
    const Address source = ib_address(left.port());
    const Address destination = service();
    for (int round = 0; round < rounds; ++round) {
        Id id = resolved_from(client, source, destination);
        check(id.resolve_route(an_hour));
        ASSERT_EQ(id.destroy().value(), 1U);
        ASSERT_FALSE(client.readable());
    }
    EXPECT_EQ(fabric.count("sa_path_queries"), rounds);
}

TEST_F(Route, RemovalCancelsTheQuery) {
    Id id = resolved_client();
    fabric.set_sa(Sa::silent);
    check(id.resolve_route(an_hour));
    await_count("sa_path_queries", 1);

    left.remove();
    EXPECT_EQ(expect(client, EventType::device_removal).id, id.handle());
    EXPECT_FALSE(client.readable());
    EXPECT_EQ(id.destroy().value(), 2U);
}

} // namespace
} // namespace hawser::ucm
