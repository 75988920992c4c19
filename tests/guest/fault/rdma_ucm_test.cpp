// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Faults under rdma_ucm's commands. With Linux's timing a resend takes four seconds, so a run that
// has lost a message is torn down as it stands. ib_ucm_test.cpp has the runs that sit the loss out.

#include <memory>

#include "fault/fixture.h"
#include "support/subnet.h"

namespace hawser::fault {
namespace {

using Rdma = ucm::EventType;

// Where a client starts from, and where its server listens.
struct Ends {
    ucm::Address source;
    ucm::Address destination;
    ucm::Transport transport;
};

Ends roce_ends(ucm::Transport transport = {}) {
    return {{}, ucm::Address(roce_ip, ucm::fresh_port()), transport};
}

Ends subnet_ends(const Devices& devices, ucm::Transport transport = {}) {
    return {ucm::ib_address(devices.near.port(), 0, transport),
            ucm::ib_address(devices.far.port(), ucm::fresh_port(), transport), transport};
}

// A listener, and a client whose route to it is resolved.
struct Parties {
    explicit Parties(const Ends& ends)
        : listener(ucm::listening(server, ends.destination, ends.transport)),
          active(ucm::with_route(
              ucm::resolved_from(client, ends.source, ends.destination, ends.transport))) {}

