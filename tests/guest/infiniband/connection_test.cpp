// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Connections and SIDR between AF_IB addresses, also across partitions and a poor fabric.
#include <map>

#include "support/softib_verbs.h"
#include "support/subnet.h"

namespace hawser::ucm {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using softib::Message;

constexpr size_t req_data_size = 92;
constexpr size_t sidr_req_data_size = 216;
constexpr size_t sidr_rep_data_size = 136;

// The statuses of a SIDR_REP.
constexpr int sidr_unsupported = 1;
constexpr int sidr_rejected = 2;

// A request has no IP header, but must start like one of version 0 with no IP version.
std::string request_data(size_t size) {
    return "\0\0"s + std::string(size - 2, 'q');
}

void make_ready(const softib::Qp& qp, const Id& id) {
    for (const QpState state : {qp_init, qp_rtr, qp_rts}) {
        check(qp.modify(id.qp_attr(state).value()), "MODIFY_QP");
    }
}

using Native = Subnet;

TEST_F(Native, AConnectionSetsUpBothQpsAndEnds) {
    const softib::Verbs left_verbs(left);
    const softib::Verbs right_verbs(right);
    const softib::Qp left_qp(left_verbs);
    const softib::Qp right_qp(right_verbs);
    const Id listener = listening(server, service());
    const Id active = routed_client();

    check(active.connect(conn_param(left_qp.number(), request_data(req_data_size))));
    const Event request = expect(server, EventType::connect_request);
    const Id passive = Id::adopt(server, request.id);
    EXPECT_EQ(request.data(), request_data(req_data_size));
    EXPECT_EQ(passive.source().text(), service().text());
    EXPECT_EQ(passive.destination().host(), left.port().gid());

    make_ready(right_qp, passive);
    check(passive.accept(conn_param(right_qp.number(), "welcome")));
    EXPECT_TRUE(expect(client, EventType::connect_response).data().starts_with("welcome\0"s));
    make_ready(left_qp, active);
    check(active.establish());
    expect(server, EventType::established);

    const auto near = left_qp.query();
    const auto far = right_qp.query();
    EXPECT_EQ(near.dest.dlid, right.port().lid());
    EXPECT_EQ(far.dest.dlid, left.port().lid());
    EXPECT_EQ(near.dest_qp_num, right_qp.number());
    EXPECT_EQ(far.dest_qp_num, left_qp.number());
    EXPECT_EQ(near.sq_psn, far.rq_psn);
    EXPECT_EQ(near.rq_psn, far.sq_psn);
    for (const auto& qp : {near, far}) {
        EXPECT_EQ(qp.qp_state, qp_rts);
        EXPECT_EQ(qp.dest.is_global, 0);
        EXPECT_EQ(qp.path_mtu, softib::path(left.port(), right.port()).mtu);
    }

    check(active.disconnect());
    expect(server, EventType::disconnected);
    check(passive.disconnect());
    expect(client, EventType::disconnected);
    expect(client, EventType::timewait_exit);
    expect(server, EventType::timewait_exit);
    for (const Message message :
         {Message::req, Message::rep, Message::rtu, Message::dreq, Message::drep}) {
        EXPECT_FALSE(fabric.traffic(message).global);
        EXPECT_EQ(fabric.traffic(message).pkey, softib::default_pkey);
    }
}

TEST_F(Native, AListenerServesItsOwnPortAndAWildcardEveryPort) {
    const auto to_second_port = [&] {
        return with_route(
            resolved_from(client, ib_address(left.port()), ib_address(right.port(2), port)));
    };
    EXPECT_EQ(rejection_of(routed_client()), invalid_service_id);
    {
        const Id listener = listening(server, service());
        EXPECT_EQ(rejection_of(to_second_port()), consumer_reject);
        EXPECT_EQ(rejection_of(routed_client(), "not version 0"), consumer_reject);
        EXPECT_FALSE(server.readable());
    }

    const Id wildcard = listening(server, Address::ib("::", RDMA_PS_TCP, port));
    const Id first = routed_client();
    const Id second = to_second_port();
    const Id first_passive = handshake(first, server);
    const Id second_passive = handshake(second, server);
    EXPECT_EQ(first_passive.query().value().port_num, 1);
    EXPECT_EQ(second_passive.query().value().port_num, 2);
    EXPECT_EQ(second_passive.source().host(), right.port(2).gid());
    EXPECT_EQ(fabric.traffic(Message::rep).slid, right.port(2).lid());
}

TEST_F(Native, SidrIsAnsweredRefusedOrUnsupported) {
    const auto ask = [&] {
        Id id = routed_client(datagrams);
        check(id.connect(conn_param(fresh_qpn(), request_data(sidr_req_data_size))));
        return id;
    };
    const Id early = ask();
    EXPECT_EQ(expect(client, EventType::unreachable).code(), sidr_unsupported);

    const Id listener = listening(server, service(datagrams), datagrams);
    const Id refused = ask();
    check(Id::adopt(server, expect(server, EventType::connect_request).id).reject("no"));
    const Event refusal = expect(client, EventType::unreachable);
    EXPECT_EQ(refusal.code(), sidr_rejected);
    EXPECT_EQ(refusal.ud_data(), padded("no", sidr_rep_data_size));

    const Id answered = ask();
    const Event request = expect(server, EventType::connect_request);
    EXPECT_EQ(request.ud_data(), request_data(sidr_req_data_size));
    const Id passive = Id::adopt(server, request.id);
    const uint32_t qp_number = fresh_qpn();
    check(passive.accept(conn_param(qp_number, "here")));
    const Event answer = expect(client, EventType::established);
    EXPECT_EQ(answer.ud_data(), padded("here", sidr_rep_data_size));
    EXPECT_EQ(answer.param.ud.qp_num, qp_number);
    EXPECT_EQ(answer.param.ud.qkey, udp_qkey);
    EXPECT_EQ(answer.param.ud.ah_attr.dlid, right.port().lid());
    EXPECT_EQ(answer.param.ud.ah_attr.is_global, 0);
}

using Partition = Subnet;

TEST_F(Partition, ItChoosesThePortAndEachEndUsesItsOwnIndex) {
    right.port(2).set_pkeys({softib::default_pkey, 0x8002, full_member});
    const Address address = ib_address(right.port(2), port, {}, full_member);
    const Id listener = listening(server, address);
    EXPECT_EQ(Id(client).resolve_addr(ib_address(right.port(2), port, {}, 0x8003)), ENODEV);

    // Of the ports in the partition, this one's device came first.
    left.port().set_pkeys({softib::default_pkey, limited_member});
    const Id active = routed(client, address);
    EXPECT_EQ(active.source().host(), left.port().gid());
    const Id passive = handshake(active, server);
    EXPECT_EQ(active.qp_attr(qp_init).value().pkey_index, 1);
    EXPECT_EQ(passive.qp_attr(qp_init).value().pkey_index, 2);
    EXPECT_EQ(fabric.traffic(Message::req).pkey, limited_member);
    EXPECT_EQ(fabric.traffic(Message::rep).pkey, full_member);
}

TEST_F(Partition, AMismatchStopsTheRouteOrTheRequest) {
    const auto set = [&](uint16_t left_pkey, uint16_t right_pkey) {
        left.port().set_pkeys({softib::default_pkey, left_pkey});
        right.port().set_pkeys({softib::default_pkey, right_pkey});
    };
    const Id listener = listening(server, service({}, full_member));
    const Id id = resolved_client({}, full_member);
    for (const auto& [left_pkey, right_pkey] :
         {std::pair<uint16_t, uint16_t>{full_member, 0x8002}, {limited_member, limited_member}}) {
        set(left_pkey, right_pkey);
        check(id.resolve_route(an_hour));
        EXPECT_EQ(expect(client, EventType::route_error).code(), -EINVAL);
    }

    // The tables change once the paths are known.
    set(full_member, full_member);
    const Id expelled = routed_client({}, full_member);
    const Id unheard = routed_client({}, full_member);
    set(0x8002, full_member);
    EXPECT_EQ(expelled.connect(conn_param(fresh_qpn())), ENOENT);
    EXPECT_EQ(fabric.traffic(Message::req).count, 0);

    set(full_member, 0x8002);
    check(unheard.connect(conn_param(fresh_qpn())));
    EXPECT_TRUE(wait_until([&] { return fabric.count("bad_pkey") > 0; }));
    EXPECT_FALSE(server.readable());
    EXPECT_FALSE(client.readable());
}

// Many handshakes at once. Any event that a handshake does not call for fails the test.
class PoorFabric : public Subnet {
protected:
    static constexpr int connections = 16;

