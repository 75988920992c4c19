// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What peers can make a port or a listener hold.
#include <fmt/core.h>
#include <sched.h>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/wait.h"
#include "limits/fixture.h"
#include "support/consumer.h"
#include "support/machine.h"
#include "support/tick.h"

namespace hawser::peer {
namespace {

class Port : public Limits {
protected:
    // Makes every request that is pending now older than its grace.
    void outlast_grace() {
        short_grace_.emplace("ib_cm", "grace_ms", "1");
        const auto overdue = std::chrono::steady_clock::now() + std::chrono::milliseconds(30);
        ASSERT_TRUE(wait_until([&] { return last_tick() > overdue; }));
    }

    const Gain dropped{"ib_cm", "rx_pending_full"};
    const Gain evicted{"ib_cm", "rx_ousted"};

private:
    const Parameter endless_grace_{"ib_cm", "grace_ms", "3600000"};
    std::optional<Parameter> short_grace_;
};

LIMIT_TEST_F(Port, DropsRequestsUntilAPendingOneIsEstablishedOrAnswered) {
    const Parameter limit("ib_cm", "max_pending", "4");
    const ucm::Id ud_listener = ucm::listening(channel, fresh_address(), ucm::datagrams);
    const uint64_t ud_service = service_of(ud_listener, ucm::RDMA_PS_UDP);
    const Connection established = reach(State::passive_established);
    const Connection undecided = reach(State::req_received);
    const Connection accepted = reach(State::rep_sent);
    const Connection acknowledged = reach(State::rep_acknowledged);
    Connection lookup(peer);
    request(lookup, lookup.remote.sidr_req(ud_service));

    Connection late(peer);
    Connection late_lookup(peer);
    peer.send(late.remote.req(service));
    peer.send(late_lookup.remote.sidr_req(ud_service));
    EXPECT_TRUE(silence());
    EXPECT_EQ(dropped(), 2);

    peer.send(accepted.remote.rtu());
    expect_event(EventType::established);
    request(late, late.remote.req(service));
    ucm::check(lookup.local.reject());
    request(late_lookup, late_lookup.remote.sidr_req(ud_service));
    EXPECT_EQ(evicted(), 0);
}

LIMIT_TEST_F(Port, AnOverdueAcceptedRequestGivesWayAndBothEndsHear) {
    const Parameter limit("ib_cm", "max_pending", "2");
    const Connection oldest = reach(State::rep_sent);
    const Connection younger = reach(State::rep_sent);
    outlast_grace();
    send_requests(peer, service, 1);

    std::map<EventType, ucm::Event> events;
    for (int count = 0; count < 2; ++count) {
        const ucm::Event event = ucm::next_event(channel);
        events[event.type()] = event;
    }
    EXPECT_TRUE(events.contains(EventType::connect_request));
    EXPECT_EQ(events.at(EventType::rejected).id, oldest.local.handle());
    EXPECT_EQ(events.at(EventType::rejected).code(), rej::timeout);
    const Message rejection = peer.expect(Kind::rej);
    EXPECT_EQ(rejection[remote_id], oldest.remote.id);
    EXPECT_EQ(rejection[rej::reason], rej::timeout);
    EXPECT_EQ(evicted(), 1);

    peer.send(oldest.remote.rtu());
    EXPECT_TRUE(silence());
    peer.send(younger.remote.rtu());
    expect_event(EventType::established);
}

LIMIT_TEST_F(Port, ARequestWhosePeerHasAskedForTimeOutlastsItsGraceAndShieldsNoOther) {
    const Parameter limit("ib_cm", "max_pending", "2");
    const Connection acknowledged = reach(State::rep_acknowledged);
    const Connection silent = reach(State::req_received);
    outlast_grace();
    send_requests(peer, service, 1);
    EXPECT_EQ(dropped(), 0);
    EXPECT_EQ(evicted(), 1);
    EXPECT_EQ(silent.local.accept(ucm::conn_param(ucm::fresh_qpn())), EINVAL);
    while (channel.wait_event({})) {
    }
    peer.send(acknowledged.remote.rtu());
    expect_event(EventType::established);
}

LIMIT_TEST_F(Port, AFloodThatAsksForTimeGivesWayFromBehindAnotherThatDid) {
    const Parameter limit("ib_cm", "max_pending", "4");
    Peer honest(link(), fresh_ip());
    Connection busy(honest);
    honest.send(busy.remote.req(service));
    busy.local = ucm::Id::adopt(channel, expect_event(EventType::connect_request).id);
    ucm::check(busy.local.accept(ucm::conn_param(ucm::fresh_qpn())));
    busy.remote.learn(honest.expect(Kind::rep));
    honest.send(busy.remote.mra(about_rep));
    settle();
    std::vector<Connection> flood;
    while (flood.size() < 3) {
        flood.push_back(reach(State::rep_acknowledged));
    }

    send_requests(Peer(link(), fresh_ip()), service, 1);
    EXPECT_EQ(evicted(), 1);
    EXPECT_EQ(peer.expect(Kind::rej)[remote_id], flood.front().remote.id);
    EXPECT_EQ(dropped(), 0);
}

LIMIT_TEST_F(Port, AnOverdueUndecidedRequestIsForgottenAndMayComeAgain) {
    const Parameter limit("ib_cm", "max_pending", "1");
    Connection oldest = reach(State::req_received);
    outlast_grace();
    Connection newcomer(peer);
    request(newcomer, newcomer.remote.req(service));
    EXPECT_EQ(oldest.local.accept(ucm::conn_param(ucm::fresh_qpn())), EINVAL);
    EXPECT_TRUE(silence());

    accept(newcomer);
    peer.send(newcomer.remote.rtu());
    expect_event(EventType::established);
    request(oldest, oldest.remote.req(service));
    accept(oldest);
    EXPECT_EQ(evicted(), 1);
}

LIMIT_TEST_F(Port, AnOverdueLookupIsRefused) {
    const Parameter limit("ib_cm", "max_pending", "1");
    const ucm::Id ud_listener = ucm::listening(channel, fresh_address(), ucm::datagrams);
    Connection lookup(peer);
    request(lookup, lookup.remote.sidr_req(service_of(ud_listener, ucm::RDMA_PS_UDP)));
    outlast_grace();
    Connection newcomer(peer);
    request(newcomer, newcomer.remote.req(service));
    EXPECT_EQ(peer.expect(Kind::sidr_rep)[sidr_rep::status], sidr_rep::rejected);
    EXPECT_EQ(lookup.local.accept(ucm::conn_param(1)), EINVAL);
    EXPECT_EQ(evicted(), 1);
}

LIMIT_TEST_F(Port, AFloodGivesWayAtOnceToAnotherListenerOrAnotherAddress) {
    const Parameter limit("ib_cm", "max_pending", "8");
    const Peer flooder(link(), fresh_ip());
    const ucm::Channel flooded_channel;
    const ucm::Id flooded = ucm::listening(flooded_channel, fresh_address());
    send_requests(flooder, service_of(flooded), 10);
    EXPECT_EQ(dropped(), 2);

    Connection other_listener(flooder);
    flooder.send(other_listener.remote.req(service));
    expect_event(EventType::connect_request);
    send_requests(peer, service_of(flooded), 1);
    EXPECT_EQ(evicted(), 2);
    send_requests(flooder, service_of(flooded), 2);
    EXPECT_EQ(dropped(), 4);
    EXPECT_EQ(object_counts().at("rdma_ucm/event"), 9);
}

LIMIT_TEST_F(Port, EndsTimewaitAtOncePastItsLimit) {
    const Parameter limit("ib_cm", "max_timewait", "1");
    const Gain cut_short("ib_cm", "timewait_full");
    Connection first = reach(State::timewait);
    const Connection second = reach(State::dreq_received);
    ucm::check(second.local.disconnect());
    peer.expect(Kind::drep);
    EXPECT_EQ(expect_event(EventType::timewait_exit).id, second.local.handle());

    ucm::check(first.local.destroy().error);
    const Connection third = reach(State::timewait);
    EXPECT_EQ(cut_short(), 1);
}

LIMIT_TEST_F(Port, SendsADestroyedIdsDreqOnlyOncePastItsLimit) {
    const Parameter limit("ib_cm", "max_closing", "1");
    const Gain cut_short("ib_cm", "closing_full");
    const auto awaits_drep = [&](Connection& connection) {
        ucm::check(connection.local.destroy().error);
        connection.remote.learn(peer.expect(Kind::dreq));
        settle();
        const std::string line = fmt::format("{:08x} remote=", connection.remote.kernel_id);
        return read_file(std::string(debugfs_root) + "/ib_cm/ids").find(line) != std::string::npos;
    };
    Connection first = reach(State::passive_established);
    Connection second = reach(State::passive_established);
    Connection third = reach(State::passive_established);

    EXPECT_TRUE(awaits_drep(first));
    EXPECT_FALSE(awaits_drep(second));
    deliver(peer, first.remote.drep());
    EXPECT_TRUE(awaits_drep(third));
    deliver(peer, third.remote.drep());
    EXPECT_EQ(cut_short(), 1);
}

// On the one CPU, a real-time thread keeps the worker that completes sends from running.
LIMIT_TEST_F(Port, DropsSendsPastItsLimit) {
    constexpr int count = 16;
    send_requests(peer, service, count);
    std::vector<ucm::Id> ids;
    ids.reserve(count);
    while (ids.size() < count) {
        ids.push_back(ucm::Id::adopt(channel, expect_event(EventType::connect_request).id));
    }
    const Parameter limit("ib_cm", "max_sends", "2");
    const Gain unsent("ib_cm", "tx_full");
    ucm::on_own_thread([&] {
        const sched_param priority{1};
        check(sched_setscheduler(0, SCHED_FIFO, &priority), "sched_setscheduler");
        for (const ucm::Id& id : ids) {
            EXPECT_EQ(id.reject(), 0);
        }
    });
    const auto arrived = std::ssize(collect(peer));
    EXPECT_GT(unsent(), 0);
    EXPECT_EQ(arrived + unsent(), count);

    // The room comes back.
    const Connection later = reach(State::passive_established);
}

class KernelListener : public Port {
public:
    static void SetUpTestSuite() { load_module("hawser_consumer"); }
    static void TearDownTestSuite() { unload_module("hawser_consumer"); }

protected:
    static constexpr uint64_t kernel_service = 0x1000'0000'0000'0200;
    static constexpr lifecycle::Ib on_request = lifecycle::Ib::req_received;

