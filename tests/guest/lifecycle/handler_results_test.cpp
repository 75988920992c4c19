// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A handler's non-zero result ends its id, whatever the event. The consumer never destroys such an
// id, so the fixture's audit finds it if it is not freed, and any later callback too.

#include "lib/netdev.h"
#include "lib/wait.h"
#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class HandlerResults : public LifecycleTest {
protected:
    void end_at(Handle id, Type type, std::initializer_list<Call> steps = {}) {
        kernel.once(id, type, steps, -EIO);
    }

    Event expect_ended(Handle id, Type type) {
        const Event event = kernel.await(id, type);
        EXPECT_EQ(event.returned, -EIO) << event.describe();
        EXPECT_EQ(event.results[0], 0) << event.describe();
        return event;
    }

    // Sent twice, 17 ms apart.
    static constexpr Timers impatient{.active = 12, .retries = 1};
    static constexpr Timers impatient_server{.passive = 12, .retries = 1};
};

TEST_F(HandlerResults, IbReqReceived) {
    const Handle listener = ib_listener(service);
    end_at(listener, Ib::req_received);
    EXPECT_EQ(kernel.await(ib_client(service), Ib::rej_received).status, rej_by_consumer);
    expect_ended(listener, Ib::req_received);
    EXPECT_EQ(ib_probe(service), listener);
}

TEST_F(HandlerResults, IbMraReceived) {
    const auto [client, server] = ib_request();
    end_at(client, Ib::mra_received);
    kernel.must(server, op::mra(20));
    expect_ended(client, Ib::mra_received);
    EXPECT_EQ(kernel.await(server, Ib::rej_received).status, rej_timeout);
}

TEST_F(HandlerResults, IbRejReceived) {
    const auto [client, server] = ib_request();
    end_at(client, Ib::rej_received);
    kernel.must(server, op::with_data(CONSUMER_IB_REJ, "not today"));
    EXPECT_EQ(expect_ended(client, Ib::rej_received).text(), "not today");
}

TEST_F(HandlerResults, IbRepReceived) {
    const auto [client, server] = ib_request();
    end_at(client, Ib::rep_received);
    kernel.must(server, op::rep);
    expect_ended(client, Ib::rep_received);
    EXPECT_EQ(kernel.await(server, Ib::rej_received).status, rej_by_consumer);
}

TEST_F(HandlerResults, IbRtuReceived) {
    const auto [client, server] = ib_request();
    kernel.once(client, Ib::rep_received, {op::rtu});
    end_at(server, Ib::rtu_received);
    kernel.must(server, op::rep);
    expect_ended(server, Ib::rtu_received);
    kernel.await(client, Ib::dreq_received);
}

TEST_F(HandlerResults, IbUserEstablished) {
    const auto [client, server] = ib_request();
    kernel.must(server, op::rep);
    kernel.await(client, Ib::rep_received);
    end_at(server, Ib::user_established, {op::on(client, op::rtu)});
    kernel.must(server, op::notify);
    expect_ended(server, Ib::user_established);
    kernel.await(client, Ib::dreq_received);
}

TEST_F(HandlerResults, IbDreqReceivedAndDrepReceived) {
    const auto [client, server] = ib_connection();
    end_at(server, Ib::dreq_received);
    end_at(client, Ib::drep_received);
    kernel.must(client, op::dreq);
    expect_ended(server, Ib::dreq_received);
    expect_ended(client, Ib::drep_received);
}

TEST_F(HandlerResults, IbTimewaitExit) {
    const auto [client, server] = ib_connection();
    kernel.once(server, Ib::dreq_received, {op::drep});
    end_at(client, Ib::timewait_exit);
    end_at(server, Ib::timewait_exit);
    kernel.must(client, op::dreq);
    expect_ended(client, Ib::timewait_exit);
    expect_ended(server, Ib::timewait_exit);
}

TEST_F(HandlerResults, IbReqError) {
    kernel.always(ib_listener(service), Ib::req_received, {}, -ENOMEM);
    const Handle client = ib_id();
    end_at(client, Ib::req_error);
    kernel.must(client, op::req(route_to(home), service, {}, impatient));
    expect_ended(client, Ib::req_error);
}

