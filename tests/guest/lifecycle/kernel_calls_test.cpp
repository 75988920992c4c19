// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What in-kernel consumers rely on: calls from inside handlers and with interrupts off, QPs,
// options, and a destroy at any moment.

#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class KernelCalls : public LifecycleTest {
protected:
    void expect_every_step_succeeded() {
        for (const Event& event : kernel.events()) {
            for (const int result : event.results) {
                EXPECT_EQ(result, 0) << event.describe();
            }
        }
    }
};

TEST_F(KernelCalls, AnIbConnectionLivesEntirelyInItsHandlers) {
    const Handle listener = ib_listener(service);
    kernel.once(listener, Ib::req_received, {op::with_data(CONSUMER_IB_REP, "rep")});
    kernel.once(listener, Ib::rtu_received, {op::with_data(CONSUMER_IB_DREQ, "dreq")});
    const Handle client = ib_id();
    kernel.once(client, Ib::rep_received, {op::with_data(CONSUMER_IB_RTU, "rtu")});
    kernel.once(client, Ib::dreq_received, {op::with_data(CONSUMER_IB_DREP, "drep")});
    kernel.must(client, op::req(route_to(home), service, "req"));

    const Event request = kernel.await(listener, Ib::req_received);
    EXPECT_EQ(request.text(), "req");
    EXPECT_EQ(request.context, listener);
    EXPECT_EQ(kernel.await(client, Ib::rep_received).text(), "rep");
    EXPECT_EQ(kernel.await(request.id, Ib::rtu_received).text(), "rtu");
    EXPECT_EQ(kernel.await(client, Ib::dreq_received).text(), "dreq");
    EXPECT_EQ(kernel.await(request.id, Ib::drep_received).text(), "drep");
    expect_every_step_succeeded();
}

TEST_F(KernelCalls, AnRdmaConnectionLivesEntirelyInItsHandlers) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.once(listener, Rdma::connect_request,
                {op::create_qp, op::post_recv, op::with_data(CONSUMER_RDMA_ACCEPT, "welcome")});
    kernel.once(listener, Rdma::established, {op::disconnect});
    const Handle client = rdma_id();
    kernel.once(client, Rdma::addr_resolved,
                {op::plain(CONSUMER_RDMA_SET_TOS, 32), op::create_qp, op::resolve_route});
    kernel.once(client, Rdma::route_resolved,
                {op::plain(CONSUMER_RDMA_SET_ACK_TIMEOUT, 14), op::post_recv,
                 op::with_data(CONSUMER_RDMA_CONNECT, "hello")});
    kernel.once(client, Rdma::disconnected, {op::disconnect});
    kernel.must(client, op::resolve_addr(home.at(port)));

    const Event request = kernel.await(listener, Rdma::connect_request);
    EXPECT_EQ(request.text(), "hello");
    EXPECT_EQ(request.qp_num, kernel.must(client, op::query).qp_num);
    EXPECT_EQ(kernel.await(client, Rdma::established).text(), "welcome");
    kernel.await(client, Rdma::disconnected);
    kernel.await(request.id, Rdma::disconnected);
    EXPECT_EQ(kernel.must(client, op::query).state, ucm::qp_error);
    EXPECT_EQ(kernel.must(request.id, op::query).state, ucm::qp_error);
    expect_every_step_succeeded();
}

TEST_F(KernelCalls, AnIbHandlerCanDestroyAnotherId) {
    const Connection old = ib_connection();
    const auto [client, server] = ib_request();
    kernel.once(client, Ib::rep_received, {op::on(old.client, op::destroy), op::rtu});
    kernel.must(server, op::rep);
    kernel.await(old.server, Ib::dreq_received);
    kernel.await(server, Ib::rtu_received);
    expect_every_step_succeeded();
}

TEST_F(KernelCalls, IbNotifyWorksWithInterruptsOff) {
    const auto [client, server] = ib_request();
    EXPECT_EQ(kernel.call(server, op::notify), -EINVAL);

    kernel.must(server, op::rep);
    kernel.await(client, Ib::rep_received);
    EXPECT_EQ(kernel.call(server, op::notify), 0);
    EXPECT_EQ(kernel.await(server, Ib::user_established).state, ib_established);
    EXPECT_EQ(kernel.call(server, op::notify), -EISCONN);
}

