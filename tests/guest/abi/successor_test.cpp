// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One connection follows another on the same QP, with both ends on their own CPU.
#include <map>
#include <thread>

#include "support/guest_test.h"
#include "support/parameter.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Successor = GuestTest;

// The old connection may end on the server just as the new REQ is matched against it.
HAWSER_ONLY_TEST_F(Successor, AClientMayReuseItsQpAsSoonAsItHasClosed, "early-successor") {
    const Parameter soon("ib_cm", "first_resend_ms", "10");
    constexpr int rounds = 200;
    const Address address(first_ip, fresh_port());
    const Channel server;
    const Id listener = listening(server, address);
    std::jthread serve([&](const std::stop_token& stop) {
        std::map<uint32_t, Id> ids;
        while (!stop.stop_requested()) {
            const auto event = server.wait_event(std::chrono::milliseconds(50));
            if (event && event->type() == EventType::connect_request) {
                ids[event->id] = Id::adopt(server, event->id);
                EXPECT_EQ(ids[event->id].accept(conn_param(fresh_qpn())), 0);
            } else if (event && event->type() != EventType::established) {
                ids.erase(event->id);
            }
        }
    });

    const Channel client;
    const auto param = conn_param(0xabcde);
    Id previous;
    int rejected = 0;
    for (int round = 0; round < rounds; ++round) {
        Id id = routed(client, address);
        previous = {};
        check(id.connect(param));
        if (next_event(client).type() == EventType::connect_response) {
            check(id.establish());
            previous = std::move(id);
        } else {
            ++rejected;
        }
    }
    EXPECT_EQ(rejected, 0);
}

} // namespace
} // namespace hawser::ucm
