// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Faults under ib_ucm's commands. Its timeouts can be short, so here each run has to reach its end
// on the ids that it began with, whichever message is lost.

#include <memory>

#include "fault/fixture.h"
#include "lib/ib_ucm.h"
#include "lib/wait.h"
#include "support/consumer_calls.h"

namespace hawser::fault {
namespace {

using Ib = ib_ucm::EventType;

constexpr uint8_t one_millisecond = 8;

// 16 ms on a fast machine. A message is sent 16 times.
uint8_t brief_timeout() {
    return lifecycle::stretched(one_millisecond + 4);
}

uint64_t unused_service() {
    return 0x1000'0000'0000'0000 + ucm::fresh_qpn();
}

ib_ucm::abi::Req brief_terms(uint64_t service) {
    ib_ucm::abi::Req terms = ib_ucm::req_terms(service, ucm::fresh_qpn());
    terms.remote_cm_response_timeout = terms.local_cm_response_timeout = brief_timeout();
    return terms;
}

ib_ucm::Path short_path(ib_ucm::Path path) {
    path.packet_life_time = one_millisecond;
    return path;
}

ib_ucm::Path roce_loop() {
    return short_path(ib_ucm::roce_path(Address(roce_ip), Address(roce_ip)));
}

// A listener on the far device, a client on the near one, and two paths between them.
struct Link {
    explicit Link(const Devices& devices)
        : primary(short_path(softib::path(devices.near.port(1), devices.far.port(1)))),
          alternate(short_path(softib::path(devices.near.port(2), devices.far.port(2)))),
          client(devices.near.name()), server(devices.far.name()) {
        ucm::check(listener.listen(service));
    }

    void connect(Trial& trial, const ib_ucm::Path* second_path = nullptr) {
        const auto req = brief_terms(service);
        trial.insist([&] { return active.send_req(req, primary, "hello", second_path); });
        const ib_ucm::Event request = trial.expect(server, Ib::req_received);
        passive = ib_ucm::Id::adopt(server, request.id);
        EXPECT_TRUE(request.data.starts_with("hello"));

        trial.insist([&] { return passive.send_rep(ib_ucm::rep_terms(ucm::fresh_qpn(), 1)); });
        trial.expect(client, Ib::rep_received);
        trial.insist([&] { return active.send_rtu(); });
        trial.expect(server, Ib::rtu_received);
    }

    uint64_t service = unused_service();
    ib_ucm::Path primary;
    ib_ucm::Path alternate;
    ib_ucm::Channel client;
    ib_ucm::Channel server;
    ib_ucm::Id listener{server};
    ib_ucm::Id active{client};
    ib_ucm::Id passive;
};

FAULT_TEST_F(Sweep, OpeningAndListeningThroughIbUcm) {
    sweep([](Trial& trial) {
        const uint64_t service = unused_service();
        trial.start();
        const auto channel = trial.insist([] { return std::make_unique<ib_ucm::Channel>("far"); });
        const ib_ucm::Id id = trial.insist([&] { return ib_ucm::Id(*channel); });
        trial.insist([&] { return id.listen(service); });
        trial.stop();
        EXPECT_EQ(ib_ucm::Id(*channel).listen(service), EBUSY);
    });
}

FAULT_TEST_F(Sweep, AConnectionWithTwoPathsComesAboutAllTheSame) {
    sweep([](Trial& trial) {
        Link link(devices());
        trial.start();
        link.connect(trial, &link.alternate);
        trial.stop();
        EXPECT_FALSE(link.server.readable()) << "the request came twice";
    });
}

FAULT_TEST_F(Sweep, AnAlternatePathIsAgreedAllTheSame) {
    sweep([](Trial& trial) {
        Link link(devices());
        link.connect(trial);
        trial.start();
        trial.insist([&] { return link.active.send_lap(link.alternate); });
        trial.expect(link.server, Ib::lap_received);
        trial.insist([&] { return link.passive.send_apr(); });
        EXPECT_EQ(trial.expect(link.client, Ib::apr_received).apr_status, 0U);
        trial.stop();
    });
}

FAULT_TEST_F(Sweep, ADisconnectEndsAllTheSame) {
    sweep([](Trial& trial) {
        Link link(devices());
        link.connect(trial);
        trial.start();
        trial.insist([&] { return link.active.send_dreq(); });
        trial.expect(link.server, Ib::dreq_received);
        trial.insist([&] { return link.passive.send_drep(); });
        trial.expect(link.client, Ib::drep_received);
        trial.expect(link.client, Ib::timewait_exit);
        trial.expect(link.server, Ib::timewait_exit);
        trial.stop();
    });
}

FAULT_TEST_F(Sweep, ALookupOfNoServiceIsAnsweredAllTheSame) {
    sweep([](Trial& trial) {
        constexpr uint32_t unsupported = 1;
        const ib_ucm::Channel channel(devices().roce.name());
        const ib_ucm::Id id(channel);
        const uint32_t timeout_ms = 1U << (brief_timeout() - one_millisecond);
        trial.start();
        trial.insist(
            [&] { return id.send_sidr_req(unused_service(), roce_loop(), timeout_ms, 15); });
        EXPECT_EQ(trial.expect(channel, Ib::sidr_rep_received).sidr_rep.status, unsupported);
        trial.stop();
    });
}

FAULT_TEST_F(Sweep, PeersMeetAllTheSame) {
    sweep([](Trial& trial) {
        const Link link(devices());
        const ib_ucm::Id greater(link.server);
        const auto back = short_path(softib::path(devices().far.port(), devices().near.port()));
        auto terms = brief_terms(unused_service());
        terms.peer_to_peer = 1;

        // The first to start waits for as long as the second may take.
        auto patient = terms;
        patient.remote_cm_response_timeout = 24;
        ucm::check(link.active.send_req(patient, link.primary));
        quiet_counts();

        trial.start();
        trial.insist([&] { return greater.send_req(terms, back); });
        EXPECT_EQ(trial.expect(link.client, Ib::req_received).id, link.active.handle());
        trial.stop();
    });
}

// Only the client's timeout decides how soon a request comes again.
FAULT_TEST_F(Sweep, AnRdmaCmListenerGetsTheRequestAllTheSame) {
    Swept swept = sweep([](Trial& trial) {
        const ucm::Address address(roce_ip, ucm::fresh_port());
        const ucm::Channel server;
        const ucm::Id listener = ucm::listening(server, address);
        const ib_ucm::Channel client(devices().roce.name());
        const ib_ucm::Id active(client);
        const auto terms = brief_terms(lifecycle::tcp_service(address.port()));
        const std::string header = lifecycle::ip_header(address.with_port(1), address);

        trial.start();
        trial.insist([&] { return active.send_req(terms, roce_loop(), header); });
        const ucm::Event request = trial.expect(server, ucm::EventType::connect_request);
        trial.stop();
        EXPECT_EQ(request.param.conn.qp_num, terms.qpn);
        EXPECT_FALSE(server.readable()) << "the request came twice";
    });
    EXPECT_GT(swept.faults_in("cma_id_create"), 0);
}

} // namespace
} // namespace hawser::fault
