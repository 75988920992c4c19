// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The fixture of the lifecycle tests: the in-kernel consumer, devices, and short cuts to ids in
// well-known states. Connections go from a device to itself, and have no QPs unless they ask.
#pragma once

#include <map>
#include <memory>

#include "lib/device.h"
#include "lifecycle/threads.h"
#include "support/consumer.h"
#include "support/guest_test.h"

namespace hawser::lifecycle {

// A device and one of its addresses.
struct Site {
    std::string device;
    std::string host;

    Address at(uint16_t port) const { return Address(host, port); }
};

// What every guest has, and what LifecycleTest::plug() adds.
inline const Site home{"rxe0", "192.0.2.1"};
inline const Site home_alias{"rxe0", "192.0.2.2"};
inline const Site spare{"rxe_spare", "198.51.100.1"};
inline const Site spare_v6{"rxe_spare", "2001:db8::1"};

struct Connection {
    Handle client;
    Handle server;
};

// Fails the test if callbacks of one id overlapped, came after a destroy, or could not sleep.
class LifecycleTest : public GuestTest {
protected:
    LifecycleTest();
    ~LifecycleTest() override;

    // Ends every id and audits the callbacks. The test must then assign a new `kernel`.
    void close_consumer();

    // Adds the spare device, whose message counters start at 0.
    SoftDevice& plug();

    // Messages of one kind that the spare device has sent, and requests that it has received.
    static uint64_t sent(const std::string& message);
    static uint64_t requests_received();

    // ib_cm. A client has sent its request.
    Handle route_to(const Site& site);
    Handle ib_listener(uint64_t service_id, const Site& site = home);
    Handle ib_id(const Site& site = home);
    Handle ib_client(uint64_t service_id, std::string_view data = {}, const Site& site = home);
    // Both have a listener of their own. The first stops with the server in REQ_RCVD.
    Connection ib_request(Timers timers = {}, const Site& site = home);
    Connection ib_connection(const Site& site = home);

    // rdma_cm. A client goes by itself from ADDR_RESOLVED to established, once it is started.
    Handle rdma_id(uint32_t flags = 0);
    Handle rdma_bound(const Address& address, uint32_t flags = 0);
    Handle rdma_listener(const Address& address, uint32_t flags = 0);
    Handle rdma_resolved(const Address& destination, uint32_t flags = 0);
    Handle start_client(Handle id, const Address& destination);
    Handle rdma_client(const Address& destination);
    Connection rdma_connection(Handle listener, const Address& destination);

    // Sends a request that nobody accepts. Returns the listener whose handler saw it, or else
    // minus the reason why the CM refused it.
    int ib_probe(uint64_t service_id, std::string_view data = {}, const Site& site = home);
    int rdma_probe(const Address& destination);

    // Each test has its own, so that no late message of one reaches the next.
    const uint16_t port;
    const uint64_t service; // The low 16 bits are 0.

    Consumer kernel;

private:
    int probe_result(Handle client, Type refusal, size_t first_event);

    std::unique_ptr<SoftDevice> spare_;
    std::map<std::string, Handle> routes_;
    uint64_t private_services_ = 0;
};

} // namespace hawser::lifecycle
