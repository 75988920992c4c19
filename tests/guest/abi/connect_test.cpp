// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Connected ids: what each side's parameters become on the other, and the calls of each state.
#include <rdma/ib_user_ioctl_verbs.h>

#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Connect = GuestTest;

// Bits of the kernel's enum ib_qp_attr_mask.
enum : uint32_t {
    has_state = 1 << 0,
    has_access = 1 << 3,
    has_pkey = 1 << 4,
    has_port = 1 << 5,
    has_address = 1 << 7,
    has_mtu = 1 << 8,
    has_timeout = 1 << 9,
    has_retries = 1 << 10,
    has_rnr_retries = 1 << 11,
    has_receive_psn = 1 << 12,
    has_initiator_depth = 1 << 13,
    has_rnr_timer = 1 << 15,
    has_send_psn = 1 << 16,
    has_responder_resources = 1 << 17,
    has_destination = 1 << 20,
};
constexpr uint32_t init_mask = has_state | has_access | has_pkey | has_port;
constexpr uint32_t rtr_mask = has_state | has_address | has_mtu | has_receive_psn | has_destination;
constexpr uint32_t responder_mask = has_responder_resources | has_rnr_timer;
constexpr uint32_t rts_mask = has_state | has_send_psn;
constexpr uint32_t requester_mask = has_retries | has_rnr_retries | has_initiator_depth;

rdma_ucm_conn_param offer(uint8_t responder_resources, uint8_t initiator_depth, uint8_t retries,
                          uint8_t rnr_retries, std::string_view data = {}) {
    rdma_ucm_conn_param param = conn_param(fresh_qpn(), data);
    param.responder_resources = responder_resources;
    param.initiator_depth = initiator_depth;
    param.retry_count = retries;
    param.rnr_retry_count = rnr_retries;
    param.flow_control = 1;
    param.srq = 1;
    return param;
}

uint32_t mask(const Id& id, QpState state) {
    return id.qp_attr(state).value().qp_attr_mask;
}

TEST_F(Connect, EachSideSeesTheOthersParameters) {
    Pair pair;
    const auto asked = offer(3, 5, 6, 4, "hello");
    const Event request = pair.request(asked);
    EXPECT_EQ(request.data(), padded("hello", 56));
    EXPECT_EQ(request.param.conn.qp_num, asked.qp_num);
    EXPECT_EQ(request.param.conn.responder_resources, 5);
    EXPECT_EQ(request.param.conn.initiator_depth, 3);
    EXPECT_EQ(request.param.conn.retry_count, 6);
    EXPECT_EQ(request.param.conn.rnr_retry_count, 4);
    EXPECT_EQ(request.param.conn.flow_control, 1);
    EXPECT_EQ(request.param.conn.srq, 1);

    const auto granted = offer(2, 1, 0, 3, std::string(196, 'r'));
    const Event response = pair.respond(granted);
    EXPECT_EQ(response.data(), std::string(196, 'r'));
    EXPECT_EQ(response.param.conn.qp_num, granted.qp_num);
    EXPECT_EQ(response.param.conn.responder_resources, 1);
    EXPECT_EQ(response.param.conn.initiator_depth, 2);
    EXPECT_EQ(response.param.conn.rnr_retry_count, 3);
    EXPECT_EQ(response.param.conn.srq, 1);
    EXPECT_EQ(pair.establish().data(), "");
}

TEST_F(Connect, RetryCountsAreCappedAtSeven) {
    Pair pair;
    const Event request = pair.request(offer(0, 0, 8, 200));
    EXPECT_EQ(request.param.conn.retry_count, 7);
    EXPECT_EQ(request.param.conn.rnr_retry_count, 7);
    EXPECT_EQ(pair.respond(offer(0, 0, 0, 8)).param.conn.rnr_retry_count, 7);
}

