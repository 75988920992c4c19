// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// UD ids, whose "connection" is a lookup of the server's QP number.
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Datagram = GuestTest;

constexpr int unsupported = 1;
constexpr int rejected = 2;

TEST_F(Datagram, ALookupReturnsTheServersQpAndAddress) {
    Pair pair(datagrams);
    EXPECT_EQ(pair.request(conn_param(0, "where")).ud_data(), padded("where", 180));
    EXPECT_EQ(pair.passive.destination().text(), pair.active.source().text());

    // A caller's Q_Key counts only for AF_IB.
    auto answer = conn_param(0x123456, std::string(136, 'a'));
    answer.qkey = 0x5555;
    check(pair.passive.accept(answer));
    const Event event = expect(pair.client, EventType::established);
    EXPECT_EQ(event.ud_data(), std::string(136, 'a'));
    EXPECT_EQ(event.param.ud.qp_num, 0x123456U);
    EXPECT_EQ(event.param.ud.qkey, udp_qkey);
    EXPECT_EQ(event.param.ud.ah_attr.port_num, 1);
    EXPECT_EQ(gid_text(event.param.ud.ah_attr.grh.dgid), "::ffff:" + first_ip);

    EXPECT_EQ(pair.passive.accept(answer), EINVAL);
    EXPECT_EQ(pair.passive.destroy().value(), 0U);
}

TEST_F(Datagram, ARejectedLookupIsUnreachable) {
    Pair pair(datagrams);
    pair.request();
    EXPECT_EQ(pair.passive.reject(std::string(137, 'x')), EINVAL);
    check(pair.passive.reject("no"));
    const Event event = expect(pair.client, EventType::unreachable);
    EXPECT_EQ(event.code(), rejected);
    EXPECT_EQ(event.ud_data(), padded("no", 136));
}

TEST_F(Datagram, DestroyingAnUnansweredRequestRejectsIt) {
    Pair pair(datagrams);
    pair.request();
    check(pair.passive.destroy().error);
    EXPECT_EQ(expect(pair.client, EventType::unreachable).code(), rejected);
}

TEST_F(Datagram, ALookupWithNoListenerIsUnsupported) {
    Pair pair({}, datagrams);
    check(pair.active.connect(conn_param(0)));
    EXPECT_EQ(expect(pair.client, EventType::unreachable).code(), unsupported);
}

TEST_F(Datagram, EachLookupOfAClosingListenerIsRefusedOnce) {
    for (int round = 0; round < 6; ++round) {
        Pair pair(datagrams);
        std::vector<Id> askers;
        while (askers.size() < 4) {
            askers.push_back(routed(pair.client, pair.address, datagrams));
        }
        const auto ask = [&] {
            for (const Id& id : askers) {
                check(id.connect(conn_param(0)));
            }
            // This one gives up while its answer may be on the way.
            check(askers.back().destroy().error);
            askers.pop_back();
        };
        race(ask, [&] {
            if (round % 2 == 1) {
                await_event(pair.server);
            }
            EXPECT_EQ(pair.listener.destroy().value(), 0U);
        });

        for (size_t answers = 0; answers < askers.size(); ++answers) {
            const int status = expect(pair.client, EventType::unreachable).code();
            EXPECT_TRUE(status == unsupported || status == rejected) << status;
        }
        for (Id& id : askers) {
            EXPECT_EQ(id.destroy().value(), 3U);
        }
        EXPECT_EQ(Id(pair.server, 1, RDMA_PS_UDP).bind(pair.address), 0);
    }
}

TEST_F(Datagram, PrivateDataHasItsOwnLimits) {
    Pair pair(datagrams);
    EXPECT_EQ(pair.active.connect(conn_param(0, std::string(181, 'x'))), EINVAL);
    EXPECT_EQ(pair.active.connect(conn_param(0, std::string(255, 'x'))), EINVAL);
    const std::string longest(180, 'y');
    EXPECT_EQ(pair.request(conn_param(0, longest)).ud_data(), longest);

    EXPECT_EQ(pair.passive.accept(conn_param(1, std::string(137, 'x'))), EINVAL);
    EXPECT_EQ(pair.passive.accept(conn_param(1)), deviates("clean-refusal") ? 0 : EINVAL);
    EXPECT_EQ(next_event(pair.client).code(), deviates("clean-refusal") ? 0 : rejected);
}

TEST_F(Datagram, QpAttributesHoldTheQkey) {
    constexpr uint32_t state_pkey_port_and_qkey = 0x71;
    const Channel channel;
    for (const Transport transport : {datagrams, Transport{RDMA_PS_IB, qp_ud}}) {
        const auto attributes = bound(channel, Address(first_ip), transport).qp_attr(qp_init);
        EXPECT_EQ(attributes.value().qp_attr_mask, state_pkey_port_and_qkey);
        EXPECT_EQ(attributes.value().qkey, udp_qkey);
        EXPECT_EQ(attributes.value().port_num, 1);
    }
}

} // namespace
} // namespace hawser::ucm
