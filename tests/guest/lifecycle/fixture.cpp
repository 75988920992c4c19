// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lifecycle/fixture.h"

#include "lib/command.h"
#include "lib/wait.h"
#include "support/machine.h"

namespace hawser::lifecycle {
namespace {

// Below the ephemeral range. A test may use the three ports after its own as well.
uint16_t next_port() {
    static unsigned tests = 0;
    return static_cast<uint16_t>(10000 + tests++ % 5000 * 4);
}

uint64_t spare_counter(const std::string& name) {
    return std::stoull(read_file("/sys/class/infiniband/" + spare.device + "/ports/1/" + name));
}

// The consumer would keep later programs in this guest from unloading the CM modules.
class UnloadConsumer : public testing::Environment {
    void TearDown() override { unload_module("hawser_consumer"); }
};

const testing::Environment* const unload = testing::AddGlobalTestEnvironment(new UnloadConsumer);

} // namespace

LifecycleTest::LifecycleTest() : port(next_port()), service(uint64_t{port} << 32) {}

LifecycleTest::~LifecycleTest() {
    try {
        close_consumer();
    } catch (const std::exception& error) {
        ADD_FAILURE() << "the audit of callbacks failed: " << error.what();
    }
}

void LifecycleTest::close_consumer() {
    const Consumer closing = std::move(kernel);
    routes_.clear();
    closing.finish();
    for (const Event& event : closing.events()) {
        EXPECT_FALSE(event.flags & CONSUMER_EVENT_OVERLAP) << event.describe();
        EXPECT_FALSE(event.flags & CONSUMER_EVENT_LATE) << event.describe();
        EXPECT_FALSE(event.flags & CONSUMER_EVENT_ATOMIC) << event.describe();
    }
}

SoftDevice& LifecycleTest::plug() {
    spare_ = std::make_unique<SoftDevice>(
        spare.device, "spare0",
        std::vector<std::string>{spare.host + "/24", spare_v6.host + "/64"});
    return *spare_;
}

uint64_t LifecycleTest::sent(const std::string& message) {
    return spare_counter("cm_tx_msgs/" + message);
}

uint64_t LifecycleTest::requests_received() {
    return spare_counter("cm_rx_msgs/req");
}

Handle LifecycleTest::route_to(const Site& site) {
    Handle& route = routes_[site.host];
    if (route == 0) {
        route = rdma_resolved(site.at(port));
        kernel.always(route, Rdma::device_removal, {}, 1);
    }
    return route;
}

Handle LifecycleTest::ib_id(const Site& site) {
    return kernel.create(op::ib_create(site.device));
}

Handle LifecycleTest::ib_listener(uint64_t service_id, const Site& site) {
    const Handle id = ib_id(site);
    kernel.must(id, op::ib_listen(service_id));
    return id;
}

Handle LifecycleTest::ib_client(uint64_t service_id, std::string_view data, const Site& site) {
    const Handle id = ib_id(site);
    kernel.must(id, op::req(route_to(site), service_id, data));
    return id;
}

Connection LifecycleTest::ib_request(Timers timers, const Site& site) {
    const uint64_t own_service = service | ++private_services_ << 16;
    const Handle listener = ib_listener(own_service, site);
    const Handle client = ib_id(site);
    kernel.must(client, op::req(route_to(site), own_service, {}, timers));
    return {client, kernel.await(listener, Ib::req_received).id};
}

Connection LifecycleTest::ib_connection(const Site& site) {
    const Connection connection = ib_request({}, site);
    kernel.once(connection.client, Ib::rep_received, {op::rtu});
    kernel.must(connection.server, op::rep);
    kernel.await(connection.client, Ib::rep_received);
    kernel.await(connection.server, Ib::rtu_received);
    return connection;
}

Handle LifecycleTest::rdma_id(uint32_t flags) {
    return kernel.create(op::rdma_create(flags));
}

Handle LifecycleTest::rdma_bound(const Address& address, uint32_t flags) {
    const Handle id = rdma_id(flags);
    kernel.must(id, op::bind(address));
    return id;
}

Handle LifecycleTest::rdma_listener(const Address& address, uint32_t flags) {
    const Handle id = rdma_bound(address, flags);
    kernel.must(id, op::listen);
    return id;
}

Handle LifecycleTest::rdma_resolved(const Address& destination, uint32_t flags) {
    const Handle id = rdma_id(flags);
    kernel.once(id, Rdma::addr_resolved, {op::resolve_route});
    kernel.must(id, op::resolve_addr(destination));
    kernel.await(id, Rdma::route_resolved);
    return id;
}

Handle LifecycleTest::start_client(Handle id, const Address& destination) {
    kernel.once(id, Rdma::addr_resolved, {op::resolve_route});
    kernel.once(id, Rdma::route_resolved, {op::connect});
    kernel.once(id, Rdma::connect_response, {op::establish});
    kernel.must(id, op::resolve_addr(destination));
    return id;
}

Handle LifecycleTest::rdma_client(const Address& destination) {
    return start_client(rdma_id(), destination);
}

Connection LifecycleTest::rdma_connection(Handle listener, const Address& destination) {
    const size_t earlier = kernel.count(listener, Rdma::connect_request);
    const Handle client = rdma_client(destination);
    const Handle server = kernel.await(listener, Rdma::connect_request, earlier).id;
    kernel.must(server, op::accept);
    kernel.await(client, Rdma::connect_response);
    kernel.await(server, Rdma::established);
    return {client, server};
}

int LifecycleTest::probe_result(Handle client, Type refusal, size_t first_event) {
    int result = 0;
    const bool answered = wait_until([&] {
        const std::vector<Event> events = kernel.events();
        for (size_t i = first_event; i < events.size() && result == 0; ++i) {
            if (events[i].listener != 0) {
                result = events[i].listener;
                kernel.must(events[i].id, op::destroy);
            } else if (events[i].id == client && events[i].is(refusal)) {
                result = -events[i].status;
            }
        }
        return result != 0;
    });
    if (!answered) {
        throw std::runtime_error("a request was neither delivered nor refused");
    }
    kernel.await(client, refusal);
    kernel.must(client, op::destroy);
    return result;
}

int LifecycleTest::ib_probe(uint64_t service_id, std::string_view data, const Site& site) {
    const size_t first_event = kernel.events().size();
    return probe_result(ib_client(service_id, data, site), Ib::rej_received, first_event);
}

int LifecycleTest::rdma_probe(const Address& destination) {
    const size_t first_event = kernel.events().size();
    return probe_result(rdma_client(destination), Rdma::rejected, first_event);
}

} // namespace hawser::lifecycle
