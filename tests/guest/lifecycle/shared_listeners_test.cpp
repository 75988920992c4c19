// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Listeners that share one ib_cm id, service masks and compare data.

#include "lib/netns.h"
#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

constexpr uint64_t exact = ~uint64_t{0};
constexpr uint64_t range_of_256 = ~uint64_t{0xff};

class SharedListeners : public LifecycleTest {
protected:
    Handle share(uint64_t service_id) {
        return kernel.create(op::insert_listen(home.device, service_id));
    }

    Handle share(uint64_t service_id, uint64_t mask) {
        return kernel.create(op::create_and_listen(home.device, service_id, mask));
    }

    Handle exclusive(const Call& listen) {
        const Handle id = ib_id();
        kernel.must(id, listen);
        return id;
    }

    // Whether ib_cm has a listener for the service id.
    bool taken(uint64_t service_id) {
        const Handle id = ib_id();
        const int result = kernel.call(id, op::ib_listen(service_id));
        kernel.must(id, op::destroy);
        return result == -EBUSY;
    }
};

TEST_F(SharedListeners, OnlyTheLastShareLeavesTheTable) {
    const Handle listener = share(service);
    ASSERT_EQ(share(service), listener);
    ASSERT_EQ(share(service), listener);

    for (int shares = 3; shares > 0; --shares) {
        ASSERT_EQ(ib_probe(service), listener) << "with " << shares << " shares";
        kernel.must(listener, op::destroy);
    }
    EXPECT_EQ(ib_probe(service), -rej_no_listener);
    EXPECT_FALSE(taken(service));
}

TEST_F(SharedListeners, AnotherHandlerIsRefusedAndAddsNoShare) {
    const Handle listener = share(service);
    EXPECT_EQ(kernel.try_create(op::insert_listen(home.device, service, 1)), -EINVAL);
    EXPECT_EQ(ib_probe(service), listener);

    kernel.must(listener, op::destroy);
    const Handle other = kernel.create(op::insert_listen(home.device, service, 1));
    EXPECT_EQ(ib_probe(service), other);
    EXPECT_EQ(kernel.await(other, Ib::req_received).handler, 1U);
}

TEST_F(SharedListeners, OnlyAListenerWithoutContextIsShared) {
    ib_listener(service);
    EXPECT_EQ(kernel.try_create(op::insert_listen(home.device, service)), -EINVAL);

    const Handle bare = kernel.create(op::ib_create(home.device, CONSUMER_NO_CONTEXT));
    kernel.must(bare, op::ib_listen(service + 1));
    EXPECT_EQ(share(service + 1), bare);
}

TEST_F(SharedListeners, TheExclusiveFormNeverTakesAShare) {
    share(service);
    const Handle id = kernel.create(op::ib_create(home.device, CONSUMER_NO_CONTEXT));
    EXPECT_EQ(kernel.call(id, op::ib_listen(service)), -EBUSY);

    kernel.must(id, op::ib_listen(service + 1));
    EXPECT_EQ(ib_probe(service + 1), id);
}

TEST_F(SharedListeners, DevicesDoNotShare) {
    plug();
    const Handle here = share(service);
    const Handle there = kernel.create(op::insert_listen(spare.device, service));
    EXPECT_NE(here, there);
    EXPECT_EQ(ib_probe(service), here);
    EXPECT_EQ(ib_probe(service, {}, spare), there);
}

TEST_F(SharedListeners, OnlyTheLastDestroyWaitsForACallback) {
    const Handle listener = share(service);
    ASSERT_EQ(share(service), listener);
    kernel.once(listener, Ib::req_received, {op::hold});
    ib_client(service);
    const Event held = kernel.await_held(listener, Ib::req_received);

    EXPECT_EQ(Background(kernel, listener, op::destroy).wait().result, 0);

    const Background last(kernel, listener, op::destroy);
    EXPECT_TRUE(last.stays_blocked());
    const Event request = kernel.release(held);
    EXPECT_GT(last.wait().tick, request.left);
}

TEST_F(SharedListeners, AssignedServiceIdsAreNeverShared) {
    const Handle first = share(assign_service_id);
    const Handle second = share(assign_service_id);
    const Handle third = ib_listener(assign_service_id);
    EXPECT_NE(first, second);
    for (const Handle listener : {first, second, third}) {
        EXPECT_EQ(ib_probe(kernel.must(listener, op::query).service_id), listener);
    }
    EXPECT_EQ(kernel.try_create(op::insert_listen(home.device, assign_service_id + 1)), -EINVAL);
}

TEST_F(SharedListeners, SharesComeAndGoUnderLookups) {
    constexpr size_t rounds = 30;
    const Handle listener = share(service);
    const Handle route = route_to(home);
    kernel.always(listener, Ib::sidr_req_received, {op::sidr_rep}, 1);

    const auto churn = [&] {
        for (size_t round = 0; round < rounds; ++round) {
            ASSERT_EQ(share(service), listener);
            EXPECT_EQ(kernel.try_create(op::insert_listen(home.device, service, 1)), -EINVAL);
            stagger(round);
            kernel.must(listener, op::destroy);
        }
    };
    const auto look_up = [&] {
        for (size_t round = 0; round < rounds; ++round) {
            const Handle client = ib_id();
            kernel.must(client, op::sidr_req(route, service));
            if (round % 2 == 1) {
                EXPECT_EQ(kernel.await(client, Ib::sidr_rep_received).status, sidr_success);
            }
            kernel.must(client, op::destroy);
        }
    };
    race({churn, churn, look_up, look_up});

    EXPECT_TRUE(taken(service));
    kernel.must(listener, op::destroy);
    EXPECT_FALSE(taken(service));
}

