// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "ib_ucm/fixture.h"

#include <span>

#include "lib/command.h"
#include "support/machine.h"
#include "support/padding.h"

namespace hawser::ib_ucm {
namespace {

using namespace std::chrono_literals;

std::optional<Subnet> shared_subnet;

// Other suites follow in the same boot, and some unload ib_cm.
class Unloader : public testing::Environment {
    void TearDown() override { IbUcmTest::unload(); }
};

const testing::Environment* const unloader = testing::AddGlobalTestEnvironment(new Unloader);

void require_zero_padding(abi::EventReply reply) {
    using enum EventType;
    using ucm::blank;
    const EventType type{reply.event};
    auto& req = reply.req;
    auto& rep = reply.rep;
    switch (type) {
    case req_received:
        blank(req.primary_path, req.remote_ca_guid, req.remote_qkey, req.remote_qpn, req.qp_type,
              req.starting_psn, req.responder_resources, req.initiator_depth,
              req.local_cm_response_timeout, req.flow_control, req.remote_cm_response_timeout,
              req.retry_count, req.rnr_retry_count, req.srq, req.port);
        if ((reply.present & abi::has_alternate) != 0) {
            blank(req.alternate_path);
        }
        break;
    case rep_received:
        blank(rep.remote_ca_guid, rep.remote_qkey, rep.remote_qpn, rep.starting_psn,
              rep.responder_resources, rep.initiator_depth, rep.target_ack_delay,
              rep.failover_accepted, rep.flow_control, rep.rnr_retry_count, rep.srq);
        break;
    case mra_received:
        blank(reply.mra_timeout);
        break;
    case lap_received:
        blank(reply.lap_path);
        break;
    case sidr_req_received:
        blank(reply.sidr_req.pkey, reply.sidr_req.port);
        break;
    case sidr_rep_received:
        blank(reply.sidr_rep);
        break;
    case rtu_received:
    case dreq_received:
    case drep_received:
        break;
    default:
        // A REJ's reason and an APR's status have the same place and size.
        blank(reply.send_status);
    }
    blank(reply.uid, reply.id, reply.event, reply.present);
    ucm::require_zeros(&reply, sizeof(reply), std::string(name(type)));
}

} // namespace

std::ostream& operator<<(std::ostream& out, Medium medium) {
    return out << (medium == Medium::rxe ? "rxe" : "softib");
}

Route route_between(const std::string& device, const std::string& from, const std::string& to) {
    return {device, device, roce_path(Address(from), Address(to)),
            roce_path(Address(to), Address(from))};
}

Route route_between(const softib::Port& from, const softib::Port& to) {
    return {from.device, to.device, softib::path(from, to), softib::path(to, from)};
}

void IbUcmTest::SetUpTestSuite() {
    load_module("ib_ucm");
    if (!shared_subnet) {
        shared_subnet.emplace();
    }
}

void IbUcmTest::unload() {
    shared_subnet.reset();
    unload_module("ib_ucm");
}

Subnet& IbUcmTest::subnet() {
    return shared_subnet.value();
}

Route IbUcmTest::route_on(Medium medium) {
    if (medium == Medium::rxe) {
        return route_between("rxe0", ucm::first_ip, ucm::second_ip);
    }
    return route_between(subnet().near.port(), subnet().far.port());
}

uint64_t fresh_service() {
    static uint64_t service = 0x1000'0000'0000'0000;
    return service += 0x100;
}

std::string pattern(size_t size, char first) {
    std::string text(size, first);
    for (size_t i = 1; i < size; ++i) {
        text[i] = static_cast<char>(1 + (first + i) % 251);
    }
    return text;
}

uint8_t cm_time(std::chrono::milliseconds time) {
    uint8_t exponent = 8;
    for (auto span = 1ms; span < scaled(time); span *= 2) {
        ++exponent;
    }
    return exponent;
}

uint64_t node_guid(const std::string& device) {
    std::string text = read_file("/sys/class/infiniband/" + device + "/node_guid");
    std::erase(text, ':');
    return std::stoull(text, nullptr, 16);
}

int64_t drops(const std::string& reason) {
    return counters("ib_cm").at(reason);
}

void await(const std::string& what, const std::function<bool()>& condition) {
    if (!wait_until(condition)) {
        throw std::runtime_error("waited in vain for " + what);
    }
}

void await_unread(int64_t count) {
    await("unread events", [&] { return object_counts().at("ib_ucm/event") == count; });
}

Event next_event(const Channel& channel) {
    if (!channel.readable(scaled(default_timeout))) {
        throw std::runtime_error("no event came");
    }
    Event event = channel.get_event().value();
    require_zero_padding(event);
    return event;
}

Event expect(const Channel& channel, EventType type) {
    Event event = next_event(channel);
    if (event.type() != type) {
        throw std::runtime_error("expected " + std::string(name(type)) + " and got " +
                                 std::string(name(event.type())));
    }
    return event;
}

Pair::Pair(const Route& route) : path(route.out), client(route.client), server(route.server) {
    ucm::check(listener.listen(service), "LISTEN");
}

Event Pair::request(std::string_view data, const Path* alternate) {
    ucm::check(active.send_req(req, path, data, alternate), "SEND_REQ");
    Event event = expect(server, EventType::req_received);
    passive = Id::adopt(server, event.id);
    return event;
}

Event Pair::respond(std::string_view data) {
    ucm::check(passive.send_rep(rep, data), "SEND_REP");
    return expect(client, EventType::rep_received);
}

Event Pair::establish(std::string_view data) {
    ucm::check(active.send_rtu(data), "SEND_RTU");
    return expect(server, EventType::rtu_received);
}

void Pair::connect() {
    request();
    respond();
    establish();
}

// The short timeout holds for the REP too, so the passive side does not wait for the RTU.
void Pair::connect_impatiently() {
    req.local_cm_response_timeout = cm_time(8ms);
    request();
    ucm::check(passive.send_rep(rep), "SEND_REP");
    ucm::check(passive.notify(communication_established), "NOTIFY");
    expect(server, EventType::user_established);
    expect(client, EventType::rep_received);
    ucm::check(active.send_rtu(), "SEND_RTU");
}

const std::array<LifeStep, 7> life_steps{{
    {[](const Pair& pair) { return pair.active.send_req(pair.req, pair.path); }, true,
     EventType::req_received},
    {[](const Pair& pair) { return pair.passive.send_mra(24); }, false, EventType::mra_received},
    {[](const Pair& pair) { return pair.passive.send_rep(pair.rep); }, false,
     EventType::rep_received},
    {[](const Pair& pair) { return pair.active.send_mra(24); }, true, EventType::mra_received},
    {[](const Pair& pair) { return pair.active.send_rtu(); }, true, EventType::rtu_received},
    {[](const Pair& pair) { return pair.active.send_dreq(); }, true, EventType::dreq_received},
    {[](const Pair& pair) { return pair.passive.send_drep(); }, false, EventType::drep_received},
}};

void Pair::live(size_t steps) {
    for (const LifeStep& step : std::span(life_steps).first(steps)) {
        ucm::check(step.send(*this));
        const Event event = expect(step.to_server ? server : client, step.event);
        if (step.event == EventType::req_received) {
            passive = Id::adopt(server, event.id);
        }
    }
}

Event Pair::ask(std::string_view data) {
    ucm::check(active.send_sidr_req(service, path, 4000, 15, data), "SEND_SIDR_REQ");
    Event event = expect(server, EventType::sidr_req_received);
    passive = Id::adopt(server, event.id);
    return event;
}

} // namespace hawser::ib_ucm