    KernelListener() { consumer.must(server, lifecycle::op::ib_listen(kernel_service)); }

    const lifecycle::Consumer consumer;
    const lifecycle::Handle server = consumer.create(lifecycle::op::ib_create(device()));
};

LIMIT_TEST_F(KernelListener, ThatAcceptsAtOnceIsHeldToThePortsLimit) {
    const Parameter limit("ib_cm", "max_pending", "4");
    consumer.always(server, on_request, {lifecycle::op::rep});
    // Handlers run side by side, so the first to start need not have the oldest request.
    send_requests(peer, kernel_service, 1);
    const lifecycle::Event oldest = consumer.await(server, on_request);
    send_requests(peer, kernel_service, 9);
    EXPECT_EQ(collect(peer).size(), 4U);
    EXPECT_EQ(dropped(), 6);

    outlast_grace();
    send_requests(peer, kernel_service, 1);
    EXPECT_EQ(consumer.await(oldest.id, lifecycle::Ib::rej_received).status, rej::timeout);
    consumer.await(server, on_request, 4);
    EXPECT_EQ(consumer.count(server, on_request), 5U);
}

LIMIT_TEST_F(KernelListener, ThatSleepsHasABoundedQueueWhichNewClientsOvertake) {
    constexpr int turns = 16;
    const Parameter limit("ib_cm", "max_waiting", "4");
    const Gain crowded_out("ib_cm", "rx_backlog_full");
    consumer.always(server, on_request, {lifecycle::op::hold});
    send_requests(peer, kernel_service, turns);
    for (const char* name : {"first", "second", "third", "fourth"}) {
        deliver(peer, Exchange(peer).req(kernel_service).with(req::data, name));
    }
    send_requests(peer, kernel_service, 3);
    consumer.await_held(server, on_request, turns - 1);
    EXPECT_EQ(consumer.count(server, on_request), size_t{turns});
    EXPECT_EQ(crowded_out(), 3);

    const Peer other(link(), fresh_ip());
    other.send(Exchange(other).req(kernel_service).with(req::data, "other"));
    const lifecycle::Event overtaker = consumer.await_held(server, on_request, turns);
    EXPECT_EQ(overtaker.text(), "other");
    consumer.release(overtaker);

    outlast_grace();
    send_requests(peer, kernel_service, 1);
    EXPECT_EQ(evicted(), 1);
    consumer.release(consumer.await_held(server, on_request));
    EXPECT_EQ(consumer.await_held(server, on_request, turns + 1).text(), "second");
    EXPECT_TRUE(silence());
}

LIMIT_TEST_F(KernelListener, NeverHearsOfAWaitingRequestThatIsWithdrawn) {
    constexpr int turns = 16;
    const Parameter limit("ib_cm", "max_waiting", "1");
    const Gain crowded_out("ib_cm", "rx_backlog_full");
    consumer.always(server, on_request, {lifecycle::op::hold});
    send_requests(peer, kernel_service, turns);
    consumer.await_held(server, on_request, turns - 1);

    const Exchange fickle(peer);
    deliver(peer, fickle.req(kernel_service));
    deliver(peer, fickle.rej(about_other, rej::timeout));
    deliver(peer, Exchange(peer).req(kernel_service).with(req::data, "steady"));
    EXPECT_EQ(crowded_out() + evicted(), 0);

    consumer.release(consumer.await_held(server, on_request));
    EXPECT_EQ(consumer.await_held(server, on_request, turns).text(), "steady");
}

} // namespace
} // namespace hawser::peer