TEST_F(Connect, QpAttributesOfTheTwoEndsFitTogether) {
    Pair pair;
    EXPECT_EQ(mask(pair.active, qp_init), init_mask);
    EXPECT_EQ(pair.active.qp_attr(qp_init).value().qp_access_flags, 0U);
    const auto asked = offer(3, 5, 6, 4);
    const auto granted = offer(2, 0, 0, 3);
    pair.request(asked);
    EXPECT_EQ(pair.active.qp_attr(qp_rtr).error, EINVAL);
    pair.respond(granted);

    const auto active_rtr = pair.active.qp_attr(qp_rtr).value();
    const auto active_rts = pair.active.qp_attr(qp_rts).value();
    const auto passive_rtr = pair.passive.qp_attr(qp_rtr).value();
    const auto passive_rts = pair.passive.qp_attr(qp_rts).value();
    EXPECT_EQ(active_rtr.qp_attr_mask, rtr_mask | responder_mask);
    EXPECT_EQ(active_rts.qp_attr_mask, rts_mask | requester_mask | has_timeout);
    EXPECT_EQ(active_rtr.dest_qp_num, granted.qp_num);
    EXPECT_EQ(passive_rtr.dest_qp_num, asked.qp_num);
    EXPECT_EQ(active_rts.sq_psn, passive_rtr.rq_psn & 0xffffff);
    EXPECT_EQ(passive_rts.sq_psn, active_rtr.rq_psn & 0xffffff);
    EXPECT_EQ(active_rts.max_rd_atomic, 2);
    EXPECT_EQ(passive_rtr.max_dest_rd_atomic, 2);
    EXPECT_EQ(active_rts.retry_cnt, 6);
    EXPECT_EQ(passive_rts.retry_cnt, 6);
    EXPECT_EQ(active_rts.rnr_retry, 3);
    EXPECT_EQ(passive_rts.rnr_retry, 4);
    EXPECT_EQ(gid_text(active_rtr.ah_attr.grh.dgid), "::ffff:" + first_ip);

    // Only a side with responder resources allows reads and atomics.
    constexpr uint32_t reads_and_atomics =
        IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_ATOMIC;
    EXPECT_EQ(pair.active.qp_attr(qp_init).value().qp_access_flags, IB_UVERBS_ACCESS_REMOTE_WRITE);
    EXPECT_EQ(pair.passive.qp_attr(qp_init).value().qp_access_flags & reads_and_atomics,
              reads_and_atomics);
}

TEST_F(Connect, UnreliableConnectionsHaveNoRetriesOrReads) {
    Pair pair({RDMA_PS_IB, qp_uc});
    pair.connect();
    for (const Id* id : {&pair.active, &pair.passive}) {
        EXPECT_EQ(mask(*id, qp_rtr), rtr_mask);
        EXPECT_EQ(mask(*id, qp_rts), rts_mask);
    }
}

TEST_F(Connect, XrcHasARequesterAndAResponder) {
    Pair pair({RDMA_PS_IB, qp_xrc_receive}, {RDMA_PS_IB, qp_xrc_send});
    const Event request = pair.request(offer(3, 5, 6, 4));
    EXPECT_EQ(request.param.conn.responder_resources, 5);
    EXPECT_EQ(request.param.conn.initiator_depth, 0);
    EXPECT_EQ(request.param.conn.retry_count, 0);
    EXPECT_EQ(request.param.conn.srq, 0);

    const auto granted = conn_param(fresh_qpn());
    const Event response = pair.respond(granted);
    EXPECT_EQ(response.param.conn.qp_num, granted.qp_num);
    EXPECT_EQ(response.param.conn.srq, 1);
    EXPECT_EQ(mask(pair.active, qp_rtr), rtr_mask);
    EXPECT_EQ(mask(pair.active, qp_rts), rts_mask | requester_mask | has_timeout);
    EXPECT_EQ(mask(pair.passive, qp_rtr), rtr_mask | responder_mask);
    EXPECT_EQ(mask(pair.passive, qp_rts), rts_mask | has_timeout);
}

TEST_F(Connect, AListenerServesItsOwnQpTypeOrWithNoneAll) {
    Pair mismatched({RDMA_PS_IB, qp_rc}, {RDMA_PS_IB, qp_uc});
    check(mismatched.active.connect(conn_param(fresh_qpn())));
    EXPECT_EQ(expect(mismatched.client, EventType::rejected).code(), 28);
    EXPECT_FALSE(mismatched.server.readable());

    Pair open({RDMA_PS_IB, 0}, {RDMA_PS_IB, qp_uc});
    open.request();
    EXPECT_EQ(mask(open.passive, qp_rts), rts_mask);
}

TEST_F(Connect, OnlyThreeQpTypesConnect) {
    const Channel channel;
    for (const uint8_t type : {0, 1, 8, 10, 255}) {
        const Id id = routed(channel, Address(silent_ip, 7), {RDMA_PS_IB, type});
        EXPECT_EQ(id.connect(conn_param(fresh_qpn())), EINVAL) << int{type};
    }
}

