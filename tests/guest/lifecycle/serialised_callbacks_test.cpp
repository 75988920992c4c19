// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Callbacks of one id never overlap and may sleep; destroy and removal wait for them.

#include "lib/wait.h"
#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class SerialisedCallbacks : public LifecycleTest {
protected:
    // The cause of the next event is already under way.
    void expect_next_event_waits(const Event& held, Type next) {
        allow_for_misbehaviour();
        EXPECT_EQ(kernel.count(held.id, next), 0U);
        const Event first = kernel.release(held);
        EXPECT_GT(kernel.await(held.id, next).entered, first.left);
    }

    void expect_call_waits(const Event& held, Handle id, const Call& call) {
        const Background background(kernel, id, call);
        EXPECT_TRUE(background.stays_blocked());
        const Event event = kernel.release(held);
        EXPECT_GT(background.wait().tick, event.left);
        EXPECT_EQ(background.wait().result, 0);
    }

    // Holds an id of the spare device in ROUTE_RESOLVED while the device is being removed. The
    // callback then returns `result`.
    Event hold_during_removal(int result) {
        SoftDevice& device = plug();
        // In whatever order removal takes the ids, it comes to one of these two first.
        const Handle before = rdma_bound(spare.at(0));
        const Handle id = rdma_bound(spare.at(0));
        const Handle after = rdma_bound(spare.at(0));
        for (const Handle each : {before, id, after}) {
            kernel.once(each, Rdma::device_removal, {}, 1);
        }
        kernel.once(id, Rdma::route_resolved, {op::hold}, result);
        start_client(id, spare.at(port));
        const Event held = kernel.await_held(id, Rdma::route_resolved);

        const Background removal(kernel, [&] { device.remove(); });
        EXPECT_TRUE(wait_until(
            [&] { return !kernel.events(before).empty() || !kernel.events(after).empty(); }));
        EXPECT_TRUE(removal.stays_blocked());
        EXPECT_EQ(kernel.count(id, Rdma::device_removal), 0U);

        const Event event = kernel.release(held);
        removal.wait();
        return event;
    }
};

TEST_F(SerialisedCallbacks, EachStepOfAClientWaitsForTheOneBefore) {
    kernel.always(rdma_listener(home.at(port)), Rdma::connect_request, {op::accept});
    const Handle id = rdma_id();
    kernel.once(id, Rdma::addr_resolved, {op::resolve_route, op::hold});
    kernel.once(id, Rdma::route_resolved, {op::connect, op::hold});
    kernel.must(id, op::resolve_addr(home.at(port)));

    const Event address = kernel.await_held(id, Rdma::addr_resolved);
    allow_for_misbehaviour();
    EXPECT_EQ(kernel.count(id, Rdma::route_resolved), 0U);
    kernel.release(address);
    expect_next_event_waits(kernel.await_held(id, Rdma::route_resolved), Rdma::connect_response);
}

TEST_F(SerialisedCallbacks, EstablishedWaitsForTheRequest) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.once(listener, Rdma::connect_request, {op::accept, op::hold});
    rdma_client(home.at(port));
    expect_next_event_waits(kernel.await_held(listener, Rdma::connect_request), Rdma::established);
}

TEST_F(SerialisedCallbacks, AnIbEventWaitsForTheOneBefore) {
    const auto [client, server] = ib_request();
    kernel.once(client, Ib::rep_received, {op::hold});
    kernel.must(server, op::rep);
    const Event held = kernel.await_held(client, Ib::rep_received);
    kernel.must(server, op::destroy);
    expect_next_event_waits(held, Ib::rej_received);
}

TEST_F(SerialisedCallbacks, AListenerTakesOneRequestAtATime) {
    for (const Address& address : {home.at(port), Address("0.0.0.0", port + 1)}) {
        const Handle listener = rdma_listener(address);
        const Handle second = rdma_resolved(home.at(address.port()));
        kernel.once(listener, Rdma::connect_request, {op::hold});
        rdma_client(home.at(address.port()));
        const Event held = kernel.await_held(listener, Rdma::connect_request);

        kernel.must(second, op::connect);
        allow_for_misbehaviour();
        EXPECT_EQ(kernel.count(listener, Rdma::connect_request), 1U) << address.text();
        const Event first = kernel.release(held);
        EXPECT_GT(kernel.await(listener, Rdma::connect_request, 1).entered, first.left);
    }
}

