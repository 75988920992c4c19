// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A device goes away under ids in every state.

#include <algorithm>

#include "lib/wait.h"
#include "lifecycle/fixture.h"
#include "lifecycle/user_ids.h"

namespace hawser::lifecycle {
namespace {

// An id with a channel to itself.
struct Application {
    ucm::Channel channel;
    ucm::Id id{channel};
};

class DeviceRemoval : public LifecycleTest {
protected:
    void remove() {
        Background(kernel, [&] { device.remove(); }).wait();
    }

    // A listener whose ids all end when the device goes.
    Handle kernel_peer(uint16_t its_port) {
        const Handle id = rdma_listener(spare.at(its_port));
        kernel.always(id, Rdma::device_removal, {}, 1);
        return id;
    }

    Handle kernel_client(uint16_t to_port) {
        const Handle id = rdma_id();
        kernel.always(id, Rdma::device_removal, {}, 1);
        return start_client(id, spare.at(to_port));
    }

    static void connect(Application& client, const Address& to) {
        client.id = user_resolved(client.channel, to);
        ucm::check(client.id.connect(fresh_param()));
    }

    SoftDevice& device = plug();
};

TEST_F(DeviceRemoval, AnIdleApplicationGetsOneEventForEachBoundId) {
    const Handle silent = kernel_peer(port);
    kernel.always(kernel_peer(port + 1), Rdma::connect_request, {op::accept});
    std::map<std::string, Application> ids;

    ASSERT_EQ(ids["bound"].id.bind(spare.at(0)), 0);
    ASSERT_EQ(ids["address resolved"].id.resolve_addr(spare.at(port)), 0);
    next_event(ids["address resolved"].channel, Rdma::addr_resolved);
    ids["route resolved"].id = user_resolved(ids["route resolved"].channel, spare.at(port));
    connect(ids["connecting"], spare.at(port));
    kernel.await(silent, Rdma::connect_request);
    connect(ids["rejected"], spare.at(port + 3));
    next_event(ids["rejected"].channel, Rdma::rejected);
    for (const char* state : {"answered", "established", "disconnecting"}) {
        connect(ids[state], spare.at(port + 1));
        next_event(ids[state].channel, Rdma::connect_response);
    }
    ASSERT_EQ(ids["established"].id.establish(), 0);
    ASSERT_EQ(ids["disconnecting"].id.establish(), 0);
    ASSERT_EQ(ids["disconnecting"].id.disconnect(), 0);

    Application& listener = ids["listening"];
    listener.id = user_listener(listener.channel, spare.at(port + 2));
    for (const char* state : {"serving", "disconnected", "timewait"}) {
        const Handle client = kernel_client(port + 2);
        Application& server = ids[state];
        server.id = next_request(listener.channel);
        ASSERT_EQ(server.id.migrate(server.channel).error, 0);
        ASSERT_EQ(server.id.accept(fresh_param()), 0);
        next_event(server.channel, Rdma::established);
        if (state != std::string_view("serving")) {
            kernel.must(client, op::disconnect);
            next_event(server.channel, Rdma::disconnected);
        }
    }
    ASSERT_EQ(ids["timewait"].id.disconnect(), 0);

    Application& accepting = ids["accepting"];
    const Handle hesitant = rdma_resolved(spare.at(port + 2));
    kernel.always(hesitant, Rdma::device_removal, {}, 1);
    kernel.must(hesitant, op::connect);
    accepting.id = next_request(listener.channel);
    ASSERT_EQ(accepting.id.migrate(accepting.channel).error, 0);
    ASSERT_EQ(accepting.id.accept(fresh_param()), 0);
    kernel.await(hesitant, Rdma::connect_response);

    Application& member = ids["joined"];
    member.id = ucm::Id(member.channel, 1, ucm::RDMA_PS_UDP);
    ASSERT_EQ(member.id.bind(spare.at(0)), 0);
    ASSERT_EQ(member.id.join(Address("233.252.0.7")).error, 0);
    next_event(member.channel, Rdma::multicast_join);

    const Handle asked = rdma_listener(spare.at(port), CONSUMER_DATAGRAM);
    kernel.always(asked, Rdma::device_removal, {}, 1);
    Application& asker = ids["looking up"];
    asker.id = ucm::Id(asker.channel, 1, ucm::RDMA_PS_UDP);
    ASSERT_EQ(asker.id.resolve_addr(spare.at(port)), 0);
    next_event(asker.channel, Rdma::addr_resolved);
    ASSERT_EQ(asker.id.resolve_route(), 0);
    next_event(asker.channel, Rdma::route_resolved);
    ASSERT_EQ(asker.id.connect(fresh_param()), 0);
    kernel.await(asked, Rdma::connect_request);

    remove();

    for (auto& [state, application] : ids) {
        SCOPED_TRACE(state);
        // The peer's end may be reported first.
        const std::vector<ucm::Event> events = drain(application.channel);
        ASSERT_EQ(std::ranges::count(events, Rdma::device_removal, &ucm::Event::type), 1);
        EXPECT_EQ(events.back().type(), Rdma::device_removal);
        EXPECT_EQ(events.back().id, application.id.handle());

        EXPECT_EQ(application.id.query().error, ENXIO);
        EXPECT_EQ(application.id.resolve_route(), ENXIO);
        EXPECT_EQ(application.id.connect(fresh_param()), ENXIO);
        EXPECT_EQ(application.id.disconnect(), ENXIO);
        EXPECT_EQ(application.id.destroy().error, 0);
    }
}

TEST_F(DeviceRemoval, AConnectionThatWasNeverAcceptedGetsNoEvent) {
    const ucm::Channel channel;
    const ucm::Id listener = user_listener(channel, Address("0.0.0.0", port));
    kernel_client(port);
    ucm::Id undecided = next_request(channel);
    kernel_client(port);
    ASSERT_TRUE(channel.readable(scaled(default_timeout)));

    remove();

    // The request that was not read may still be handed out, with an id that is of no use.
    for (const ucm::Event& event : drain(channel)) {
        ASSERT_EQ(event.type(), Rdma::connect_request);
        EXPECT_EQ(ucm::Id::adopt(channel, event.id).accept(fresh_param()), ENXIO);
    }
    EXPECT_EQ(undecided.accept(fresh_param()), ENXIO);
    EXPECT_EQ(undecided.destroy().value(), 0U);
}

TEST_F(DeviceRemoval, IdsOfOtherDevicesAndOfNoneAreLeftAlone) {
    const ucm::Channel channel;
    const ucm::Id idle(channel);
    const ucm::Id wildcard(channel);
    ASSERT_EQ(wildcard.bind(Address("0.0.0.0", port + 1)), 0);
    const auto [client, server] = rdma_connection(rdma_listener(home.at(port)), home.at(port));
    const size_t callbacks = kernel.events().size();

    remove();

    EXPECT_TRUE(drain(channel).empty());
    EXPECT_EQ(kernel.events().size(), callbacks);
    EXPECT_EQ(idle.bind(home.at(0)), 0);
    EXPECT_EQ(wildcard.listen(), 0);
    kernel.must(client, op::disconnect);
    kernel.await(server, Rdma::disconnected);
}

TEST_F(DeviceRemoval, RacesDestroyAndCloseWithUnreadRequests) {
    for (unsigned round = 0; round < 4; ++round) {
        const ucm::Channel watching;
        const ucm::Id oldest(watching);
        ASSERT_EQ(oldest.bind(spare.at(0)), 0);

        const ucm::Channel destroying;
        ucm::Channel closing;
        std::vector<ucm::Id> ids;
        while (ids.size() < 40) {
            ids.emplace_back(destroying);
            ASSERT_EQ(ids.back().bind(spare.at(0)), 0);
            ucm::Id closed(closing);
            ASSERT_EQ(closed.bind(spare.at(0)), 0);
            closed.release();
        }
        ids.push_back(user_listener(destroying, spare.at(port)));
        user_listener(closing, round % 2 == 0 ? spare.at(port + 1) : Address("0.0.0.0", port + 1))
            .release();
        for (int client = 0; client < 8; ++client) {
            kernel.await(kernel_client(port + client % 2), Rdma::route_resolved);
        }
        ASSERT_TRUE(destroying.readable(scaled(default_timeout)));
        ASSERT_TRUE(closing.readable(scaled(default_timeout)));

        // Removal takes a while to reach the ids. The first round does not wait for that.
        const ucm::Id newest(watching);
        ASSERT_EQ(newest.bind(spare.at(0)), 0);
        const auto reached = [&] {
            EXPECT_TRUE(round == 0 || watching.readable(scaled(default_timeout)));
        };
        race({[&] { device.remove(); },
              [&] {
                  reached();
                  closing.close();
              },
              [&] {
                  reached();
                  for (ucm::Id& id : ids) {
                      EXPECT_EQ(id.destroy().error, 0);
                  }
              }});
        EXPECT_TRUE(drain(destroying).empty());
        device.add();
    }
    EXPECT_EQ(rdma_probe(spare.at(port + 1)), -rej_no_listener);
    EXPECT_EQ(kernel.call(rdma_id(), op::bind(spare.at(port))), 0);
}

TEST_F(DeviceRemoval, AKernelIdKeepsItsDeviceAndQpUntilItIsDestroyed) {
    const Handle listener = kernel_peer(port);
    kernel.once(listener, Rdma::connect_request, {op::accept});
    const Handle id = rdma_bound(spare.at(0));
    kernel.must(id, op::create_qp);
    kernel.once(id, Rdma::device_removal, {op::query, op::post_recv, op::disconnect});
    kernel.await(start_client(id, spare.at(port)), Rdma::established);

    const Background removal(kernel, [&] { device.remove(); });
    const Event event = kernel.await(id, Rdma::device_removal);
    EXPECT_EQ(event.device, spare.device);
    for (const int result : event.results) {
        EXPECT_EQ(result, 0);
    }
    EXPECT_TRUE(removal.stays_blocked());
    const consumer_reply reply = kernel.must(id, op::query);
    EXPECT_EQ(reply.device, spare.device);
    EXPECT_EQ(reply.state, ucm::qp_error);

    kernel.must(id, op::destroy);
    removal.wait();
    EXPECT_EQ(kernel.events(id).back().index, event.index);
    EXPECT_EQ(kernel.count(id, Rdma::device_removal), 1U);
}

} // namespace
} // namespace hawser::lifecycle
