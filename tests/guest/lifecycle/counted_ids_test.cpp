// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// References to an ib_cm id. What a handler's result does to the peer is in
// handler_results_test.cpp, and the warning about holders in reload_test.cpp.

#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class CountedIds : public LifecycleTest {
protected:
    void expect_every_call_refused(Handle id) {
        const Handle route = route_to(home);
        for (const Call& call :
             {op::ib_listen(service), op::listen_match(service, 0), op::req(route, service),
              op::sidr_req(route, service), op::rep, op::rtu, op::mra(20), op::rej, op::dreq,
              op::drep, op::sidr_rep, op::notify}) {
            EXPECT_EQ(kernel.call(id, call), -EINVAL) << "op " << call.op;
        }
    }
};

HAWSER_ONLY_TEST_F(CountedIds, TheCreatorHoldsOneReference, "additions") {
    EXPECT_EQ(kernel.call(ib_id(), op::put), 1);
}

HAWSER_ONLY_TEST_F(CountedIds, OnlyTheLastPutDestroys, "additions") {
    const auto [client, server] = ib_connection();
    kernel.must(client, op::get);
    kernel.must(client, op::get);
    for (int extra = 2; extra > 0; --extra) {
        ASSERT_EQ(kernel.call(client, op::put), 0);
        EXPECT_EQ(kernel.must(client, op::query).state, ib_established);
    }
    allow_for_misbehaviour();
    EXPECT_EQ(kernel.count(server, Ib::dreq_received), 0U);

    EXPECT_EQ(kernel.call(client, op::put), 1);
    kernel.await(server, Ib::dreq_received);
}

HAWSER_ONLY_TEST_F(CountedIds, TheLastPutEndsAListen, "additions") {
    const Handle listener = ib_listener(service);
    kernel.must(listener, op::get);
    ASSERT_EQ(kernel.call(listener, op::put), 0);
    EXPECT_EQ(ib_probe(service), listener);

    EXPECT_EQ(kernel.call(listener, op::put), 1);
    EXPECT_EQ(ib_probe(service), -rej_no_listener);
}

HAWSER_ONLY_TEST_F(CountedIds, TheLastPutWaitsForACallback, "additions") {
    const auto [client, server] = ib_request();
    kernel.once(client, Ib::rep_received, {op::hold});
    kernel.must(server, op::rep);
    const Event held = kernel.await_held(client, Ib::rep_received);

    const Background put(kernel, client, op::put);
    EXPECT_TRUE(put.stays_blocked());
    const Event reply = kernel.release(held);
    EXPECT_GT(put.wait().tick, reply.left);
    EXPECT_EQ(put.wait().result, 1);
}

HAWSER_ONLY_TEST_F(CountedIds, DestroyEndsTheIdDespiteHolders, "additions") {
    const auto [client, server] = ib_connection();
    kernel.once(server, Ib::dreq_received, {op::drep});
    kernel.must(client, op::get);
    kernel.must(client, op::get);
    EXPECT_EQ(Background(kernel, client, op::destroy).wait().result, 0);

    // The DREP reaches the id while it is still referenced, and must cause no callback.
    kernel.await(server, Ib::timewait_exit);
    EXPECT_EQ(kernel.count(client, Ib::drep_received), 0U);
    expect_every_call_refused(client);

    EXPECT_EQ(kernel.call(client, op::put), 0);
    EXPECT_EQ(kernel.call(client, op::put), 1);
}

HAWSER_ONLY_TEST_F(CountedIds, AnEndedIdleIdCannotStartAgain, "additions") {
    const Handle id = ib_id();
    kernel.must(id, op::get);
    kernel.must(id, op::destroy);
    expect_every_call_refused(id);
    EXPECT_EQ(kernel.call(id, op::put), 1);
}

HAWSER_ONLY_TEST_F(CountedIds, AHolderKeepsTheMemory, "additions") {
    const Handle id = ib_listener(service);
    kernel.must(id, op::get);
    kernel.must(id, op::destroy);

    allow_for_misbehaviour();
    EXPECT_FALSE(count_differences(baseline(), object_counts()).empty());
    EXPECT_EQ(kernel.must(id, op::query).service_id, service);
    EXPECT_EQ(kernel.call(id, op::put), 1);
}

HAWSER_ONLY_TEST_F(CountedIds, AHandlersResultEndsTheIdDespiteHolders, "additions") {
    const Handle listener = ib_listener(service);
    kernel.once(listener, Ib::req_received, {op::get}, -EIO);
    const Handle client = ib_client(service);

    EXPECT_EQ(kernel.await(client, Ib::rej_received).status, rej_by_consumer);
    const Handle server = kernel.await(listener, Ib::req_received).id;
    expect_every_call_refused(server);

    // Nothing orders this against the CM's own put. The audit shows that both references went.
    EXPECT_GE(kernel.call(server, op::put), 0);
}

HAWSER_ONLY_TEST_F(CountedIds, AHolderDoesNotKeepTheServiceId, "additions") {
    const Handle old = kernel.create(op::insert_listen(home.device, service));
    kernel.must(old, op::get);
    kernel.must(old, op::destroy);
    EXPECT_EQ(ib_probe(service), -rej_no_listener);

    const Handle fresh = kernel.create(op::insert_listen(home.device, service));
    EXPECT_EQ(kernel.call(old, op::put), 1);
    EXPECT_EQ(ib_probe(service), fresh);
}

HAWSER_ONLY_TEST_F(CountedIds, EachShareHoldsAReferenceThatOnlyDestroyDrops, "additions") {
    const Handle listener = kernel.create(op::insert_listen(home.device, service));
    ASSERT_EQ(kernel.create(op::insert_listen(home.device, service)), listener);

    for (int shares = 2; shares > 0; --shares) {
        kernel.must(listener, op::get);
        ASSERT_EQ(kernel.call(listener, op::put), 0);
        EXPECT_EQ(ib_probe(service), listener);
        kernel.must(listener, op::get);
        kernel.must(listener, op::destroy);
    }
    EXPECT_EQ(ib_probe(service), -rej_no_listener);
    EXPECT_EQ(kernel.call(listener, op::put), 0);
    EXPECT_EQ(kernel.call(listener, op::put), 1);
}

HAWSER_ONLY_TEST_F(CountedIds, ExactlyOneOfRacingPutsIsTheLast, "additions") {
    for (unsigned round = 0; round < 16; ++round) {
        const Handle id = ib_listener(service);
        kernel.must(id, op::get);
        kernel.must(id, op::get);

        std::atomic<int> last = 0;
        const auto put = [&] { last += kernel.call(id, op::put); };
        race({put, put, put});
        ASSERT_EQ(last, 1);
    }
}

} // namespace
} // namespace hawser::lifecycle
