// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Address and route resolution: failures, retries, and two threads on one id.
#include "lib/device.h"
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Resolve = GuestTest;

constexpr int resolve_rounds = 30;

TEST_F(Resolve, ChoosesTheSourceUnlessGivenOne) {
    const Channel channel;
    const Address destination(silent_ip, 7);
    const Id chosen = resolved(channel, destination);
    EXPECT_EQ(chosen.source().host(), first_ip);
    EXPECT_NE(chosen.source().port(), 0);
    EXPECT_EQ(chosen.destination().text(), destination.text());

    const Address source(second_ip, fresh_port());
    const Id given = bound(channel, source);
    // The address of a bound id wins over the command's.
    check(given.resolve_addr(destination, Address(first_ip)));
    EXPECT_EQ(expect(channel, EventType::addr_resolved).code(), 0);
    EXPECT_EQ(given.source().text(), source.text());
}

TEST_F(Resolve, EachStepIsTakenOnceAndInOrder) {
    const Channel channel;
    const Address destination(silent_ip, 7);
    const Id id = bound(channel, Address(first_ip));
    EXPECT_EQ(id.resolve_route(), EINVAL);
    check(id.resolve_addr(destination));
    expect(channel, EventType::addr_resolved);

    EXPECT_EQ(id.resolve_addr(Address(second_ip, 8)), EINVAL);
    EXPECT_EQ(id.listen(), EINVAL);
    EXPECT_EQ(id.connect(conn_param(fresh_qpn())), EINVAL);
    check(id.resolve_route());
    expect(channel, EventType::route_resolved);

    EXPECT_EQ(id.resolve_route(), EINVAL);
    EXPECT_EQ(id.destination().text(), destination.text());
    EXPECT_FALSE(channel.readable());
}

TEST_F(Resolve, WithNoRouteFailsAtOnceAndCanBeRetried) {
    const Channel channel;
    const Id id(channel);
    EXPECT_EQ(id.resolve_addr(Address(unrouted_ip, 7)), ENETUNREACH);
    EXPECT_FALSE(channel.readable());
    EXPECT_EQ(id.resolve_addr(Address(first_ip, 7)), 0);
    expect(channel, EventType::addr_resolved);
}

TEST_F(Resolve, BothAddressesMustBeOfOneFamily) {
    const Channel channel;
    const Id id = bound(channel, Address(first_ip));
    EXPECT_EQ(id.resolve_addr(Address("2001:db8::1", 7)), EINVAL);
    EXPECT_EQ(id.resolve_addr(Address(first_ip, 7)), 0);
    expect(channel, EventType::addr_resolved);
}

TEST_F(Resolve, CanBeRetriedAsSoonAsItsErrorArrives) {
    const DummyNetdev no_rdma("abi_plain", {"198.51.100.1/24"});
    const Channel channel;
    for (int round = 0; round < resolve_rounds; ++round) {
        Id id(channel);
        for (int attempt = 0; attempt < 3; ++attempt) {
            ASSERT_EQ(id.resolve_addr(Address("198.51.100.2", 7)), 0);
            ASSERT_EQ(expect(channel, EventType::addr_error).code(), -ENODEV);
        }
        // The last lookup is still under way, or its event is unread.
        ASSERT_EQ(id.resolve_addr(Address("198.51.100.2", 7)), 0);
        EXPECT_EQ(id.destroy().value(), 3U);
        EXPECT_FALSE(channel.readable());
    }
}

// The device's removal, at the end, would report a GID reference that was left behind.
TEST_F(Resolve, WorksAfterAFailedBind) {
    const SoftDevice device("abi_rxe", "abi_net", {"198.51.100.1/24"});
    const Channel channel;
    const Address taken("198.51.100.1", fresh_port());
    const Id holder = bound(channel, taken);
    for (const std::string& destination : {taken.host(), first_ip}) {
        const Id id(channel);
        ASSERT_EQ(id.bind(taken), EADDRINUSE);
        EXPECT_EQ(id.query().value().node_guid, 0U);

        check(id.resolve_addr(Address(destination, 7)));
        expect(channel, EventType::addr_resolved);
        EXPECT_EQ(id.source().host(), deviates("clean-refusal") ? destination : taken.host());
        check(id.resolve_route());
        expect(channel, EventType::route_resolved);
    }
}

// A wildcard destination picks a device but no interface, so RoCE has no route for it.
TEST_F(Resolve, AFailedRouteLeavesNoPathAndCanBeRetried) {
    const Channel channel;
    const Id id = resolved(channel, Address("0.0.0.0", 7));
    EXPECT_EQ(id.source().host(), "127.0.0.1");
    for (int attempt = 0; attempt < 3; ++attempt) {
        EXPECT_EQ(id.resolve_route(), ENODEV);
        EXPECT_EQ(id.query_route().value().num_paths, 0U);
        EXPECT_TRUE(id.query_paths().value().empty());
    }
    EXPECT_FALSE(channel.readable());
}

TEST_F(Resolve, ARouteAskedForTooEarlyIsRefusedOrFollowsTheAddress) {
    const Channel channel;
    for (int round = 0; round < resolve_rounds; ++round) {
        const Id id(channel);
        int route_error = 0;
        race([&] { check(id.resolve_addr(Address(first_ip, 7))); },
             [&] { route_error = id.resolve_route(); });
        expect(channel, EventType::addr_resolved);
        if (route_error != 0) {
            EXPECT_EQ(route_error, EINVAL);
            check(id.resolve_route());
        }
        expect(channel, EventType::route_resolved);
    }
}

TEST_F(Resolve, OfTwoThreadsResolvingOneIdOneWins) {
    const Channel channel;
    const std::array destinations = {Address(first_ip, 7), Address(silent_ip, 8)};
    for (int round = 0; round < resolve_rounds; ++round) {
        Id id(channel);
        std::array<int, 2> errors{};
        race([&] { errors[0] = id.resolve_addr(destinations[0]); },
             [&] { errors[1] = id.resolve_addr(destinations[1]); });
        const size_t winner = errors[0] == 0 ? 0 : 1;
        ASSERT_EQ(errors[winner], 0);
        EXPECT_EQ(errors[1 - winner], EINVAL);
        expect(channel, EventType::addr_resolved);
        EXPECT_EQ(id.destination().text(), destinations[winner].text());
        EXPECT_EQ(id.destroy().value(), 1U);
    }
}

TEST_F(Resolve, OfListenAndResolveOnOneIdOneWins) {
    const Channel channel;
    for (int round = 0; round < resolve_rounds; ++round) {
        const Id id(channel);
        int listen_error = 0;
        int resolve_error = 0;
        race([&] { listen_error = id.listen(); },
             [&] { resolve_error = id.resolve_addr(Address(first_ip, 7)); });
        EXPECT_EQ(std::min(listen_error, resolve_error), 0);
        EXPECT_EQ(std::max(listen_error, resolve_error), EINVAL);
        if (resolve_error == 0) {
            expect(channel, EventType::addr_resolved);
        }
        EXPECT_EQ(id.source().host(), resolve_error == 0 ? first_ip : "0.0.0.0");
    }
}

} // namespace
} // namespace hawser::ucm
