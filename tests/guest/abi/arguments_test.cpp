// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Fields that are wrong in a command whose sizes and handle are right.
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Arguments = GuestTest;

const std::initializer_list<uint16_t> unknown_families = {AF_UNSPEC, AF_UNIX, AF_PACKET, 0xffff};

int bind_sized(const Id& id, const Address& address, uint16_t size, uint16_t reserved = 0) {
    rdma_ucm_bind body{id.handle(), size, reserved, {}};
    address.copy_to(&body.addr, sizeof(body.addr));
    return id.channel().send({RDMA_USER_CM_CMD_BIND, body});
}

int bind_ip(const Id& id, const Address& address) {
    rdma_ucm_bind_ip body{0, {}, id.handle()};
    address.copy_to(&body.addr, sizeof(body.addr));
    return id.channel().send({RDMA_USER_CM_CMD_BIND_IP, body});
}

int resolve_ip(const Id& id, const Address& destination, const Address& source = {}) {
    rdma_ucm_resolve_ip body{{}, {}, id.handle(), 2000};
    source.copy_to(&body.src_addr, sizeof(body.src_addr));
    destination.copy_to(&body.dst_addr, sizeof(body.dst_addr));
    return id.channel().send({RDMA_USER_CM_CMD_RESOLVE_IP, body});
}

TEST_F(Arguments, CreateRefusesUnknownPortSpaces) {
    const Channel channel;
    uint32_t handle = unknown_handle;
    for (const uint16_t port_space : {0, 1, 0x105, 0x107, 0xffff}) {
        const rdma_ucm_create_id body{1, user_pointer(&handle), port_space, qp_rc, {}};
        EXPECT_EQ(channel.send({RDMA_USER_CM_CMD_CREATE_ID, body, 4}), EINVAL) << port_space;
    }
    EXPECT_EQ(handle, unknown_handle);
}

TEST_F(Arguments, BindRefusesUnknownFamiliesAndWrongSizes) {
    const Channel channel;
    const Id id(channel);
    const Address good(first_ip);
    for (const uint16_t family : unknown_families) {
        EXPECT_EQ(bind_sized(id, good.with_family(family), 0), EINVAL) << family;
        EXPECT_EQ(bind_sized(id, good.with_family(family), good.size()), EINVAL) << family;
        EXPECT_EQ(bind_ip(id, good.with_family(family)), EINVAL) << family;
    }
    for (const uint16_t size : {0, 15, 17, 28, 128, 0xffff}) {
        EXPECT_EQ(bind_sized(id, good, size), EINVAL) << size;
    }
    EXPECT_EQ(bind_sized(id, good, good.size(), 1), EINVAL);
    // An AF_IB address does not fit the older command.
    EXPECT_EQ(bind_ip(id, Address::ib("::", RDMA_PS_TCP, 0)), EINVAL);

    EXPECT_EQ(id.source().family(), AF_UNSPEC);
    EXPECT_EQ(bind_ip(id, good), 0);
    EXPECT_EQ(id.source().host(), first_ip);
}

TEST_F(Arguments, ResolveRefusesUnknownFamiliesAndWrongSizes) {
    const Channel channel;
    const Id id(channel);
    const Address good(first_ip, 7);
    const Address source(second_ip);
    for (const uint16_t family : unknown_families) {
        EXPECT_EQ(id.resolve_addr(good.with_family(family)), EINVAL) << family;
        EXPECT_EQ(resolve_ip(id, good.with_family(family)), EINVAL) << family;
    }
    EXPECT_EQ(resolve_ip(id, good, source.with_family(AF_UNIX)), EINVAL);
    EXPECT_EQ(resolve_ip(id, Address::ib("::", RDMA_PS_TCP, 7)), EINVAL);
    // With a size of 0, an unknown source family gets as far as the bind.
    EXPECT_EQ(id.resolve_addr(good, source.with_family(AF_UNIX)), EAFNOSUPPORT);

    rdma_ucm_resolve_addr valid{id.handle(), 2000, source.size(), good.size(), 0, {}, {}};
    source.copy_to(&valid.src_addr, sizeof(valid.src_addr));
    good.copy_to(&valid.dst_addr, sizeof(valid.dst_addr));
    std::vector spoilt(4, valid);
    spoilt[0].src_size = 28;
    spoilt[1].dst_size = 28;
    spoilt[2].dst_size = 0;
    spoilt[3].reserved = 1;
    for (const auto& body : spoilt) {
        EXPECT_EQ(channel.send({RDMA_USER_CM_CMD_RESOLVE_ADDR, body}), EINVAL);
    }

    EXPECT_EQ(id.source().family(), AF_UNSPEC);
    EXPECT_FALSE(channel.readable());
    ASSERT_EQ(resolve_ip(id, good, source), 0);
    expect(channel, EventType::addr_resolved);
    EXPECT_EQ(id.source().host(), second_ip);
    EXPECT_EQ(id.destination().text(), good.text());
}

