// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Service id lookups (SIDR) and multicast, as in-kernel consumers use them.

#include "lib/wait.h"
#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

constexpr uint32_t udp_qkey = 0x01234567;

class Datagram : public LifecycleTest {
protected:
    // Whether the host's IP stack is a member of `group`, which the file shows in hex.
    static bool host_has_joined() {
        return read_file("/proc/net/igmp").find("0700FCE9") != std::string::npos;
    }

    const Address group{"233.252.0.7"};
};

TEST_F(Datagram, AnIbLookupCarriesTheAnswer) {
    Call answer = op::with_data(CONSUMER_IB_SIDR_REP, "here");
    answer.qp_num = 0x1234;
    answer.qkey = 0x5678;
    const Handle listener = ib_listener(service);
    kernel.once(listener, Ib::sidr_req_received, {answer});
    const Handle client = ib_id();
    kernel.must(client, op::sidr_req(route_to(home), service, "where"));

    const Event request = kernel.await(listener, Ib::sidr_req_received);
    EXPECT_EQ(request.text(), "where");
    EXPECT_EQ(request.service_id, service);
    const Event reply = kernel.await(client, Ib::sidr_rep_received);
    EXPECT_EQ(reply.status, sidr_success);
    EXPECT_EQ(reply.qp_num, answer.qp_num);
    EXPECT_EQ(reply.qkey, answer.qkey);
    EXPECT_EQ(reply.text(), "here");
    EXPECT_EQ(kernel.call(request.id, answer), -EINVAL);
}

TEST_F(Datagram, AnRdmaLookupFindsTheServersQp) {
    const Handle listener = rdma_listener(home.at(port), CONSUMER_DATAGRAM);
    kernel.once(listener, Rdma::connect_request,
                {op::create_qp, op::with_data(CONSUMER_RDMA_ACCEPT, "here")});
    const Handle client = rdma_resolved(home.at(port), CONSUMER_DATAGRAM);
    kernel.must(client, op::with_data(CONSUMER_RDMA_CONNECT, "where"));

    const Event request = kernel.await(listener, Rdma::connect_request);
    EXPECT_EQ(request.text(), "where");
    const consumer_reply server = kernel.must(request.id, op::query);
    EXPECT_EQ(server.state, ucm::qp_rts);
    const Event reply = kernel.await(client, Rdma::established);
    EXPECT_EQ(reply.qp_num, server.qp_num);
    EXPECT_EQ(reply.qkey, udp_qkey);
    EXPECT_EQ(reply.text(), "here");
}

TEST_F(Datagram, ARefusedLookupIsUnreachable) {
    const auto look_up = [&] {
        const Handle id = rdma_id(CONSUMER_DATAGRAM);
        kernel.once(id, Rdma::unreachable, {}, -EIO);
        return kernel.await(start_client(id, home.at(port)), Rdma::unreachable).status;
    };
    EXPECT_EQ(look_up(), sidr_unsupported);

    const Handle listener = rdma_listener(home.at(port), CONSUMER_DATAGRAM);
    kernel.once(listener, Rdma::connect_request, {op::reject});
    kernel.once(listener, Rdma::connect_request, {}, -EIO);
    EXPECT_EQ(look_up(), sidr_rejected);
    EXPECT_EQ(look_up(), sidr_rejected);
}

TEST_F(Datagram, JoinAndLeaveShowInTheHostsGroups) {
    const Handle id = rdma_bound(home.at(port), CONSUMER_DATAGRAM);
    ASSERT_FALSE(host_has_joined());
    kernel.must(id, op::join(group));

    const Event joined = kernel.await(id, Rdma::multicast_join);
    EXPECT_EQ(joined.status, 0);
    EXPECT_EQ(joined.qp_num, 0xffffffU);
    EXPECT_EQ(joined.qkey, udp_qkey);
    EXPECT_TRUE(host_has_joined());

    kernel.must(id, op::leave(group));
    EXPECT_FALSE(host_has_joined());
}

TEST_F(Datagram, DestroyLeavesTheGroup) {
    for (unsigned round = 0; round < 8; ++round) {
        const Handle id = rdma_bound(home.at(port), CONSUMER_DATAGRAM);
        kernel.must(id, op::join(group));
        stagger(round);
        kernel.must(id, op::destroy);
        ASSERT_FALSE(host_has_joined());
    }
}

TEST_F(Datagram, NoJoinEventFollowsALeave) {
    const Handle id = rdma_bound(home.at(port), CONSUMER_DATAGRAM);
    for (unsigned round = 0; round < 8; ++round) {
        kernel.must(id, op::join(group));
        stagger(round / 2);
        kernel.must(id, op::leave(group));
        const size_t events = kernel.count(id, Rdma::multicast_join);
        stagger(7);
        EXPECT_EQ(kernel.count(id, Rdma::multicast_join), events);
    }
}

TEST_F(Datagram, JoinEventsOfOneIdDoNotOverlap) {
    const Handle id = rdma_bound(home.at(port), CONSUMER_DATAGRAM);
    kernel.once(id, Rdma::multicast_join, {op::join(Address("233.252.0.8")), op::hold});
    kernel.must(id, op::join(group));
    const Event held = kernel.await_held(id, Rdma::multicast_join);

    allow_for_misbehaviour();
    const Event first = kernel.release(held);
    EXPECT_GT(kernel.await(id, Rdma::multicast_join, 1).entered, first.left);
}

HAWSER_ONLY_TEST_F(Datagram, AJoinHandlersResultEndsTheId, "multicast-result") {
    const Handle id = rdma_bound(home.at(port), CONSUMER_DATAGRAM);
    kernel.once(id, Rdma::multicast_join, {}, -EIO);
    kernel.must(id, op::join(group));
    EXPECT_EQ(kernel.await(id, Rdma::multicast_join).returned, -EIO);
    EXPECT_TRUE(wait_until([] { return !host_has_joined(); }));
}

TEST_F(Datagram, OnlyABoundDatagramIdCanJoin) {
    EXPECT_EQ(kernel.call(rdma_id(CONSUMER_DATAGRAM), op::join(group)), -EINVAL);
    EXPECT_EQ(kernel.call(rdma_bound(home.at(port)), op::join(group)), -EINVAL);
    EXPECT_FALSE(host_has_joined());
}

} // namespace
} // namespace hawser::lifecycle