    PoorFabric() {
        for (int i = 0; i < connections; ++i) {
            Id id = routed_client();
            actives.emplace(id.handle(), std::move(id));
        }
    }

    void connect_all() const {
        for (const auto& [handle, id] : actives) {
            check(id.connect(conn_param(fresh_qpn())));
        }
    }

    bool serve_until(const std::function<bool()>& condition) {
        return wait_until([&] {
            while (serve_one()) {
            }
            return condition();
        });
    }

    bool serve_one() {
        if (server.readable()) {
            const Event event = next_event(server);
            if (event.type() == EventType::connect_request) {
                check(passives.emplace_back(Id::adopt(server, event.id))
                          .accept(conn_param(fresh_qpn())));
            } else {
                EXPECT_EQ(event.type(), EventType::established);
                ++established;
            }
            return true;
        }
        if (client.readable()) {
            check(actives.at(expect(client, EventType::connect_response).id).establish());
            ++responses;
            return true;
        }
        return false;
    }

    void expect_each_to_connect_once() {
        EXPECT_TRUE(
            serve_until([&] { return established >= connections && !fabric.count("in_flight"); }));
        EXPECT_EQ(std::ssize(passives), connections);
        EXPECT_EQ(responses, connections);
        EXPECT_EQ(established, connections);
    }