TEST_F(HandlerResults, IbRepError) {
    const Handle server = ib_request(impatient_server).server;
    end_at(server, Ib::rep_error);
    kernel.must(server, op::rep);
    expect_ended(server, Ib::rep_error);
}

TEST_F(HandlerResults, IbDreqError) {
    // One timer serves the REP and the DREQ, so the three calls must follow each other within it.
    const Handle listener = ib_listener(service);
    kernel.once(listener, Ib::req_received, {op::rep, op::notify, op::dreq});
    end_at(listener, Ib::dreq_error);
    kernel.must(ib_id(),
                op::req(route_to(home), service, {}, {.passive = stretched(15), .retries = 1}));
    expect_ended(kernel.await(listener, Ib::req_received).id, Ib::dreq_error);
}

TEST_F(HandlerResults, IbSidrReqReceivedAndSidrRepReceived) {
    const Handle listener = ib_listener(service);
    const Handle client = ib_id();
    end_at(listener, Ib::sidr_req_received);
    end_at(client, Ib::sidr_rep_received);
    kernel.must(client, op::sidr_req(route_to(home), service));
    expect_ended(listener, Ib::sidr_req_received);
    EXPECT_EQ(expect_ended(client, Ib::sidr_rep_received).status, sidr_rejected);
}

TEST_F(HandlerResults, IbSidrReqError) {
    ib_listener(service);
    const Handle client = ib_id();
    end_at(client, Ib::sidr_req_error);
    kernel.must(client, op::sidr_req(route_to(home), service, {}, impatient));
    expect_ended(client, Ib::sidr_req_error);
}

// For rdma_cm, the port of an ended id must come free as well.
class RdmaHandlerResults : public HandlerResults {
protected:
    Handle client_ending_at(Type type, std::initializer_list<Call> steps = {}) {
        const Handle id = rdma_bound(home.at(port + 1));
        end_at(id, type, steps);
        return id;
    }

    Event expect_client_ended(Handle id, Type type) {
        const Event event = expect_ended(id, type);
        const Handle next = rdma_id();
        EXPECT_TRUE(
            wait_until([&] { return kernel.call(next, op::bind(home.at(port + 1))) == 0; }));
        return event;
    }

    Handle next_server() { return kernel.await(listener, Rdma::connect_request).id; }

    const Handle listener = rdma_listener(home.at(port));
};

TEST_F(RdmaHandlerResults, AddrResolvedWithARoutePending) {
    const Handle id = client_ending_at(Rdma::addr_resolved, {op::resolve_route});
    expect_client_ended(start_client(id, home.at(port)), Rdma::addr_resolved);
    EXPECT_EQ(kernel.count(id, Rdma::route_resolved), 0U);
}

TEST_F(RdmaHandlerResults, AddrError) {
    const DummyNetdev without_rdma("plain0", {"203.0.113.1/24"});
    const Handle id = rdma_id();
    end_at(id, Rdma::addr_error);
    start_client(id, Address("203.0.113.1", port));
    EXPECT_EQ(expect_ended(id, Rdma::addr_error).status, -ENODEV);
}

TEST_F(RdmaHandlerResults, RouteResolvedWithAConnectPending) {
    const Handle id = client_ending_at(Rdma::route_resolved, {op::connect, op::hold});
    const Event held = kernel.await_held(start_client(id, home.at(port)), Rdma::route_resolved);
    const Handle server = next_server();
    kernel.release(held);
    expect_client_ended(id, Rdma::route_resolved);
    EXPECT_EQ(kernel.await(server, Rdma::rejected).status, rej_timeout);
}

TEST_F(RdmaHandlerResults, ConnectRequest) {
    end_at(listener, Rdma::connect_request);
    EXPECT_EQ(kernel.await(rdma_client(home.at(port)), Rdma::rejected).status, rej_by_consumer);
    expect_ended(listener, Rdma::connect_request);
    EXPECT_EQ(rdma_probe(home.at(port)), listener);
}

