// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// -ENOMEM from a handler, and a full backlog, drop a request without rejecting it. Each test has a
// new device, so that its count of REJs starts at 0.

#include <algorithm>

#include "lib/peer/message.h"
#include "lib/wait.h"
#include "lifecycle/fixture.h"
#include "lifecycle/user_ids.h"

namespace hawser::lifecycle {
namespace {

// Under emulation, a resend every half second and eight seconds before the client gives up.
Timers resending() {
    return {.active = stretched(15)};
}

class Backlog : public LifecycleTest {
protected:
    Backlog() { plug(); }

    // Unlike an rdma_cm client, this one can choose how soon it resends.
    Handle resending_client(uint64_t service_id) {
        const Handle id = ib_id(spare);
        kernel.once(id, Ib::rep_received, {op::rtu});
        kernel.must(id, op::req(route_to(spare), service_id,
                                ip_header(spare.at(port + 1), spare.at(port)), resending()));
        return id;
    }

    // Returns the client of a request whose handler ends its id in the given state.
    Handle refuse_request(Handle listener, IbState state, int result) {
        const size_t earlier = kernel.count(listener, Ib::req_received);
        kernel.once(listener, Ib::req_received,
                    {state == ib_mra_req_sent ? op::mra(resending().active) : op::query}, result);
        kernel.once(listener, Ib::req_received, {op::rep});
        const Handle client = resending_client(kernel.must(listener, op::query).service_id);

        const Event refused = kernel.await(listener, Ib::req_received, earlier);
        EXPECT_EQ(refused.state, state);
        EXPECT_EQ(refused.returned, result);
        return client;
    }

    // The same for a reply, whose sender this returns.
    Handle refuse_reply(IbState state, int result, Timers timers, uint32_t qp_number = 0) {
        const auto [client, server] = ib_request(timers, spare);
        kernel.once(client, Ib::rep_received,
                    {state == ib_mra_rep_sent ? op::mra(timers.passive) : op::query}, result);
        send_reply(server, qp_number);

        const Event refused = kernel.await(client, Ib::rep_received);
        EXPECT_EQ(refused.state, state);
        EXPECT_EQ(refused.returned, result);
        return server;
    }

    void send_reply(Handle server, uint32_t qp_number) {
        Call rep = op::rep;
        rep.qp_num = qp_number;
        kernel.must(server, rep);
    }

    void expect_resend_counts_as_new(Handle listener, Handle client) {
        ASSERT_TRUE(
            kernel.await_either(client, Ib::rep_received, Ib::rej_received).is(Ib::rep_received));
        const std::vector<Event> requests = kernel.events(listener, Ib::req_received);
        ASSERT_EQ(requests.size(), 2U);
        EXPECT_EQ(requests[1].qp_num, requests[0].qp_num);
        kernel.await(requests[1].id, Ib::rtu_received);
        EXPECT_EQ(sent("rej"), 0U);
    }

    void expect_reply_dropped_in(IbState state) {
        constexpr uint32_t qp_number = 0x123456;
        const Handle server =
            refuse_reply(state, -ENOMEM, {.passive = stretched(13), .retries = 2}, qp_number);
        if (!deviates("backlog-any-state")) {
            EXPECT_TRUE(wait_until([] { return sent("rej") == 1; }));
            return;
        }
        // Only the resend is rejected, since it finds no id.
        EXPECT_EQ(kernel.await(server, Ib::rej_received).status, peer::rej::invalid_id);

        // Had the reply been remembered, one with the same QP number would be refused as stale.
        const Connection next = ib_request({}, spare);
        kernel.once(next.client, Ib::rep_received, {op::rtu});
        send_reply(next.server, qp_number);
        EXPECT_TRUE(kernel.await_either(next.server, Ib::rtu_received, Ib::rej_received)
                        .is(Ib::rtu_received));
    }