TEST_F(KernelCalls, RdmaNotifyWorksWithInterruptsOffAndDuringACallback) {
    EXPECT_EQ(kernel.call(rdma_id(), op::notify), -EINVAL);

    const Handle listener = rdma_listener(home.at(port));
    kernel.once(listener, Rdma::connect_request, {op::accept, op::hold});
    const Handle client = rdma_resolved(home.at(port));
    kernel.must(client, op::connect);
    const Event held = kernel.await_held(listener, Rdma::connect_request);

    EXPECT_EQ(Background(kernel, held.id, op::notify).wait().result, 0);
    const Event request = kernel.release(held);
    EXPECT_GT(kernel.await(held.id, Rdma::established).entered, request.left);

    // The RTU that comes after all makes no second event.
    kernel.await(client, Rdma::connect_response);
    kernel.must(client, op::establish);
    kernel.must(client, op::disconnect);
    kernel.await(held.id, Rdma::disconnected);
    EXPECT_EQ(kernel.count(held.id, Rdma::established), 1U);
}

TEST_F(KernelCalls, ANewQpTakesAReceiveAtOnce) {
    const Handle id = rdma_bound(home.at(port));
    kernel.must(id, op::create_qp);
    EXPECT_EQ(kernel.must(id, op::query).state, ucm::qp_init);
    EXPECT_EQ(kernel.call(id, op::post_recv), 0);
}

TEST_F(KernelCalls, OptionsSetAtTheSameTimeAllTakeEffect) {
    kernel.always(rdma_listener(home.at(port)), Rdma::connect_request, {op::accept});
    for (uint32_t round = 1; round <= 8; ++round) {
        const Handle id = rdma_id();
        race({[&] { kernel.must(id, op::plain(CONSUMER_RDMA_SET_TOS, round * 4)); },
              [&] { kernel.must(id, op::plain(CONSUMER_RDMA_SET_ACK_TIMEOUT, round)); },
              [&] { kernel.must(id, op::plain(CONSUMER_RDMA_SET_RNR_TIMER, round + 10)); }});
        kernel.await(start_client(id, home.at(port)), Rdma::connect_response);

        EXPECT_EQ(kernel.must(id, op::query).traffic_class, round * 4);
        EXPECT_EQ(kernel.must(id, op::plain(CONSUMER_RDMA_QP_ATTR, ucm::qp_rts)).ack_timeout,
                  round);
        EXPECT_EQ(kernel.must(id, op::plain(CONSUMER_RDMA_QP_ATTR, ucm::qp_rtr)).rnr_timer,
                  round + 10);
    }
}

// Each id connects and disconnects by itself, and is destroyed somewhere along the way.
TEST_F(KernelCalls, NoRdmaCallbackFollowsADestroy) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.always(listener, Rdma::connect_request, {op::accept});
    kernel.always(listener, Rdma::established, {op::disconnect});

    std::map<Handle, uint32_t> destroyed_at;
    for (unsigned round = 0; round < 64; ++round) {
        const Handle id = rdma_id();
        kernel.once(id, Rdma::disconnected, {op::disconnect});
        start_client(id, home.at(port));
        stagger(round);
        destroyed_at[id] = kernel.must(id, op::destroy).tick;
    }
    kernel.finish();
    for (const Event& event : kernel.events()) {
        if (destroyed_at.contains(event.id)) {
            EXPECT_LT(event.left, destroyed_at[event.id]) << event.describe();
        }
    }
}

TEST_F(KernelCalls, NoIbCallbackFollowsADestroy) {
    for (unsigned round = 0; round < 32; ++round) {
        const auto [client, server] = ib_request();
        kernel.once(client, Ib::rep_received, {op::rtu, op::dreq});
        kernel.once(server, Ib::dreq_received, {op::drep});
        kernel.must(server, op::rep);
        stagger(round);

        const Handle id = round < 16 ? client : server;
        const uint32_t destroyed_at = kernel.must(id, op::destroy).tick;
        for (const Event& event : kernel.events(id)) {
            EXPECT_NE(event.left, 0U) << event.describe();
            EXPECT_LT(event.left, destroyed_at) << event.describe();
        }
    }
}

} // namespace
} // namespace hawser::lifecycle