TEST_F(SerialisedCallbacks, ARequestHoldsTheNewIdsHandlerLock) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.once(listener, Rdma::connect_request, {op::hold});
    rdma_client(home.at(port));
    const Event held = kernel.await_held(listener, Rdma::connect_request);
    expect_call_waits(held, held.id, op::accept);
    kernel.await(held.id, Rdma::established);
}

TEST_F(SerialisedCallbacks, ConnectWaitsForACallback) {
    const Handle id = rdma_id();
    kernel.once(id, Rdma::route_resolved, {op::hold});
    start_client(id, home.at(port));
    expect_call_waits(kernel.await_held(id, Rdma::route_resolved), id, op::connect);
    EXPECT_EQ(kernel.await(id, Rdma::rejected).status, rej_no_listener);
}

TEST_F(SerialisedCallbacks, OtherCallsDoNotWaitForACallback) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.once(listener, Rdma::connect_request, {op::accept});
    kernel.once(listener, Rdma::established, {op::hold});
    rdma_client(home.at(port));
    const Handle server = kernel.await(listener, Rdma::connect_request).id;
    const Event held = kernel.await_held(server, Rdma::established);

    EXPECT_EQ(Background(kernel, server, op::notify).wait().result, -EISCONN);
    for (const Call& call :
         {op::plain(CONSUMER_RDMA_SET_TOS, 32), op::plain(CONSUMER_RDMA_SET_ACK_TIMEOUT, 9),
          op::plain(CONSUMER_RDMA_QP_ATTR, ucm::qp_rts), op::create_qp, op::disconnect}) {
        EXPECT_EQ(Background(kernel, server, call).wait().result, 0) << "op " << call.op;
    }
    EXPECT_EQ(kernel.release(held).returned, 0);
}

TEST_F(SerialisedCallbacks, DestroyWaitsForAClientsCallback) {
    kernel.always(rdma_listener(home.at(port)), Rdma::connect_request, {op::accept});
    const struct {
        Rdma type;
        Call next; // Leaves an operation pending, whose event must never come.
    } steps[] = {{Rdma::addr_resolved, op::resolve_route},
                 {Rdma::route_resolved, op::connect},
                 {Rdma::connect_response, op::establish}};
    for (const auto& [type, next] : steps) {
        SCOPED_TRACE(type);
        const Handle id = rdma_id();
        kernel.once(id, type, {op::hold, next});
        start_client(id, home.at(port));
        expect_call_waits(kernel.await_held(id, type), id, op::destroy);
    }
}

TEST_F(SerialisedCallbacks, DestroyOfEitherIdWaitsForARequest) {
    for (const Address& address : {home.at(port), Address("0.0.0.0", port + 1)}) {
        SCOPED_TRACE(address.text());
        const Handle listener = rdma_listener(address);
        kernel.always(listener, Rdma::connect_request, {op::hold});

        const Handle client = rdma_client(home.at(address.port()));
        const Event first = kernel.await_held(listener, Rdma::connect_request);
        expect_call_waits(first, first.id, op::destroy);
        EXPECT_EQ(kernel.await(client, Rdma::rejected).status, rej_by_consumer);

        rdma_client(home.at(address.port()));
        expect_call_waits(kernel.await_held(listener, Rdma::connect_request, 1), listener,
                          op::destroy);
    }
}

TEST_F(SerialisedCallbacks, IbDestroyWaitsForACallback) {
    const auto [client, server] = ib_connection();
    kernel.once(server, Ib::dreq_received, {op::hold, op::drep});
    kernel.must(client, op::dreq);
    expect_call_waits(kernel.await_held(server, Ib::dreq_received), server, op::destroy);
    kernel.await(client, Ib::drep_received);
}

TEST_F(SerialisedCallbacks, IbDestroyOfEitherIdWaitsForARequest) {
    const Handle listener = ib_listener(service);
    kernel.always(listener, Ib::req_received, {op::hold});

    ib_client(service);
    const Event first = kernel.await_held(listener, Ib::req_received);
    expect_call_waits(first, first.id, op::destroy);

    ib_client(service);
    expect_call_waits(kernel.await_held(listener, Ib::req_received, 1), listener, op::destroy);
}

TEST_F(SerialisedCallbacks, RemovalWaitsForACallbackAndThenDeliversOneEvent) {
    const Event event = hold_during_removal(0);
    const std::vector<Event> removals = kernel.events(event.id, Rdma::device_removal);
    ASSERT_EQ(removals.size(), 1U);
    EXPECT_GT(removals[0].entered, event.left);
}

