// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Values that are too wide for their fields, as programs written for libibcm pass them.

#include <infiniband/sa.h>

#include "ib_ucm/fixture.h"
#include "lib/cm.h"
#include "lib/command.h"

namespace hawser::ib_ucm {
namespace {

using enum EventType;

// The path that librdmacm resolves, in the form that libibcm gives to the kernel.
Path librdmacm_path(const Address& destination) {
    const cm::Channel channel;
    const cm::Id id(channel);
    const auto await_event = [&](rdma_cm_event_type type) {
        std::optional<cm::Event> event;
        await("an event of librdmacm", [&] { return (event = channel.get_event()).has_value(); });
        cm::require(event.value().type == type ? 0 : EPROTO, "resolve");
    };
    cm::require(id.resolve_addr(destination));
    await_event(RDMA_CM_EVENT_ADDR_RESOLVED);
    cm::require(id.resolve_route());
    await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);

    const ibv_sa_path_rec& from = *id->route.path_rec;
    Path path{};
    std::memcpy(path.dgid, from.dgid.raw, sizeof(path.dgid));
    std::memcpy(path.sgid, from.sgid.raw, sizeof(path.sgid));
    path.dlid = from.dlid;
    path.slid = from.slid;
    path.raw_traffic = from.raw_traffic;
    path.flow_label = from.flow_label;
    path.reversible = from.reversible;
    path.mtu = from.mtu;
    path.pkey = from.pkey;
    path.hop_limit = from.hop_limit;
    path.traffic_class = from.traffic_class;
    path.sl = from.sl;
    path.rate = from.rate;
    path.packet_life_time = from.packet_life_time;
    return path;
}

using Librdmacm = IbUcmTest;

// One bit of the peer's MAC address comes out above the flow label's 20.
IB_UCM_TEST_F(Librdmacm, ItsPathServesForAReqAndASidrReq) {
    check_command({"ip", "neighbour", "replace", ucm::silent_ip, "lladdr", "02:00:00:01:00:01",
                   "dev", "hw0"});
    Path path = librdmacm_path(Address(ucm::silent_ip, 7));
    check_command({"ip", "neighbour", "delete", ucm::silent_ip, "dev", "hw0"});
    const Route route = route_on(Medium::rxe);
    std::memcpy(path.dgid, route.out.dgid, sizeof(path.dgid));
    ASSERT_GT(be32toh(path.flow_label), 0xfffffU);

    Pair pair(route);
    pair.path = path;
    EXPECT_EQ(pair.request().req.primary_path.flow_label, path.flow_label & htobe32(0xfffff));
    pair.respond();
    pair.establish();

    Pair datagrams(route);
    datagrams.path = path;
    datagrams.ask();
}

class Wide : public MediumTest {
protected:
    Pair pair{route};
};
ON_BOTH_MEDIA(Wide);

IB_UCM_TEST_P(Wide, AReqKeepsTheLowBitsOfANumberAndTheMostOfATime) {
    const uint32_t qpn = pair.req.qpn;
    pair.req.qpn |= 0xff000000;
    pair.req.retry_count = 20;
    pair.req.rnr_retry_count = 21;
    pair.req.max_cm_retries = 31;
    pair.req.local_cm_response_timeout = 32;
    pair.req.remote_cm_response_timeout = 200;
    // A path record of the SA has a selector in the top two bits of three of these.
    pair.path.mtu = 0x83;
    pair.path.rate = 0x83;
    pair.path.packet_life_time = 0x90;
    pair.path.sl = 0xf0;

    const auto got = pair.request().req;
    EXPECT_EQ(got.remote_qpn, qpn);
    EXPECT_EQ(got.retry_count, 4);
    EXPECT_EQ(got.rnr_retry_count, 5);
    EXPECT_EQ(got.local_cm_response_timeout, 31);
    EXPECT_EQ(got.remote_cm_response_timeout, 31);
    EXPECT_EQ(got.srq, 0);
    EXPECT_EQ(got.primary_path.mtu, 3U);
    EXPECT_EQ(got.primary_path.rate, 3);
    EXPECT_EQ(got.primary_path.sl, 0);
    EXPECT_LT(got.primary_path.packet_life_time, 30);
    pair.respond();
    pair.establish();
    EXPECT_EQ(pair.active.qp_attr(qp_rts).value().retry_cnt, 4);
}

IB_UCM_TEST_P(Wide, SoDoAnMraARepAndARej) {
    pair.request();
    ASSERT_EQ(pair.passive.send_mra(0x60), 0);
    EXPECT_EQ(expect(pair.client, mra_received).mra_timeout, 31U);

    const uint32_t qpn = pair.rep.qpn;
    pair.rep.qpn |= 0xff000000;
    pair.rep.rnr_retry_count = 20;
    pair.rep.failover_accepted = 5;
    const auto got = pair.respond().rep;
    EXPECT_EQ(got.remote_qpn, qpn);
    EXPECT_EQ(got.rnr_retry_count, 4);
    EXPECT_EQ(got.failover_accepted, 1);

    ASSERT_EQ(pair.active.send_rej(0x10000 + rej_consumer), 0);
    EXPECT_EQ(expect(pair.server, rej_received).rej_reason, rej_consumer);
}

IB_UCM_TEST_P(Wide, AndASidrRep) {
    pair.ask();
    abi::SidrRep answer{};
    answer.qpn = 0xff123456;
    answer.status = 0x100;
    ASSERT_EQ(pair.passive.send_sidr_rep(answer), 0);
    const auto got = expect(pair.client, sidr_rep_received).sidr_rep;
    EXPECT_EQ(got.status, 0U);
    EXPECT_EQ(got.qpn, 0x123456U);
}

} // namespace
} // namespace hawser::ib_ucm