TEST_F(Connect, EceTravelsBothWays) {
    Pair pair;
    const Event request = pair.request(conn_param(fresh_qpn()), {0xff123456, 0x89abcdef});
    EXPECT_EQ(request.ece.vendor_id, 0x123456U);
    EXPECT_EQ(request.ece.attr_mod, 0x89abcdef);
    const Event response = pair.respond(conn_param(fresh_qpn()), {0x654321, 7});
    EXPECT_EQ(response.ece.vendor_id, 0x654321U);
    EXPECT_EQ(response.ece.attr_mod, 7U);
}

TEST_F(Connect, EceBeyondAShortFormIsIgnored) {
    Pair pair;
    Request connect(RDMA_USER_CM_CMD_CONNECT,
                    rdma_ucm_connect{conn_param(fresh_qpn()), pair.active.handle(), 0, {1, 2}});
    connect.header.in--;
    check(pair.client.send(connect));
    const Event request = expect(pair.server, EventType::connect_request);
    EXPECT_EQ(request.ece.vendor_id | request.ece.attr_mod, 0U);

    Request accept(RDMA_USER_CM_CMD_ACCEPT,
                   rdma_ucm_accept{1, conn_param(fresh_qpn()), request.id, 0, {3, 4}});
    accept.header.in--;
    check(pair.server.send(accept));
    const Event response = expect(pair.client, EventType::connect_response);
    EXPECT_EQ(response.ece.vendor_id | response.ece.attr_mod, 0U);
}

TEST_F(Connect, WithNoListenerIsRejected) {
    const Channel channel;
    const Id id = routed(channel, Address(first_ip, fresh_port()));
    check(id.connect(conn_param(fresh_qpn())));
    const Event event = expect(channel, EventType::rejected);
    EXPECT_EQ(event.code(), 8);
    EXPECT_EQ(event.data(), padded("", 148));
    EXPECT_EQ(id.connect(conn_param(fresh_qpn())), EINVAL);
}

TEST_F(Connect, NotifyStandsInForTheRtu) {
    Pair pair;
    EXPECT_EQ(pair.active.notify(communication_established), EINVAL);
    pair.request();
    EXPECT_EQ(pair.passive.notify(communication_established), EINVAL);
    pair.respond();
    for (const uint32_t other : {0U, path_migrated, UINT32_MAX}) {
        EXPECT_EQ(pair.passive.notify(other), EINVAL) << other;
    }

    EXPECT_EQ(pair.passive.notify(communication_established), 0);
    expect(pair.server, EventType::established);
    EXPECT_EQ(pair.passive.notify(communication_established), EISCONN);
    check(pair.active.establish());
    check(pair.active.disconnect());
    expect(pair.server, EventType::disconnected);
}

TEST_F(Connect, DisconnectDoesNothingDuringTheHandshake) {
    Pair pair;
    EXPECT_EQ(pair.active.disconnect(), EINVAL);
    pair.request();
    EXPECT_EQ(pair.active.disconnect(), 0);
    EXPECT_EQ(pair.passive.disconnect(), 0);
    pair.respond();
    EXPECT_EQ(pair.active.disconnect(), 0);
    EXPECT_EQ(pair.passive.disconnect(), 0);
    pair.establish();
}

TEST_F(Connect, HandshakeCallsAreRefusedOnceEstablished) {
    Pair pair;
    pair.connect();
    for (const Id* id : {&pair.active, &pair.passive}) {
        EXPECT_EQ(id->connect(conn_param(fresh_qpn())), EINVAL);
        EXPECT_EQ(id->accept(conn_param(fresh_qpn()), 5), EINVAL);
        EXPECT_EQ(id->establish(), EINVAL);
        EXPECT_EQ(id->reject(), EINVAL);
        EXPECT_EQ(id->listen(), EINVAL);
    }
    check(pair.active.disconnect());
    EXPECT_EQ(expect(pair.server, EventType::disconnected).uid, Pair::passive_uid);
    check(pair.passive.disconnect());
    EXPECT_EQ(expect(pair.client, EventType::disconnected).code(), 0);
    EXPECT_EQ(pair.active.disconnect(), 0);
}

} // namespace
} // namespace hawser::ucm