TEST_F(Arguments, ResolveRouteNeedsATimeout) {
    const Channel channel;
    const Id id = resolved(channel, Address(first_ip, 7));
    EXPECT_EQ(id.resolve_route(0), EINVAL);
    EXPECT_EQ(id.resolve_route(1), 0);
    expect(channel, EventType::route_resolved);
}

TEST_F(Arguments, ConnectRefusesInvalidParametersAndOversizedData) {
    Pair pair;
    EXPECT_EQ(pair.active.connect({}), EINVAL);
    // From 220 on, adding the IP header overflows a byte.
    for (const size_t size : {57, 92, 219, 220, 255}) {
        EXPECT_EQ(pair.active.connect(conn_param(1, std::string(size, 'x'))), EINVAL) << size;
    }
    const std::string longest(56, 'y');
    EXPECT_EQ(pair.request(conn_param(fresh_qpn(), longest)).data(), longest);
}

TEST_F(Arguments, AcceptRefusesOversizedData) {
    Pair pair;
    pair.request();
    EXPECT_EQ(pair.passive.accept(conn_param(fresh_qpn(), std::string(197, 'x'))), EINVAL);
    if (deviates("clean-refusal")) {
        pair.respond();
    } else {
        EXPECT_EQ(expect(pair.client, EventType::rejected).code(), 28);
    }
}

TEST_F(Arguments, RejectRefusesOtherReasonsAndOversizedData) {
    Pair pair;
    pair.request();
    for (const uint8_t reason : {1, 8, 27, 29, 34, 255}) {
        EXPECT_EQ(pair.passive.reject({}, reason), EINVAL) << int{reason};
    }
    EXPECT_EQ(pair.passive.reject(std::string(149, 'x')), EINVAL);
    EXPECT_EQ(pair.passive.reject(std::string(255, 'x')), EINVAL);

    const std::string longest(148, 'y');
    ASSERT_EQ(pair.passive.reject(longest, 35), 0);
    const Event event = expect(pair.client, EventType::rejected);
    EXPECT_EQ(event.code(), 35);
    EXPECT_EQ(event.data(), longest);
}

TEST_F(Arguments, QpNumbersAreCutTo24Bits) {
    Pair pair;
    const uint32_t active = fresh_qpn();
    const uint32_t passive = fresh_qpn();
    EXPECT_EQ(pair.request(conn_param(0xab000000 | active)).param.conn.qp_num, active);
    EXPECT_EQ(pair.respond(conn_param(0xcd000000 | passive)).param.conn.qp_num, passive);
    pair.establish();
    // A DREQ is honoured only if its QP number is the one that the id keeps.
    ASSERT_EQ(pair.active.disconnect(), 0);
    expect(pair.server, EventType::disconnected);
}

TEST_F(Arguments, QpAttributesExistForThreeStates) {
    Pair pair;
    pair.request();
    for (const uint32_t state : {0U, 4U, 5U, 6U, 7U, UINT32_MAX}) {
        EXPECT_EQ(pair.passive.qp_attr(state).error, EINVAL) << state;
    }
    for (const uint32_t state : {qp_init, qp_rtr, qp_rts}) {
        EXPECT_EQ(pair.passive.qp_attr(state).value().qp_state, state);
    }
}

TEST_F(Arguments, QueryRefusesUnknownOptions) {
    const Channel channel;
    const Id id(channel);
    EXPECT_EQ(id.query(4).error, ENOSYS);
    EXPECT_EQ(id.query(UINT32_MAX).error, ENOSYS);
}

} // namespace
} // namespace hawser::ucm
