// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Paths and the QPs that use them: finding the way on RoCE, and alternate paths on InfiniBand.

#include <algorithm>
#include <future>

#include "ib_ucm/fixture.h"
#include "lib/command.h"
#include "lib/verbs.h"
#include "support/padding.h"
#include "support/softib_verbs.h"

namespace hawser::ib_ucm {
namespace {

using namespace std::chrono_literals;
using enum EventType;
using softib::Message;

constexpr uint32_t apr_reject = 3;

// Takes a QP of either kind to RTS, with nothing but what INIT_QP_ATTR says.
template <typename Qp> void bring_up(const Qp& qp, const Id& id) {
    for (const uint32_t state : {qp_init, qp_rtr, qp_rts}) {
        const ib_uverbs_qp_attr attributes = id.qp_attr(state).value();
        ucm::require_zero_padding(attributes);
        ucm::check(qp.modify(attributes), "modify the QP");
    }
}

template <typename Qp>
void connect_qps(Pair& pair, const Qp& active, const Qp& passive, const Path* alternate = nullptr) {
    pair.req.qpn = active.number();
    pair.req.psn = 0x111111;
    pair.rep.qpn = passive.number();
    pair.rep.psn = 0x222222;
    pair.request({}, alternate);
    pair.respond();
    bring_up(passive, pair.passive);
    bring_up(active, pair.active);
    pair.establish();
}

// An RC QP on rxe. Its messages take several packets.
struct Endpoint {
    static constexpr size_t size = 5000;

    explicit Endpoint(const cm::Domain& domain)
        : queue(domain.get()->context, 4), buffer(domain.get(), size), qp(domain.get(), queue, 2) {}

    ibv_wc complete() const {
        std::optional<ibv_wc> completion;
        await("a completion", [&] { return (completion = queue.poll()).has_value(); });
        return completion.value();
    }

    void send_to(Endpoint& peer, const std::string& message) {
        std::ranges::copy(message, buffer.bytes().begin());
        peer.qp.post_receive(peer.buffer.bytes(), peer.buffer.key());
        qp.post_send(buffer.bytes(), buffer.key());
        EXPECT_EQ(complete().status, IBV_WC_SUCCESS);
        const ibv_wc received = peer.complete();
        ASSERT_EQ(received.status, IBV_WC_SUCCESS);
        EXPECT_EQ(std::string(peer.buffer.bytes().data(), received.byte_len), message);
    }

    cm::CompletionQueue queue;
    cm::Buffer buffer;
    cm::QueuePair qp;
};

class Roce : public IbUcmTest {
protected:
    static void move_data(Pair& pair, const std::string& device) {
        const cm::Domain domain(device);
        Endpoint active(domain);
        Endpoint passive(domain);
        connect_qps(pair, active.qp, passive.qp);
        for (const char round : {'a', 'b', 'c'}) {
            active.send_to(passive, pattern(Endpoint::size, round));
            passive.send_to(active, pattern(Endpoint::size, static_cast<char>(round + 10)));
        }
    }

