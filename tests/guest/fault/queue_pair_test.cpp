// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Faults under a kernel consumer, whose QPs rdma_cm makes and moves.

#include "fault/fixture.h"
#include "lib/command.h"
#include "support/consumer.h"

namespace hawser::fault {
namespace {

void connect_queue_pairs(Trial& trial, const std::string& ip) {
    using namespace lifecycle;
    using Type = ucm::EventType;

    const Consumer kernel;
    const ucm::Address address(ip, ucm::fresh_port());
    const auto insist = [&](Handle id, const Call& call) {
        trial.insist([&] { return -kernel.call(id, call); });
    };
    const Handle listener = kernel.create(op::rdma_create());
    const Handle client = kernel.create(op::rdma_create());
    const auto await = [&](Handle id, Type type) {
        trial.await(name(type), [&] {
            for (const Event& event : kernel.events(client)) {
                // A QP that cannot be moved ends the attempt, and iWARP resends no request.
                if (event.is(Type::connect_error) || event.is(Type::rejected)) {
                    trial.start_over(event.describe());
                }
            }
            return kernel.count(id, type) != 0;
        });
        return kernel.await(id, type);
    };
    kernel.must(listener, op::bind(address));
    kernel.once(client, Type::addr_resolved, {op::resolve_route});
    kernel.must(client, op::resolve_addr(address));
    kernel.await(client, Type::route_resolved);

    trial.start();
    insist(listener, op::listen);
    insist(client, op::create_qp);
    insist(client, op::connect);
    const Handle server = await(listener, Type::connect_request).id;
    insist(server, op::create_qp);
    if (const int error = kernel.call(server, op::accept); error != 0) {
        EXPECT_EQ(error, -ENOMEM);
        kernel.await(client, Type::rejected);
        trial.start_over("the accept failed");
    }
    await(client, Type::established);
    await(server, Type::established);
    trial.stop();
}

FAULT_TEST_F(Sweep, AKernelConsumerOverRoce) {
    Swept swept =
        sweep([](Trial& trial) { connect_queue_pairs(trial, roce_ip); }, OnLoss::start_over);
    EXPECT_GT(swept.faults_in("cma_qp_move"), 2);
}

FAULT_TEST_F(Sweep, AKernelConsumerOverIwarp) {
    const std::string ip = "203.0.113.1";
    const DummyNetdev netdev("fault_tcp", {ip + "/24"});
    load_module("siw");
    check_command({"rdma", "link", "add", "fault_siw", "type", "siw", "netdev", netdev.name()});
    Swept swept = sweep([&](Trial& trial) { connect_queue_pairs(trial, ip); });
    EXPECT_EQ(swept.faults_in("cma_iw_create"), 2);
    // This removes the device too.
    unload_module("siw");
}

} // namespace
} // namespace hawser::fault