TEST_F(RdmaHandlerResults, ConnectRequestWithAnAcceptPending) {
    end_at(listener, Rdma::connect_request, {op::accept});
    const Handle client = rdma_resolved(home.at(port));
    kernel.must(client, op::connect);
    expect_ended(listener, Rdma::connect_request);
    EXPECT_EQ(kernel.await(client, Rdma::rejected).status, rej_by_consumer);
}

TEST_F(RdmaHandlerResults, ConnectResponse) {
    kernel.once(listener, Rdma::connect_request, {op::accept});
    const Handle id = client_ending_at(Rdma::connect_response);
    expect_client_ended(start_client(id, home.at(port)), Rdma::connect_response);
    EXPECT_EQ(kernel.await(next_server(), Rdma::rejected).status, rej_by_consumer);
}

TEST_F(RdmaHandlerResults, Rejected) {
    kernel.once(listener, Rdma::connect_request, {op::with_data(CONSUMER_RDMA_REJECT, "full")});
    const Handle id = start_client(client_ending_at(Rdma::rejected), home.at(port));
    EXPECT_EQ(expect_client_ended(id, Rdma::rejected).text(), "full");
}

TEST_F(RdmaHandlerResults, EstablishedOnTheClient) {
    kernel.once(listener, Rdma::connect_request, {op::accept});
    const Handle id = client_ending_at(Rdma::established);
    kernel.must(id, op::create_qp);
    expect_client_ended(start_client(id, home.at(port)), Rdma::established);
    kernel.await(next_server(), Rdma::disconnected);
}

TEST_F(RdmaHandlerResults, EstablishedWithADisconnectPending) {
    kernel.once(listener, Rdma::connect_request, {op::accept});
    end_at(listener, Rdma::established, {op::disconnect});
    const Handle client = rdma_client(home.at(port));
    expect_ended(next_server(), Rdma::established);
    kernel.await(client, Rdma::disconnected);
}

TEST_F(RdmaHandlerResults, Disconnected) {
    const auto [client, server] = rdma_connection(listener, home.at(port));
    end_at(server, Rdma::disconnected);
    end_at(client, Rdma::disconnected);
    kernel.must(client, op::disconnect);
    expect_ended(server, Rdma::disconnected);
    EXPECT_EQ(expect_ended(client, Rdma::disconnected).status, 0);
}

// A raw client can ask for short timers.
TEST_F(RdmaHandlerResults, TimewaitExit) {
    kernel.once(listener, Rdma::connect_request, {op::accept});
    kernel.once(listener, Rdma::disconnected, {op::disconnect});
    end_at(listener, Rdma::timewait_exit);
    const Handle client = ib_id();
    kernel.once(client, Ib::rep_received, {op::rtu});
    kernel.must(client, op::req(route_to(home), tcp_service(port),
                                ip_header(home.at(port + 1), home.at(port))));
    kernel.await(next_server(), Rdma::established);
    kernel.must(client, op::dreq);
    expect_ended(next_server(), Rdma::timewait_exit);
}

TEST_F(RdmaHandlerResults, Unreachable) {
    kernel.once(listener, Rdma::connect_request, {op::accept});
    end_at(listener, Rdma::unreachable);
    kernel.must(ib_id(), op::req(route_to(home), tcp_service(port),
                                 ip_header(home.at(port + 1), home.at(port)), impatient_server));
    EXPECT_EQ(expect_ended(next_server(), Rdma::unreachable).status, -ETIMEDOUT);
}

TEST_F(RdmaHandlerResults, DeviceRemovalWithAConnectPending) {
    SoftDevice& device = plug();
    const Handle server_side = rdma_listener(spare.at(port));
    kernel.always(server_side, Rdma::device_removal, {}, -EIO);
    kernel.always(server_side, Rdma::rejected, {}, -EIO);
    const Handle client = rdma_client(spare.at(port));
    kernel.always(client, Rdma::device_removal, {}, -EIO);
    kernel.await(server_side, Rdma::connect_request);

    Background(kernel, [&] { device.remove(); }).wait();
    expect_ended(server_side, Rdma::device_removal);
    expect_ended(client, Rdma::device_removal);
}

} // namespace
} // namespace hawser::lifecycle