    Pair pair{route_on(Medium::rxe)};
};

IB_UCM_TEST_F(Roce, RealQpsMoveData) {
    move_data(pair, "rxe0");
}

IB_UCM_TEST_F(Roce, RealQpsMoveDataOverIpv6WithNoHopLimitGiven) {
    const SoftDevice device("ucm6", "ucm6", {"2001:db8::1/64", "2001:db8::2/64"});
    Pair other(route_between(device.name(), "2001:db8::1", "2001:db8::2"));
    other.path.hop_limit = 0;
    move_data(other, device.name());
    EXPECT_GT(other.active.qp_attr(qp_rtr).value().ah_attr.grh.hop_limit, 1);
}

IB_UCM_TEST_F(Roce, APathMustStartAtTheDeviceAndLeadSomewhere) {
    const auto attempt = [&](const std::string& from, const std::string& to) {
        const Path path = roce_path(Address(from), Address(to));
        const int error = pair.active.send_req(pair.req, path);
        EXPECT_EQ(pair.active.send_sidr_req(pair.service, path, 4000, 15), error);
        return error;
    };
    EXPECT_EQ(attempt(ucm::silent_ip, ucm::second_ip), EADDRNOTAVAIL);
    EXPECT_EQ(attempt(ucm::first_ip, "2001:db8::1"), EINVAL);
    pair.connect();
}

IB_UCM_TEST_F(Roce, TheNeighbourMustBeKnownOrAnswer) {
    SoftDevice device("ucm4", "ucm4", {"198.51.100.1/24"});
    check_command({"ip", "link", "set", device.netdev(), "arp", "on"});
    const Route route = route_between(device.name(), "198.51.100.1", "198.51.100.2");
    const Channel channel(device.name());
    const Id id(channel);
    EXPECT_EQ(id.send_req(pair.req, route.out), ETIMEDOUT);

    check_command({"ip", "neighbour", "replace", "198.51.100.2", "lladdr", "00:00:5e:00:53:02",
                   "dev", device.netdev()});
    EXPECT_EQ(id.send_req(pair.req, route.out), 0);

    // A removal cuts a lookup short, unless the machine is so slow that it has ended by then.
    const Id waiting(channel);
    const Path silent = roce_path(Address("198.51.100.1"), Address("198.51.100.3"));
    auto sent = std::async(std::launch::async, [&] { return waiting.send_req(pair.req, silent); });
    await("the lookup",
          [] { return read_file("/proc/net/arp").find("198.51.100.3 ") != std::string::npos; });
    device.remove();
    const int error = sent.get();
    EXPECT_TRUE(error == ENXIO || error == ETIMEDOUT) << error;
}

IB_UCM_TEST_F(Roce, ThereAreNoAlternatePaths) {
    EXPECT_EQ(pair.active.send_req(pair.req, pair.path, {}, &pair.path), EINVAL);
    pair.connect();
    EXPECT_EQ(pair.active.send_lap(pair.path), EINVAL);
    ASSERT_EQ(pair.active.send_dreq(), 0);
    expect(pair.server, dreq_received);
}

// The primary path joins the first ports, and `second` the second ones.
class AlternatePath : public IbUcmTest {
protected:
    static uint16_t alternate_lid(const Id& id) {
        const ib_uverbs_qp_attr attributes = id.qp_attr(qp_rts).value();
        ucm::require_zero_padding(attributes);
        return attributes.alt_ah_attr.dlid;
    }

    void offer(const Path& path, uint32_t answer) const {
        ucm::check(pair.active.send_lap(path), "SEND_LAP");
        expect(pair.server, lap_received);
        ucm::check(pair.passive.send_apr(answer), "SEND_APR");
        EXPECT_EQ(expect(pair.client, apr_received).apr_status, answer);
    }

    // What a program does when its adapter has given up on the primary path.
    static void migrate(const softib::Device& device, const softib::Verbs& verbs,
                        const softib::Qp& qp, const Id& id) {
        EXPECT_EQ(qp.query().path_mig_state, softib::armed);
        ASSERT_EQ(device.migrate(qp.number()), 0);
        EXPECT_EQ(verbs.wait_event(scaled(default_timeout)), softib::path_migrated);
        EXPECT_EQ(id.notify(path_migrated), 0);
    }

    // Both QPs must end up on `route`.
    void migrate_to(const Route& route) const {
        migrate(net.near, near_verbs, active_qp, pair.active);
        migrate(net.far, far_verbs, passive_qp, pair.passive);
        EXPECT_EQ(active_qp.query().dest.dlid, be16toh(route.out.dlid));
        EXPECT_EQ(passive_qp.query().dest.dlid, be16toh(route.back.dlid));
    }

    void expect_last(Message message, const Path& path) const {
        const softib::Traffic seen = net.fabric.traffic(message);
        EXPECT_EQ(seen.slid, be16toh(path.slid));
        EXPECT_EQ(seen.dlid, be16toh(path.dlid));
    }

    void disconnect_along(const Route& route) const {
        ASSERT_EQ(pair.active.send_dreq(), 0);
        expect(pair.server, dreq_received);
        ASSERT_EQ(pair.passive.send_drep(), 0);
        expect(pair.client, drep_received);
        expect_last(Message::dreq, route.out);
        expect_last(Message::drep, route.back);
    }

    void load_alternates() const {
        EXPECT_EQ(active_qp.modify(pair.active.qp_attr(qp_rts).value()), 0);
        EXPECT_EQ(passive_qp.modify(pair.passive.qp_attr(qp_rts).value()), 0);
    }