TEST_F(SerialisedCallbacks, RemovalSkipsAnIdThatItsCallbackDestroyed) {
    const Event event = hold_during_removal(-EIO);
    EXPECT_EQ(event.returned, -EIO);
    EXPECT_EQ(kernel.count(event.id, Rdma::device_removal), 0U);
}

TEST_F(SerialisedCallbacks, DestroyWaitsForTheRemovalCallback) {
    SoftDevice& device = plug();
    const Handle id = rdma_bound(spare.at(port));
    kernel.once(id, Rdma::device_removal, {op::hold});

    const Background removal(kernel, [&] { device.remove(); });
    expect_call_waits(kernel.await_held(id, Rdma::device_removal), id, op::destroy);
    removal.wait();
}

TEST_F(SerialisedCallbacks, RemovalWaitsForAnIbCallback) {
    SoftDevice& device = plug();
    const auto [client, server] = ib_request({}, spare);
    kernel.once(client, Ib::rep_received, {op::hold, op::rtu});
    kernel.must(server, op::rep);
    const Event held = kernel.await_held(client, Ib::rep_received);

    // The consumer destroys its ids as the device goes, and has come to this one.
    const Background removal(kernel, [&] { device.remove(); });
    ASSERT_TRUE(wait_until([&] { return kernel.call(held.id, op::query) == -ESTALE; }));
    EXPECT_TRUE(removal.stays_blocked());
    kernel.release(held);
    removal.wait();
    EXPECT_FALSE(device.present());
}

HAWSER_ONLY_TEST_F(SerialisedCallbacks, ASleepingHandlerDelaysNoOtherId, "sleeping-handler") {
    kernel.always(rdma_listener(home.at(port)), Rdma::connect_request, {op::accept});
    // More of each kind than the guest has processors.
    for (const Rdma type : {Rdma::addr_resolved, Rdma::route_resolved, Rdma::connect_response}) {
        for (int sleeper = 0; sleeper < 4; ++sleeper) {
            const Handle id = rdma_id();
            kernel.once(id, type, {op::hold});
            kernel.await_held(start_client(id, home.at(port)), type);
        }
    }
    const Handle sleepy = rdma_listener(home.at(port + 1));
    kernel.once(sleepy, Rdma::connect_request, {op::hold});
    for (int waiting = 0; waiting < 4; ++waiting) {
        kernel.await(rdma_client(home.at(port + 1)), Rdma::route_resolved);
    }
    kernel.await_held(sleepy, Rdma::connect_request);

    // It even shares its ib_cm listener with the one that sleeps.
    const Address neighbour = home_alias.at(port + 1);
    const auto [client, server] = rdma_connection(rdma_listener(neighbour), neighbour);
    kernel.must(client, op::disconnect);
    EXPECT_EQ(kernel.await(server, Rdma::disconnected).status, 0);
    EXPECT_EQ(Background(kernel, client, op::destroy).wait().result, 0);
}

HAWSER_ONLY_TEST_F(SerialisedCallbacks, AWildcardsDevicesDoNotWaitForEachOther,
                   "sleeping-handler") {
    plug();
    const Handle listener = rdma_listener(Address("0.0.0.0", port));
    kernel.once(listener, Rdma::connect_request, {op::hold});
    rdma_client(home.at(port));
    kernel.await_held(listener, Rdma::connect_request);
    EXPECT_EQ(rdma_probe(spare.at(port)), listener);
}

HAWSER_ONLY_TEST_F(SerialisedCallbacks, ACrowdAtASleepingListenerDelaysNoOther,
                   "sleeping-handler") {
    constexpr uint64_t crowd = 600; // More than a work queue has workers.
    plug();
    const Handle sleepy = rdma_listener(spare.at(port));
    const Handle other = rdma_listener(spare.at(port + 1));
    kernel.once(sleepy, Rdma::connect_request, {op::hold});
    for (uint64_t client = 0; client < crowd; ++client) {
        kernel.must(ib_id(spare), op::req(route_to(spare), tcp_service(port),
                                          ip_header(spare.at(port + 2), spare.at(port)),
                                          {.active = stretched(22)}));
    }
    kernel.await_held(sleepy, Rdma::connect_request);
    ASSERT_TRUE(wait_until([] { return requests_received() >= crowd; }));
    EXPECT_EQ(rdma_probe(spare.at(port + 1)), other);
}

} // namespace
} // namespace hawser::lifecycle
