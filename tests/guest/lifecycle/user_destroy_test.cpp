// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An application destroys ids while their events are on the way.

#include <algorithm>

#include "lib/wait.h"
#include "lifecycle/fixture.h"
#include "lifecycle/user_ids.h"

namespace hawser::lifecycle {
namespace {

class UserDestroy : public LifecycleTest {
protected:
    // Destroys an id, which has the channel to itself, while another thread reads events.
    void destroy_under_a_reader(ucm::Id& id, uint32_t read_already, unsigned round) {
        std::atomic<bool> destroyed = false;
        uint32_t read = read_already;
        ucm::Reply<uint32_t> reported;
        race({[&] {
                  while (!destroyed) {
                      read += channel.wait_event(std::chrono::milliseconds(1)) ? 1 : 0;
                  }
              },
              [&] {
                  stagger(round);
                  reported = id.destroy();
                  destroyed = true;
              }});
        EXPECT_EQ(reported.value(), read) << "round " << round;
        EXPECT_TRUE(drain(channel).empty()) << "round " << round;
    }

    ucm::Channel channel;
};

TEST_F(UserDestroy, AClientInEachStateReportsTheEventsThatWereRead) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.always(listener, Rdma::connect_request, {op::accept});
    kernel.always(listener, Rdma::established, {op::disconnect});
    const struct {
        std::function<int(const ucm::Id&)> call;
        Rdma event;
    } steps[] = {
        {[&](const ucm::Id& id) { return id.resolve_addr(home.at(port)); }, Rdma::addr_resolved},
        {[](const ucm::Id& id) { return id.resolve_route(); }, Rdma::route_resolved},
        {[](const ucm::Id& id) { return id.connect(fresh_param()); }, Rdma::connect_response},
        {[](const ucm::Id& id) { return id.establish(); }, Rdma::disconnected},
        {[](const ucm::Id& id) { return id.disconnect(); }, Rdma::timewait_exit},
    };
    for (uint32_t last = 0; last < std::size(steps); ++last) {
        SCOPED_TRACE(steps[last].event);
        for (unsigned round = 0; round < 6; ++round) {
            ucm::Id id(channel);
            for (uint32_t step = 0; step < last; ++step) {
                ASSERT_EQ(steps[step].call(id), 0);
                next_event(channel, steps[step].event);
            }
            ASSERT_EQ(steps[last].call(id), 0);
            destroy_under_a_reader(id, last, round);
        }
    }
}

TEST_F(UserDestroy, AServerInEachStateReportsTheEventsThatWereRead) {
    ucm::Id listener = user_listener(channel, home.at(port));
    constexpr unsigned rounds = 12;
    for (unsigned round = 0; round < rounds; ++round) {
        kernel.once(rdma_client(home.at(port)), Rdma::disconnected, {op::disconnect});
        ucm::Id id = next_request(channel);
        ASSERT_EQ(id.accept(fresh_param()), 0);
        const bool established = round >= rounds / 2;
        if (established) {
            next_event(channel, Rdma::established);
            ASSERT_EQ(id.disconnect(), 0);
        }
        destroy_under_a_reader(id, established ? 1 : 0, round % (rounds / 2));
    }
    EXPECT_EQ(listener.destroy().value(), rounds);
}

TEST_F(UserDestroy, AListenerRejectsItsUnreadRequestsAndSparesTheRest) {
    ucm::Id listener = user_listener(channel, home.at(port));
    const Handle connected = rdma_client(home.at(port));
    const ucm::Id server = next_request(channel);
    ASSERT_EQ(server.accept(fresh_param()), 0);
    next_event(channel, Rdma::established);
    rdma_client(home.at(port));
    const ucm::Id undecided = next_request(channel);

    // The MRA for a client's resend shows that its request is queued.
    std::vector<Handle> unread;
    while (unread.size() < 4) {
        unread.push_back(ib_id());
        kernel.must(unread.back(), op::req(route_to(home), tcp_service(port),
                                           ip_header(home.at(port + 1), home.at(port)),
                                           {.active = stretched(15)}));
    }
    for (const Handle client : unread) {
        kernel.await(client, Ib::mra_received);
    }

    EXPECT_EQ(listener.destroy().value(), 2U);
    for (const Handle client : unread) {
        EXPECT_EQ(kernel.await(client, Ib::rej_received).status, rej_by_consumer);
    }
    EXPECT_TRUE(drain(channel).empty());

    ASSERT_EQ(undecided.accept(fresh_param()), 0);
    EXPECT_EQ(next_event(channel, Rdma::established).id, undecided.handle());
    kernel.must(connected, op::disconnect);
    EXPECT_EQ(next_event(channel, Rdma::disconnected).id, server.handle());
}

TEST_F(UserDestroy, EachRequestToAClosingListenerIsDeliveredOrRejected) {
    for (unsigned round = 0; round < 8; ++round) {
        const Address address = round % 2 == 0 ? home.at(port) : Address("0.0.0.0", port + 1);
        ucm::Channel own;
        ucm::Id listener = user_listener(own, address);
        std::vector<Handle> clients;
        std::vector<ucm::Id> delivered;
        const auto connect = [&] {
            while (clients.size() < 8) {
                clients.push_back(rdma_client(home.at(address.port())));
            }
        };
        const auto serve_and_close = [&] {
            while (delivered.size() < round / 2) {
                delivered.push_back(next_request(own));
            }
            stagger(round);
            EXPECT_EQ(listener.destroy().value(), delivered.size());
        };
        race({connect, serve_and_close});

        for (const ucm::Id& server : delivered) {
            ASSERT_EQ(server.accept(fresh_param()), 0);
        }
        const auto accepted = std::ranges::count_if(clients, [&](Handle client) {
            return kernel.await_either(client, Rdma::connect_response, Rdma::rejected)
                .is(Rdma::connect_response);
        });
        EXPECT_EQ(accepted, std::ssize(delivered));
    }
}

TEST_F(UserDestroy, AnAcceptThatRacesTheClientsDestroyFailsOrEndsInOneEvent) {
    const ucm::Id listener = user_listener(channel, home.at(port));
    for (unsigned round = 0; round < 24; ++round) {
        const Handle client = rdma_resolved(home.at(port));
        kernel.must(client, op::connect);
        ucm::Id server = next_request(channel);

        int error = 0;
        race({[&] {
                  stagger(round % 2 == 0 ? round / 2 : 0);
                  kernel.must(client, op::destroy);
              },
              [&] {
                  stagger(round % 2 == 1 ? round / 2 : 0);
                  error = server.accept(fresh_param());
              }});

        if (error == 0) {
            next_event(channel, Rdma::rejected);
        } else {
            EXPECT_EQ(error, EINVAL);
        }
        EXPECT_TRUE(drain(channel).empty());
        EXPECT_EQ(server.destroy().value(), error == 0 ? 1U : 0U);
    }
}

} // namespace
} // namespace hawser::lifecycle