    const Subnet& net = subnet();
    const Route first = route_on(Medium::softib);
    const Route second = route_between(net.near.port(2), net.far.port(2));
    const Route crossed = route_between(net.near.port(2), net.far.port(1));
    const softib::Verbs near_verbs{net.near};
    const softib::Verbs far_verbs{net.far};
    const softib::Qp active_qp{near_verbs};
    const softib::Qp passive_qp{far_verbs};
    Pair pair{first};
};

IB_UCM_TEST_F(AlternatePath, InitQpAttrJoinsTwoQps) {
    pair.req.responder_resources = pair.rep.initiator_depth = 2;
    pair.req.initiator_depth = pair.rep.responder_resources = 3;
    connect_qps(pair, active_qp, passive_qp);
    const ib_uverbs_query_qp_resp active = active_qp.query();
    const ib_uverbs_query_qp_resp passive = passive_qp.query();
    EXPECT_EQ(active.qp_state, qp_rts);
    EXPECT_EQ(passive.qp_state, qp_rts);
    EXPECT_EQ(active.dest_qp_num, passive_qp.number());
    EXPECT_EQ(passive.dest_qp_num, active_qp.number());
    EXPECT_EQ(active.dest.dlid, net.far.port().lid());
    EXPECT_EQ(passive.dest.dlid, net.near.port().lid());
    EXPECT_EQ(active.sq_psn, passive.rq_psn);
    EXPECT_EQ(active.rq_psn, passive.sq_psn);
    EXPECT_EQ((std::vector<int>{active.max_rd_atomic, active.max_dest_rd_atomic,
                                passive.max_rd_atomic, passive.max_dest_rd_atomic}),
              (std::vector{3, 2, 2, 3}));
    EXPECT_EQ(active.path_mig_state, softib::migrated);
}

IB_UCM_TEST_F(AlternatePath, AReqReportsItsAlternatePath) {
    const Event event = pair.request({}, &second.out);
    EXPECT_EQ(event.present, abi::has_data | abi::has_primary | abi::has_alternate);
    const Path& path = event.req.alternate_path;
    EXPECT_EQ(gid_text(path.sgid), gid_text(second.back.sgid));
    EXPECT_EQ(gid_text(path.dgid), gid_text(second.back.dgid));
    EXPECT_EQ(std::tuple(path.slid, path.dlid), std::tuple(second.back.slid, second.back.dlid));
}

IB_UCM_TEST_F(AlternatePath, TheConnectionMigratesToThePathOfItsReq) {
    connect_qps(pair, active_qp, passive_qp, &second.out);
    migrate_to(second);
    disconnect_along(second);
}

IB_UCM_TEST_F(AlternatePath, ALapAnMraAndAnAprCarryTheirContents) {
    pair.connect();
    ASSERT_EQ(pair.passive.send_lap(second.back, pattern(168)), 0);
    const Event lap = expect(pair.client, lap_received);
    EXPECT_EQ(lap.uid, Pair::active_uid);
    EXPECT_EQ(lap.present, abi::has_data | abi::has_alternate);
    EXPECT_EQ(lap.data, pattern(168));
    EXPECT_EQ(gid_text(lap.lap_path.sgid), gid_text(second.out.sgid));
    EXPECT_EQ(gid_text(lap.lap_path.dgid), gid_text(second.out.dgid));
    EXPECT_EQ(std::tuple(lap.lap_path.slid, lap.lap_path.dlid),
              std::tuple(second.out.slid, second.out.dlid));
    expect_last(Message::lap, first.back);

    ASSERT_EQ(pair.active.send_mra(24), 0);
    EXPECT_EQ(expect(pair.server, mra_received).mra_timeout, 24);
    ASSERT_EQ(pair.active.send_apr(0, pattern(148), pattern(72, 'i')), 0);
    const Event apr = expect(pair.server, apr_received);
    EXPECT_EQ(apr.apr_status, 0U);
    EXPECT_EQ(apr.data, pattern(148));
    EXPECT_EQ(apr.info, pattern(72, 'i'));
}

IB_UCM_TEST_F(AlternatePath, TheConnectionMigratesToThePathOfALapAndBackAgain) {
    connect_qps(pair, active_qp, passive_qp);
    offer(second.out, 0);
    load_alternates();
    migrate_to(second);

    offer(first.out, 0);
    expect_last(Message::lap, second.out);
    expect_last(Message::apr, second.back);
    load_alternates();
    migrate_to(first);
    disconnect_along(first);
}

IB_UCM_TEST_F(AlternatePath, ARefusedLapLeavesTheEarlierPath) {
    connect_qps(pair, active_qp, passive_qp, &second.out);
    offer(crossed.out, apr_reject);
    load_alternates();
    migrate_to(second);
    disconnect_along(second);
}

IB_UCM_TEST_F(AlternatePath, AnUnansweredLapIsAnErrorAndItsPathDoesNotCount) {
    pair.connect_impatiently();
    ASSERT_EQ(pair.passive.send_lap(second.back), 0);
    expect(pair.client, lap_received);
    EXPECT_EQ(alternate_lid(pair.active), be16toh(second.out.dlid));
    EXPECT_EQ(expect(pair.server, lap_error).send_status, response_timeout);
    EXPECT_EQ(alternate_lid(pair.passive), 0);

    // The resends made no more events, and the connection still works.
    ASSERT_EQ(pair.passive.send_dreq(), 0);
    expect(pair.client, dreq_received);
}

IB_UCM_TEST_F(AlternatePath, ARepeatedLapGetsTheSameApr) {
    pair.req.remote_cm_response_timeout = cm_time(64ms);
    pair.connect();
    const int64_t before = net.fabric.traffic(Message::apr).count;
    ASSERT_EQ(pair.active.send_lap(second.out), 0);
    expect(pair.server, lap_received);
    net.fabric.lose(Message::apr, 1);
    ASSERT_EQ(pair.passive.send_apr(0, "once"), 0);

    EXPECT_EQ(expect(pair.client, apr_received).data, padded("once", 148));
    EXPECT_GE(net.fabric.traffic(Message::apr).count, before + 2);
    EXPECT_EQ(alternate_lid(pair.active), be16toh(second.out.dlid));
    disconnect_along(first);
}

IB_UCM_TEST_F(AlternatePath, EitherSideMayEndTheConnectionWhileALapIsOpen) {
    pair.connect();
    ASSERT_EQ(pair.active.send_lap(second.out), 0);
    expect(pair.server, lap_received);
    disconnect_along(first);
    EXPECT_EQ(pair.passive.send_apr(), EINVAL);

    Pair other(first);
    other.connect();
    ASSERT_EQ(other.active.send_lap(second.out), 0);
    expect(other.server, lap_received);
    ASSERT_EQ(other.passive.destroy().error, 0);
    expect(other.client, dreq_received);
}

IB_UCM_TEST_F(AlternatePath, BadPathsAndAnswersChangeNothing) {
    // The port has this partition, but the connection is in another.
    constexpr uint16_t other_pkey = 0x8001;
    net.near.port(2).set_pkeys({softib::default_pkey, other_pkey});
    const Path partitioned = softib::path(net.near.port(2), net.far.port(2), other_pkey);

    EXPECT_EQ(pair.active.send_req(pair.req, first.back), EADDRNOTAVAIL);
    EXPECT_EQ(pair.active.send_req(pair.req, first.out, {}, &second.back), EINVAL);
    EXPECT_EQ(pair.active.send_req(pair.req, first.out, {}, &partitioned), EINVAL);
    EXPECT_EQ(pair.active.send_lap(second.out), EINVAL);
    pair.connect();
    EXPECT_EQ(pair.active.send_lap(partitioned), EINVAL);
    net.near.port(2).set_pkeys({softib::default_pkey});
    EXPECT_EQ(pair.active.send_lap(second.back), EINVAL);
    EXPECT_EQ(pair.active.send_lap(second.out, pattern(169)), EINVAL);
    EXPECT_EQ(pair.passive.send_apr(), EINVAL);

    ASSERT_EQ(pair.active.send_lap(second.out, "good"), 0);
    EXPECT_EQ(pair.active.send_lap(crossed.out), EINVAL);
    EXPECT_EQ(expect(pair.server, lap_received).data, padded("good", 168));
    EXPECT_EQ(pair.passive.send_apr(0, pattern(149)), EINVAL);
    EXPECT_EQ(pair.passive.send_apr(0, {}, pattern(73)), EINVAL);
    ASSERT_EQ(pair.passive.send_apr(0, "good"), 0);
    EXPECT_EQ(expect(pair.client, apr_received).data, padded("good", 148));
    EXPECT_EQ(alternate_lid(pair.active), be16toh(second.out.dlid));
}

} // namespace
} // namespace hawser::ib_ucm
