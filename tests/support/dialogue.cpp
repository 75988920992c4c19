// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/dialogue.h"

#include <array>
#include <cmath>

#include "lib/fd.h"
#include "support/quiet.h"
#include "support/softib_habits.h"

namespace hawser::peer {
namespace {

const std::string device_name = "rxe_tap";
const std::string subnet = "203.0.113.";
const std::string host_ip = subnet + "1";

// What all tests share. It is in place before the first of them takes its object counts.
struct Rig : testing::Environment {
    void SetUp() override {
        if (const auto habits = softib::chosen_habits()) {
            adapter.emplace(*habits);
        }
        link.emplace(device_name, "tap_peer", host_ip);
        quiet.emplace();
    }

    // The tests leave timewaits and resends behind, which must not outlive their device.
    void TearDown() override {
        quiet.reset();
        link.reset();
        adapter.reset();
    }

    // In place of rxe.
    std::optional<softib::LinkAdapter> adapter;
    std::optional<Link> link;
    std::optional<QuietKernel> quiet;
};

Rig& rig = *static_cast<Rig*>(testing::AddGlobalTestEnvironment(new Rig));

std::string device_file(const std::string& name) {
    return read_file("/sys/class/infiniband/" + device_name + "/" + name);
}

} // namespace

std::ostream& operator<<(std::ostream& out, State state) {
    static constexpr std::array names = {
        "req_sent",
        "req_acknowledged",
        "rep_received",
        "active_established",
        "active_dreq_sent",
        "active_dreq_received",
        "active_timewait",
        "req_received",
        "rep_sent",
        "rep_acknowledged",
        "passive_established",
        "dreq_sent",
        "dreq_received",
        "timewait",
    };
    return out << names.at(static_cast<size_t>(state));
}

State phase_of(State state) {
    switch (state) {
    case State::active_dreq_sent:
        return State::dreq_sent;
    case State::active_dreq_received:
        return State::dreq_received;
    case State::active_timewait:
        return State::timewait;
    default:
        return state;
    }
}

Dialogue::Dialogue()
    : peer(link(), fresh_ip()),
      listener(ucm::listening(channel, ucm::Address(host_ip, ucm::fresh_port()))),
      service(service_id(ucm::RDMA_PS_TCP, listener.source().port())) {}

Link& Dialogue::link() {
    return rig.link.value();
}

std::string Dialogue::fresh_ip() {
    static int count = 0;
    return subnet + std::to_string(2 + count++ % 250);
}

uint8_t Dialogue::brief() {
    constexpr uint8_t eighth_of_a_second = 15;
    return static_cast<uint8_t>(eighth_of_a_second + std::log2(slowdown()) / 2);
}

uint64_t Dialogue::host_guid() {
    std::string digits = device_file("node_guid");
    std::erase(digits, ':');
    return std::stoull(digits, nullptr, 16);
}

uint64_t Dialogue::counter(const std::string& group, Kind kind) {
    settle();
    return std::stoull(device_file("ports/1/" + group + "/" + name(kind)));
}

bool Dialogue::maps_ids() {
    return softib::chosen_habit("id_mapping");
}

Message Dialogue::overdue(const Message& req) {
    return maps_ids() ? req.with(req::remote_response_timeout, 0) : req;
}

Message Dialogue::as_sent(const Message& expected, const Message& arrived) {
    if (maps_ids() && expected.kind() == Kind::rej && expected[rej::reason] != rej::timeout) {
        return expected.with(local_id, arrived[local_id]);
    }
    return expected;
}

void Dialogue::settle() {
    do {
        rig.quiet.value().settle();
    } while (rig.adapter && rig.adapter->has_waited());
}

std::vector<Message> Dialogue::collect(Peer& from) {
    settle();
    std::vector<Message> messages;
    while (const auto message = from.receive({})) {
        messages.push_back(*message);
    }
    return messages;
}

testing::AssertionResult Dialogue::silence() {
    if (const auto messages = collect(peer); !messages.empty()) {
        return testing::AssertionFailure() << "the peer got " << messages.front();
    }
    if (const auto event = channel.wait_event({})) {
        return testing::AssertionFailure() << "the application got " << event->type();
    }
    return testing::AssertionSuccess();
}

ucm::Id Dialogue::routed_to(const Peer& target, uint8_t ack_timeout, std::optional<uint8_t> tos) {
    return ucm::routed(channel, ucm::Address(target.ip(), peer_port), {},
                       {.ack_timeout = ack_timeout, .tos = tos});
}

int Dialogue::set(const ucm::Id& id, uint32_t option, uint32_t value) {
    return id.set_option(RDMA_OPTION_HAWSER, option, &value, sizeof(value));
}

ucm::Id Dialogue::routed_with(hawser_option option, uint32_t value) {
    ucm::Id id = routed_to(peer);
    ucm::check(set(id, option, value));
    return id;
}

ucm::Event Dialogue::request(Connection& connection, const Message& req) {
    peer.send(req);
    const ucm::Event event = expect_event(EventType::connect_request);
    connection.local = ucm::Id::adopt(channel, event.id);
    settle();
    return event;
}

Message Dialogue::accept(Connection& connection) {
    ucm::check(connection.local.accept(ucm::conn_param(ucm::fresh_qpn()), passive_uid), "ACCEPT");
    return connection.remote.learn(peer.expect(Kind::rep));
}

Message Dialogue::connect(Connection& connection, uint8_t ack_timeout) {
    connection.local = routed_to(peer, ack_timeout);
    ucm::check(connection.local.connect(ucm::conn_param(ucm::fresh_qpn())), "CONNECT");
    return connection.remote.learn(peer.expect(Kind::req));
}

Connection Dialogue::impatient(uint8_t retries) {
    Connection connection(peer);
    request(connection, connection.remote.req(service)
                            .with(req::local_response_timeout, brief())
                            .with(req::max_retries, retries));
    return connection;
}

void Dialogue::establish_impatient(Connection& connection) {
    const Message rep = accept(connection);
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
    for (const Message& copy : collect(peer)) {
        EXPECT_EQ(copy, rep);
    }
}

Connection Dialogue::reach(State state) {
    Connection connection =
        state < State::req_received ? reach_actively(state) : reach_passively(state);
    wind_down(connection, phase_of(state));
    EXPECT_TRUE(silence()) << "on reaching " << state;
    return connection;
}

Connection Dialogue::reach_actively(State state) {
    Connection connection(peer);
    connect(connection);
    if (state == State::req_acknowledged) {
        peer.send(connection.remote.mra(about_req));
    }
    if (state >= State::rep_received) {
        peer.send(connection.remote.rep());
        expect_event(EventType::connect_response);
    }
    if (state >= State::active_established) {
        ucm::check(connection.local.establish());
        peer.expect(Kind::rtu);
    }
    return connection;
}

Connection Dialogue::reach_passively(State state) {
    Connection connection(peer);
    Exchange& remote = connection.remote;
    request(connection, remote.req(service));
    if (state == State::req_received) {
        // Only an MRA can tell the peer the kernel's id this early.
        peer.send(overdue(remote.req(service)));
        remote.learn(peer.expect(Kind::mra));
        return connection;
    }
    accept(connection);
    if (state == State::rep_acknowledged) {
        peer.send(remote.mra(about_rep));
    }
    if (state >= State::passive_established) {
        peer.send(remote.rtu());
        expect_event(EventType::established);
    }
    return connection;
}

void Dialogue::wind_down(Connection& connection, State phase) {
    Exchange& remote = connection.remote;
    if (phase == State::dreq_sent) {
        ucm::check(connection.local.disconnect());
        remote.learn(peer.expect(Kind::dreq));
    }
    if (phase >= State::dreq_received) {
        peer.send(remote.dreq());
        expect_event(EventType::disconnected);
    }
    if (phase == State::timewait) {
        ucm::check(connection.local.disconnect());
        peer.expect(Kind::drep);
    }
}

} // namespace hawser::peer