HAWSER_ONLY_TEST_F(SharedListeners, AMaskCoversARange, "additions") {
    const uint64_t first = service + 0x100;
    const Handle listener = share(first, range_of_256);
    for (const uint64_t inside : {first, first + 0x5a, first + 0xff}) {
        EXPECT_EQ(ib_probe(inside), listener);
        EXPECT_EQ(kernel.events(listener).back().service_id, inside);
    }
    EXPECT_EQ(ib_probe(first - 1), -rej_no_listener);
    EXPECT_EQ(ib_probe(first + 0x100), -rej_no_listener);

    kernel.must(ib_id(), op::sidr_req(route_to(home), first + 7));
    EXPECT_EQ(kernel.await(listener, Ib::sidr_req_received).service_id, first + 7);
}

HAWSER_ONLY_TEST_F(SharedListeners, AMaskOfZeroMeansExact, "additions") {
    const Handle listener = share(service, 0);
    EXPECT_EQ(share(service, exact), listener);
    EXPECT_EQ(share(service), listener);
    EXPECT_EQ(ib_probe(service), listener);
    EXPECT_EQ(ib_probe(service + 1), -rej_no_listener);

    exclusive(op::listen_match(service + 2, 0));
    EXPECT_TRUE(taken(service + 2));
    EXPECT_FALSE(taken(service + 3));
}

HAWSER_ONLY_TEST_F(SharedListeners, ARangeIsSharedOnlyWithItsEqual, "additions") {
    const Handle listener = share(service, range_of_256);
    ASSERT_EQ(share(service, range_of_256), listener);

    for (const Call& clash : {
             op::create_and_listen(home.device, service, range_of_256, 1),
             op::create_and_listen(home.device, service, range_of_256 << 1),
             op::create_and_listen(home.device, service + 0x10, ~uint64_t{0xf}),
             op::create_and_listen(home.device, service, 0),
             op::insert_listen(home.device, service + 0xff),
         }) {
        EXPECT_EQ(kernel.try_create(clash), -EINVAL) << "mask " << std::hex << clash.service_mask;
    }
    EXPECT_NE(share(service + 0x100, range_of_256), listener);

    kernel.must(listener, op::destroy);
    EXPECT_TRUE(taken(service + 9));
    kernel.must(listener, op::destroy);
    EXPECT_FALSE(taken(service + 9));
}

HAWSER_ONLY_TEST_F(SharedListeners, AnAssignedServiceIdIgnoresTheMask, "additions") {
    const uint64_t wide = ~uint64_t{0xffff};
    for (const Handle listener :
         {share(assign_service_id, wide), exclusive(op::listen_match(assign_service_id, wide))}) {
        const uint64_t assigned = kernel.must(listener, op::query).service_id;
        EXPECT_EQ(ib_probe(assigned), listener);
        EXPECT_EQ(ib_probe(assigned ^ 0x8000), -rej_no_listener);
    }
}

HAWSER_ONLY_TEST_F(SharedListeners, CompareDataChoosesTheListener, "additions") {
    const Handle red = exclusive(op::listen_match(service, 0, {"red", "\xff\xff\xff"}));
    const Handle blue = exclusive(op::listen_match(service, 0, {"b_ue", {"\xff\0\xff\xff", 4}}));

    EXPECT_EQ(ib_probe(service, "red and more"), red);
    EXPECT_EQ(ib_probe(service, "blue"), blue);
    EXPECT_EQ(ib_probe(service, "bXue"), blue);
    EXPECT_EQ(ib_probe(service, "rex"), -rej_no_listener);
    EXPECT_EQ(ib_probe(service), -rej_no_listener);

    kernel.must(ib_id(), op::sidr_req(route_to(home), service, "blue"));
    EXPECT_EQ(kernel.await(blue, Ib::sidr_req_received).text(), "blue");

    kernel.must(red, op::destroy);
    EXPECT_EQ(ib_probe(service, "red"), -rej_no_listener);
    EXPECT_EQ(ib_probe(service, "blue"), blue);
}

HAWSER_ONLY_TEST_F(SharedListeners, TheLastBitOfCompareDataCounts, "additions") {
    const std::string zeros(CONSUMER_DATA_SIZE - 1, '\0');
    const Handle odd = exclusive(op::listen_match(service, 0, {zeros + '\1', zeros + '\1'}));
    const Handle even = exclusive(op::listen_match(service, 0, {zeros + '\0', zeros + '\1'}));
    EXPECT_EQ(ib_probe(service, zeros + '\x7f'), odd);
    EXPECT_EQ(ib_probe(service, zeros + '\x7e'), even);
}