    const Id listener = listening(server, service());
    std::map<uint32_t, Id> actives;
    std::vector<Id> passives;
    int responses = 0;
    int established = 0;
};

TEST_F(PoorFabric, LateAndRepeatedMessagesCauseNoSecondEvent) {
    fabric.impair({.seed = 1, .duplicate_percent = 60, .delay_percent = 50, .max_delay = 40ms});
    connect_all();
    expect_each_to_connect_once();
    EXPECT_GT(fabric.count("duplicated"), 0);
    EXPECT_GT(fabric.count("delayed"), 0);
    fabric.impair({});
}

// One test has every kind of loss, since the resends take over four seconds.
TEST_F(PoorFabric, ResendsMakeUpForLossesAndForAPortThatWasDown) {
    const auto losses = [&] { return fabric.count("dropped") + fabric.count("no_route"); };
    auto first = actives.extract(actives.begin());
    right.port().set_up(false);
    check(first.mapped().connect(conn_param(fresh_qpn())));
    ASSERT_TRUE(wait_until([&] { return fabric.count("no_route") > 0; }));
    right.port().set_up(true);

    fabric.impair({.seed = 2, .drop_percent = 20});
    for (const Message message : {Message::req, Message::rep, Message::rtu}) {
        fabric.lose(message, 1);
    }
    connect_all();
    actives.insert(std::move(first));
    // Each loss stalls one handshake.
    ASSERT_TRUE(serve_until([&] { return established + losses() >= connections; }));
    fabric.impair({});
    EXPECT_GT(fabric.count("dropped"), 3);

    expect_each_to_connect_once();
    for (const Message message : {Message::req, Message::rep, Message::rtu}) {
        EXPECT_GT(fabric.traffic(message).count, connections);
    }
}

} // namespace
} // namespace hawser::ucm
