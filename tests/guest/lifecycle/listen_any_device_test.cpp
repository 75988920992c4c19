// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A wildcard listen serves every device, as devices come and go.

#include "lib/netns.h"
#include "lifecycle/fixture.h"
#include "lifecycle/user_ids.h"

namespace hawser::lifecycle {
namespace {

class ListenAnyDevice : public LifecycleTest {
protected:
    // Returns the id, and the error of bind or listen.
    std::pair<Handle, int> try_listen(const Address& address, bool afonly) {
        const Handle id = rdma_id();
        kernel.must(id, op::plain(CONSUMER_RDMA_SET_AFONLY, afonly ? 1 : 0));
        const int error = kernel.call(id, op::bind(address));
        return {id, error != 0 ? error : kernel.call(id, op::listen)};
    }

    const Address any4{"0.0.0.0", port};
    const Address any6{"::", port};
};

TEST_F(ListenAnyDevice, ServesEveryDeviceAndAddress) {
    plug();
    const Handle listener = rdma_listener(any4);
    for (const Site& site : {home, home_alias, spare}) {
        ASSERT_EQ(rdma_probe(site.at(port)), listener) << site.host;
        EXPECT_EQ(kernel.events(listener).back().device, site.device);
    }

    kernel.must(listener, op::destroy);
    EXPECT_EQ(rdma_probe(home.at(port)), -rej_no_listener);
    EXPECT_EQ(rdma_probe(spare.at(port)), -rej_no_listener);
}

TEST_F(ListenAnyDevice, AListenThatFailsOnTheSecondDeviceLeavesTheFirstToo) {
    plug();
    const Handle squatter = ib_listener(tcp_service(port), spare);
    const auto [listener, error] = try_listen(any4, true);
    EXPECT_EQ(error, -EINVAL);
    EXPECT_EQ(rdma_probe(home.at(port)), -rej_no_listener);

    kernel.must(squatter, op::destroy);
    kernel.must(listener, op::listen);
    EXPECT_EQ(rdma_probe(home.at(port)), listener);
    EXPECT_EQ(rdma_probe(spare.at(port)), listener);
}

TEST_F(ListenAnyDevice, ListenWithoutBindIsAWildcard) {
    const Handle listener = rdma_id();
    kernel.must(listener, op::listen);
    const consumer_reply reply = kernel.must(listener, op::query);
    const Address bound = Address::from_bytes(reply.addr, sizeof(reply.addr));
    EXPECT_EQ(bound.host(), "0.0.0.0");
    EXPECT_STREQ(reply.device, "");
    EXPECT_EQ(rdma_probe(home.at(bound.port())), listener);
}

TEST_F(ListenAnyDevice, AConnectionInheritsTheOwnersHandlerAndContext) {
    const Handle listener = kernel.create(op::rdma_create(0, 1));
    kernel.must(listener, op::bind(any4));
    kernel.must(listener, op::listen);
    plug();

    for (const Site& site : {home, spare}) {
        ASSERT_EQ(rdma_probe(site.at(port)), listener) << site.host;
        const Handle server = rdma_connection(listener, site.at(port)).server;
        const Event request = kernel.await(server, Rdma::connect_request);
        EXPECT_EQ(request.context, listener);
        EXPECT_EQ(request.handler, 1U);

        // The handler has given the new id a context of its own since.
        const Event established = kernel.await(server, Rdma::established);
        EXPECT_EQ(established.context, server);
        EXPECT_EQ(established.handler, 1U);
    }
}

TEST_F(ListenAnyDevice, OutlivesADeviceAndServesItsSuccessor) {
    SoftDevice& device = plug();
    const Handle listener = rdma_listener(any4);
    for (int round = 0; round < 2; ++round) {
        ASSERT_EQ(rdma_probe(spare.at(port)), listener);
        const auto [client, server] = rdma_connection(listener, spare.at(port));
        kernel.once(client, Rdma::device_removal, {}, 1);
        kernel.once(server, Rdma::device_removal, {}, 1);

        Background(kernel, [&] { device.remove(); }).wait();
        EXPECT_EQ(kernel.count(server, Rdma::device_removal), 1U);
        EXPECT_EQ(kernel.count(listener, Rdma::device_removal), 0U);
        EXPECT_EQ(rdma_probe(home.at(port)), listener);
        device.add();
    }
    EXPECT_EQ(rdma_probe(spare.at(port)), listener);
}

TEST_F(ListenAnyDevice, AnApplicationsListenerDoesTheSame) {
    const ucm::Channel channel;
    const ucm::Id listener = user_listener(channel, any4);
    SoftDevice& device = plug();
    device.remove();
    EXPECT_TRUE(drain(channel).empty());
    device.add();

    for (const Site& site : {spare, home}) {
        const Handle client = rdma_client(site.at(port));
        const ucm::Id server = next_request(channel);
        EXPECT_EQ(server.source().text(), site.at(port).text());
        ASSERT_EQ(server.accept(fresh_param()), 0);
        next_event(channel, Rdma::established);
        kernel.await(client, Rdma::connect_response);
    }
}

TEST_F(ListenAnyDevice, ListenersComeAndGoWhileDevicesDo) {
    SoftDevice& device = plug();
    const Handle steady = rdma_listener(any4);
    std::atomic<bool> replugging = true;
    Handle last = 0;

    const auto replug = [&] {
        const std::shared_ptr<void> tell(nullptr, [&](void*) { replugging = false; });
        for (int round = 0; round < 3; ++round) {
            device.remove();
            device.add();
        }
    };
    const auto relisten = [&] {
        last = rdma_listener(any4.with_port(port + 1));
        for (unsigned round = 0; replugging && round < 2000; ++round) {
            stagger(round);
            kernel.must(last, op::destroy);
            last = rdma_listener(any4.with_port(port + 1));
        }
    };
    race({replug, relisten});

    EXPECT_TRUE(kernel.events().empty());
    EXPECT_EQ(rdma_probe(spare.at(port)), steady);
    EXPECT_EQ(rdma_probe(spare.at(port + 1)), last);
}

TEST_F(ListenAnyDevice, ASecondWildcardNeedsAfonlyOnBothAndAnotherFamily) {
    for (unsigned bits = 0; bits < 16; ++bits) {
        const bool first_v6 = (bits & 1) != 0;
        const bool second_v6 = (bits & 2) != 0;
        const bool first_afonly = (bits & 4) != 0;
        const bool second_afonly = (bits & 8) != 0;
        const bool allowed = first_v6 != second_v6 && first_afonly && second_afonly;

        const auto [first, first_error] = try_listen(first_v6 ? any6 : any4, first_afonly);
        const auto [second, second_error] = try_listen(second_v6 ? any6 : any4, second_afonly);
        EXPECT_EQ(first_error, 0);
        EXPECT_EQ(second_error, allowed ? 0 : -EADDRNOTAVAIL) << "combination " << bits;
        kernel.must(second, op::destroy);
        if (!first_v6) {
            EXPECT_EQ(rdma_probe(home.at(port)), first) << "combination " << bits;
        }
        kernel.must(first, op::destroy);
    }
}

TEST_F(ListenAnyDevice, OtherPortSpacesAndNamespacesHaveTheirOwnWildcard) {
    const Handle connected = rdma_listener(any4);
    const Handle datagram = rdma_listener(any4, CONSUMER_DATAGRAM);
    const Netns other;
    Handle elsewhere = 0;
    {
        const InNetns there(other);
        const auto first = try_listen(any4, true);
        const auto second = try_listen(any4, true);
        EXPECT_EQ(first.second, 0);
        EXPECT_EQ(second.second, -EADDRNOTAVAIL);
        kernel.must(second.first, op::destroy);
        elsewhere = first.first;
    }

    EXPECT_EQ(rdma_probe(home.at(port)), connected);
    start_client(rdma_id(CONSUMER_DATAGRAM), home.at(port));
    kernel.await(datagram, Rdma::connect_request);
    kernel.must(elsewhere, op::destroy);
}

TEST_F(ListenAnyDevice, AfonlyDecidesWhichFamiliesAreServed) {
    const Handle both = try_listen(any6, false).first;
    plug();
    EXPECT_EQ(rdma_probe(spare.at(port)), both);
    EXPECT_EQ(rdma_probe(spare_v6.at(port)), both);
    kernel.must(both, op::destroy);

    const Handle only6 = try_listen(any6, true).first;
    EXPECT_EQ(rdma_probe(spare.at(port)), -rej_by_consumer);
    const Handle only4 = try_listen(any4, true).first;
    EXPECT_EQ(rdma_probe(spare.at(port)), only4);
    EXPECT_EQ(rdma_probe(spare_v6.at(port)), only6);
}

} // namespace
} // namespace hawser::lifecycle