HAWSER_ONLY_TEST_F(SharedListeners, AListenerWithCompareDataIsNotShared, "additions") {
    const Handle id = kernel.create(op::ib_create(home.device, CONSUMER_NO_CONTEXT));
    kernel.must(id, op::listen_match(service, 0, {"a", "\xff"}));
    EXPECT_EQ(kernel.try_create(op::insert_listen(home.device, service)), -EINVAL);
}

HAWSER_ONLY_TEST_F(SharedListeners, ListenersClashIfSomeRequestFitsBoth, "additions") {
    const auto match = [&](uint64_t offset, uint64_t mask, const Compare& compare) {
        return op::listen_match(service + offset, mask, compare);
    };
    const Compare any;
    const Compare a{"a", "\xff"};
    const Compare b{"b", "\xff"};
    const Compare second_is_b{"?b", {"\0\xff", 2}};
    const struct {
        const char* what;
        Call one;
        Call other;
        int result;
    } pairs[] = {
        {"same id", match(0, 0, any), op::listen_match(service, 0), -EBUSY},
        {"id in a range", match(0, range_of_256, any), op::ib_listen(service + 0x80), -EBUSY},
        {"id beside a range", match(0, range_of_256, any), match(0x100, 0, any), 0},
        {"nested ranges", match(0, ~0xfffULL, any), match(0x300, range_of_256, any), -EBUSY},
        {"crossing masks", match(0x01, ~0xf0ULL, any), match(0x10, ~0x0fULL, any), -EBUSY},
        {"interleaved masks", match(0x01, ~0xf0ULL, any), match(0x02, ~0xf0ULL, any), 0},
        {"same data", match(0, 0, a), match(0, 0, a), -EBUSY},
        {"different data", match(0, 0, a), match(0, 0, b), 0},
        {"data and none", match(0, 0, a), op::ib_listen(service), -EBUSY},
        {"data in different bytes", match(0, 0, a), match(0, 0, second_is_b), -EBUSY},
        {"data that differs outside a mask", match(0, 0, a), match(0, 0, {"b", "\xf0"}), -EBUSY},
        {"range and id, same data", match(0, range_of_256, a), match(5, 0, a), -EBUSY},
        {"range and id, different data", match(0, range_of_256, a), match(5, 0, b), 0},
    };
    for (const auto& pair : pairs) {
        for (const bool swapped : {false, true}) {
            const Handle first = exclusive(swapped ? pair.other : pair.one);
            const Handle second = ib_id();
            EXPECT_EQ(kernel.call(second, swapped ? pair.one : pair.other), pair.result)
                << pair.what << (swapped ? ", swapped" : "");
            kernel.must(first, op::destroy);
            kernel.must(second, op::destroy);
        }
    }
}

TEST_F(SharedListeners, TwoAddressesShareAPort) {
    const Handle first = rdma_listener(home.at(port));
    const Handle second = rdma_listener(home_alias.at(port));
    EXPECT_EQ(rdma_probe(home.at(port)), first);
    EXPECT_EQ(rdma_probe(home_alias.at(port)), second);

    // ib_cm still has the listener, so the refusal is rdma_cm's.
    kernel.must(first, op::destroy);
    EXPECT_EQ(rdma_probe(home.at(port)), -rej_by_consumer);
    EXPECT_EQ(rdma_probe(home_alias.at(port)), second);

    kernel.must(second, op::destroy);
    EXPECT_EQ(rdma_probe(home_alias.at(port)), -rej_no_listener);
}

TEST_F(SharedListeners, NamespacesShareAPort) {
    const Address wildcard("0.0.0.0", port);
    const Netns other;
    const Handle elsewhere = [&] {
        const InNetns there(other);
        return rdma_listener(wildcard);
    }();
    EXPECT_TRUE(taken(tcp_service(port)));

    const Handle here = rdma_listener(wildcard);
    EXPECT_EQ(rdma_probe(home.at(port)), here);

    kernel.must(here, op::destroy);
    EXPECT_EQ(rdma_probe(home.at(port)), -rej_by_consumer);

    kernel.must(elsewhere, op::destroy);
    EXPECT_FALSE(taken(tcp_service(port)));
}

// Dropping a share does not wait in ib_cm, so this wait has to be rdma_cm's own.
TEST_F(SharedListeners, AnRdmaListenerIsPinnedDuringItsRequest) {
    const Handle busy = rdma_listener(home.at(port));
    const Handle other = rdma_listener(home_alias.at(port));
    kernel.once(busy, Rdma::connect_request, {op::hold, op::accept});
    rdma_client(home.at(port));
    const Event held = kernel.await_held(busy, Rdma::connect_request);

    const Background destroy(kernel, busy, op::destroy);
    EXPECT_TRUE(destroy.stays_blocked());
    const Event request = kernel.release(held);
    EXPECT_GT(destroy.wait().tick, request.left);

    kernel.await(request.id, Rdma::established);
    EXPECT_EQ(rdma_probe(home_alias.at(port)), other);
}

} // namespace
} // namespace hawser::lifecycle