    // A queued request is the only kind whose resend gets an MRA.
    size_t queued(const std::vector<Handle>& clients) {
        return std::ranges::count_if(
            clients, [&](Handle client) { return kernel.count(client, Ib::mra_received) > 0; });
    }
};

TEST_F(Backlog, NoRoomInReqRcvd) {
    const Handle listener = ib_listener(service, spare);
    expect_resend_counts_as_new(listener, refuse_request(listener, ib_req_rcvd, -ENOMEM));
}

TEST_F(Backlog, NoRoomInMraReqSent) {
    const Handle listener = ib_listener(service, spare);
    const Handle client = refuse_request(listener, ib_mra_req_sent, -ENOMEM);
    if (deviates("backlog-any-state")) {
        expect_resend_counts_as_new(listener, client);
    } else {
        EXPECT_EQ(kernel.await(client, Ib::rej_received).status, rej_by_consumer);
    }
}

TEST_F(Backlog, NoRoomInRepRcvd) {
    expect_reply_dropped_in(ib_rep_rcvd);
}

TEST_F(Backlog, NoRoomInMraRepSent) {
    expect_reply_dropped_in(ib_mra_rep_sent);
}

TEST_F(Backlog, AnyOtherResultRejects) {
    uint64_t rejections = 0;
    for (const int result : {-EAGAIN, ENOMEM}) {
        for (const IbState state : {ib_req_rcvd, ib_mra_req_sent, ib_rep_rcvd, ib_mra_rep_sent}) {
            const Handle peer =
                state < ib_rep_rcvd
                    ? refuse_request(ib_listener(service + rejections, spare), state, result)
                    : refuse_reply(state, result, {});
            EXPECT_EQ(kernel.await(peer, Ib::rej_received).status, rej_by_consumer);
            ++rejections;
        }
    }
    // This also shows that the counter which the other tests rely on does count.
    EXPECT_TRUE(wait_until([&] { return sent("rej") >= rejections; }));
}

TEST_F(Backlog, NoRoomInAnyOtherStateTellsThePeer) {
    const Handle listener = ib_listener(service, spare);
    kernel.once(listener, Ib::req_received, {op::rep}, -ENOMEM);
    const Handle client = ib_client(service, {}, spare);
    EXPECT_EQ(kernel.await(listener, Ib::req_received).state, ib_rep_sent);
    EXPECT_TRUE(wait_until([] { return sent("rej") > 0; }));
    kernel.must(client, op::destroy);

    const Connection connection = ib_request({}, spare);
    kernel.once(connection.client, Ib::rep_received, {op::rtu});
    kernel.once(connection.server, Ib::rtu_received, {}, -ENOMEM);
    kernel.must(connection.server, op::rep);
    kernel.await(connection.client, Ib::dreq_received);
}

TEST_F(Backlog, ALookupIsAnsweredEvenWithNoRoom) {
    const Handle listener = ib_listener(service, spare);
    kernel.once(listener, Ib::sidr_req_received, {}, -ENOMEM);
    const Handle client = ib_id(spare);
    kernel.must(client, op::sidr_req(route_to(spare), service));
    EXPECT_EQ(kernel.await(client, Ib::sidr_rep_received).status, sidr_rejected);
}

TEST_F(Backlog, AnRdmaListenerWithNoRoomGetsTheResend) {
    const Handle listener = rdma_listener(spare.at(port));
    kernel.once(listener, Rdma::connect_request, {}, -ENOMEM);
    kernel.once(listener, Rdma::connect_request, {op::accept});
    const Handle client = resending_client(tcp_service(port));

    ASSERT_TRUE(
        kernel.await_either(client, Ib::rep_received, Ib::rej_received).is(Ib::rep_received));
    kernel.await(kernel.await(listener, Rdma::connect_request, 1).id, Rdma::established);
    EXPECT_EQ(sent("rej"), 0U);
}

TEST_F(Backlog, AnRdmaClientWithNoRoomLeavesTheReplyUnanswered) {
    const Handle listener = ib_listener(tcp_service(port), spare);
    kernel.once(listener, Ib::req_received, {op::rep});
    const Handle client = rdma_id();
    kernel.once(client, Rdma::connect_response, {}, -ENOMEM);
    EXPECT_EQ(kernel.await(start_client(client, spare.at(port)), Rdma::connect_response).returned,
              -ENOMEM);

    const Handle server = kernel.await(listener, Ib::req_received).id;
    if (deviates("backlog-any-state")) {
        allow_for_misbehaviour();
        EXPECT_EQ(sent("rej"), 0U);
        EXPECT_EQ(kernel.count(server, Ib::rej_received), 0U);
    } else {
        EXPECT_EQ(kernel.await(server, Ib::rej_received).status, rej_by_consumer);
    }
}

TEST_F(Backlog, AFullUserBacklogDropsRequestsUntilItIsDrained) {
    constexpr size_t backlog = 2;
    constexpr size_t excess = 3;
    const ucm::Channel channel;
    const ucm::Id listener = user_listener(channel, spare.at(port), backlog);
    std::vector<ucm::Id> accepted;

    // The second round shows that draining gave back all of the room, and no more.
    for (int round = 0; round < 2; ++round) {
        std::vector<Handle> clients;
        while (clients.size() < backlog + excess) {
            clients.push_back(resending_client(tcp_service(port)));
        }
        ASSERT_TRUE(wait_until([&] { return queued(clients) >= backlog || sent("rej") > 0; }));
        const uint64_t received = requests_received();
        ASSERT_EQ(sent("rej"), 0U);
        ASSERT_TRUE(wait_until(
            [&] { return requests_received() >= received + excess || queued(clients) > backlog; }));
        ASSERT_EQ(queued(clients), backlog);

        for (size_t established = 0; established < clients.size();) {
            const ucm::Event event = next_event(channel);
            if (event.type() == Rdma::connect_request) {
                accepted.push_back(ucm::Id::adopt(channel, event.id));
                ASSERT_EQ(accepted.back().accept(fresh_param()), 0);
            } else {
                ASSERT_EQ(event.type(), Rdma::established);
                ++established;
            }
        }
    }
    EXPECT_EQ(accepted.size(), 2 * (backlog + excess));
    EXPECT_EQ(sent("rej"), 0U);
}

TEST_F(Backlog, AFullUserBacklogRefusesALookup) {
    const ucm::Channel channel;
    const ucm::Id listener(channel, 1, ucm::RDMA_PS_UDP);
    ASSERT_EQ(listener.bind(spare.at(port)), 0);
    ASSERT_EQ(listener.listen(1), 0);

    start_client(rdma_id(CONSUMER_DATAGRAM), spare.at(port));
    ASSERT_TRUE(channel.readable(scaled(default_timeout)));
    const Handle second = start_client(rdma_id(CONSUMER_DATAGRAM), spare.at(port));
    EXPECT_EQ(kernel.await(second, Rdma::unreachable).status, sidr_rejected);
}

} // namespace
} // namespace hawser::lifecycle