    ucm::Channel server;
    ucm::Channel client;
    ucm::Id listener;
    ucm::Id active;
};

void connect_and_disconnect(Trial& trial, const Ends& ends) {
    const Parties the(ends);
    trial.start();
    trial.insist([&] { return the.active.connect(ucm::conn_param(ucm::fresh_qpn())); });
    const auto passive =
        ucm::Id::adopt(the.server, trial.expect(the.server, Rdma::connect_request).id);
    trial.insist([&] { return passive.accept(ucm::conn_param(ucm::fresh_qpn())); });
    trial.expect(the.client, Rdma::connect_response);
    trial.insist([&] { return the.active.establish(); });
    trial.expect(the.server, Rdma::established);

    trial.insist([&] { return the.active.disconnect(); });
    trial.expect(the.server, Rdma::disconnected);
    trial.insist([&] { return passive.disconnect(); });
    trial.expect(the.client, Rdma::disconnected);
    trial.stop();
}

FAULT_TEST_F(Sweep, OpeningBindingAndListening) {
    sweep([](Trial& trial) {
        const ucm::Address address(roce_ip, ucm::fresh_port());
        trial.start();
        const auto channel = trial.insist([] { return std::make_unique<ucm::Channel>(); });
        const ucm::Id id = trial.insist([&] { return ucm::Id(*channel); });
        trial.insist([&] { return id.set_option(ucm::RDMA_OPTION_ID_TOS, uint8_t{8}); });
        trial.insist([&] { return id.bind(address); });
        trial.insist([&] { return id.listen(); });
        trial.stop();

        const ucm::Channel client;
        const ucm::Id active = ucm::routed(client, address);
        ucm::check(active.connect(ucm::conn_param(ucm::fresh_qpn())));
        ucm::expect(*channel, Rdma::connect_request);
    });
}

FAULT_TEST_F(Sweep, ResolvingAnAddress) {
    sweep([](Trial& trial) {
        const ucm::Channel channel;
        const ucm::Id id(channel);
        trial.start();
        trial.insist([&] { return id.resolve_addr(roce_ends().destination); });
        trial.expect(channel, Rdma::addr_resolved);
        trial.stop();
        EXPECT_EQ(id.source().host(), roce_ip);
    });
}

void resolve_route(Trial& trial, const Ends& ends) {
    const ucm::Channel channel;
    const ucm::Id id = ucm::resolved_from(channel, ends.source, ends.destination);
    const auto expect_paths = [&](unsigned count) {
        EXPECT_EQ(id.query_route().value().num_paths, count);
        EXPECT_EQ(id.query_paths().value().size(), count);
    };

    trial.start();
    trial.insist([&] { return id.resolve_route(ucm::an_hour); }, [&] { expect_paths(0); });
    ucm::Event event = trial.next_event(channel);
    trial.stop();
    if (event.type() == Rdma::route_error) {
        trial.blame("ROUTE_ERROR");
        EXPECT_EQ(event.code(), -ENOMEM);
        expect_paths(0);
        ucm::check(id.resolve_route(ucm::an_hour));
        event = ucm::next_event(channel);
    }
    Trial::require(event, Rdma::route_resolved);
    expect_paths(1);
}

FAULT_TEST_F(Sweep, AFailedRouteShowsNoPathsAndCanBeResolvedAgain) {
    Swept swept = sweep([](Trial& trial) { resolve_route(trial, roce_ends()); });
    EXPECT_GT(swept.faults_in("cma_path_store"), 0);

    // With the SA, this one fails after the call has returned.
    swept = sweep([](Trial& trial) { resolve_route(trial, subnet_ends(devices())); });
    EXPECT_GT(swept.faults_in("cma_path_store"), 0);
    EXPECT_GT(swept.faults_in("cma_sa_start"), 0);
}

FAULT_TEST_F(Sweep, AListenThatFailsOnALaterDeviceUndoesTheEarlierOnes) {
    for (const bool again : {true, false}) {
        Swept swept = sweep([&](Trial& trial) {
            const ucm::Channel channel;
            ucm::Id id = ucm::bound(channel, ucm::Address("0.0.0.0", ucm::fresh_port()));
            const Counts before = quiet_counts();

            trial.start();
            const int error = id.listen();
            trial.stop();
            if (error != 0) {
                trial.blame("LISTEN");
                await_counts(before);
            }
            if (error != 0 && again) {
                ucm::check(id.listen());
            }
            if (error == 0 || again) {
                EXPECT_EQ(object_counts().at("ib_cm/listener"), before.at("rdma_cm/device"));
            }
            ucm::check(id.destroy().error);
        });
        EXPECT_GE(swept.faults_in("cm_listener_alloc"), 3);
    }
}

FAULT_TEST_F(Sweep, EachAllocationAndSendOfAConnectionOverRoce) {
    Swept swept =
        sweep([](Trial& trial) { connect_and_disconnect(trial, roce_ends()); }, OnLoss::start_over);
    EXPECT_GT(swept.faults_in("cm_ah_post"), 0);
    EXPECT_GT(swept.faults_in("cma_fill_paths"), 0);
}

FAULT_TEST_F(Sweep, EachAllocationAndSendOfAConnectionOverInfiniBand) {
    sweep([](Trial& trial) { connect_and_disconnect(trial, subnet_ends(devices())); },
          OnLoss::start_over);
}

void look_up_datagram_service(Trial& trial) {
    const Parties the(roce_ends(ucm::datagrams));
    const uint32_t qp_number = ucm::fresh_qpn();
    trial.start();
    trial.insist([&] { return the.active.connect(ucm::conn_param(ucm::fresh_qpn())); });
    trial.await("the request", [&] { return the.server.readable() || the.client.readable(); });
    if (the.client.readable()) {
        // Unlike a REQ, a SIDR_REQ for which there is no room is refused.
        trial.expect(the.client, Rdma::unreachable);
        trial.start_over("UNREACHABLE");
    }
    const auto passive =
        ucm::Id::adopt(the.server, trial.expect(the.server, Rdma::connect_request).id);
    trial.insist([&] { return passive.accept(ucm::conn_param(qp_number)); });
    EXPECT_EQ(trial.expect(the.client, Rdma::established).param.ud.qp_num, qp_number);
    trial.stop();
}

FAULT_TEST_F(Sweep, ADatagramLookup) {
    sweep(look_up_datagram_service, OnLoss::start_over);
}

} // namespace
} // namespace hawser::fault
