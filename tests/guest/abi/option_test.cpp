// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// SET_OPTION.
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Options = GuestTest;

int set_paths(const Id& id, const std::vector<ib_path_rec_data>& paths) {
    return id.set_option(RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, paths.data(),
                         static_cast<uint32_t>(paths.size() * sizeof(ib_path_rec_data)));
}

TEST_F(Options, EachHasOneLength) {
    const Channel channel;
    const Id id(channel);
    const uint64_t value = 1;
    const std::initializer_list<std::pair<uint32_t, uint32_t>> lengths = {
        {RDMA_OPTION_ID_TOS, 1},
        {RDMA_OPTION_ID_REUSEADDR, 4},
        {RDMA_OPTION_ID_AFONLY, 4},
        {RDMA_OPTION_ID_ACK_TIMEOUT, 1},
    };
    for (const auto& [option, right] : lengths) {
        for (const uint32_t length : {0, 1, 2, 4, 8}) {
            EXPECT_EQ(id.set_option(RDMA_OPTION_ID, option, &value, length),
                      length == right ? 0 : EINVAL)
                << "option " << option << ", length " << length;
        }
        EXPECT_EQ(id.set_option(RDMA_OPTION_ID, option, nullptr, right), EFAULT);
        EXPECT_EQ(id.set_option(RDMA_OPTION_ID, option, &value, UINT32_MAX), EINVAL);
    }
}

TEST_F(Options, UnknownOnesAreNotImplemented) {
    const Channel channel;
    const Id id(channel);
    const int value = 1;
    EXPECT_EQ(id.set_option(RDMA_OPTION_ID, 4, &value, sizeof(value)), ENOSYS);
    EXPECT_EQ(id.set_option(RDMA_OPTION_IB, 0, &value, sizeof(value)), ENOSYS);
    EXPECT_EQ(id.set_option(2, 0, &value, sizeof(value)), ENOSYS);
    EXPECT_EQ(id.set_option(UINT32_MAX, UINT32_MAX, &value, sizeof(value)), ENOSYS);
}

TEST_F(Options, BindOptionsAreRefusedOnceTooLate) {
    const Channel channel;
    const Id id = bound(channel, Address(first_ip));
    EXPECT_EQ(id.set_option(RDMA_OPTION_ID_REUSEADDR, 0), EINVAL);
    EXPECT_EQ(id.set_option(RDMA_OPTION_ID_REUSEADDR, 1), 0);
    EXPECT_EQ(id.set_option(RDMA_OPTION_ID_AFONLY, 1), 0);
    check(id.listen());
    EXPECT_EQ(id.set_option(RDMA_OPTION_ID_REUSEADDR, 1), EINVAL);
    EXPECT_EQ(id.set_option(RDMA_OPTION_ID_AFONLY, 1), EINVAL);
}

TEST_F(Options, TheTypeOfServiceReachesBothEnds) {
    Pair pair;
    pair.active = resolved(pair.client, pair.address);
    check(pair.active.set_option(RDMA_OPTION_ID_TOS, uint8_t{0x68}));
    check(pair.active.resolve_route());
    expect(pair.client, EventType::route_resolved);
    pair.connect();
    for (const Id* id : {&pair.active, &pair.passive}) {
        EXPECT_EQ(id->query_route().value().ib_route[0].traffic_class, 0x68);
        EXPECT_EQ(id->qp_attr(qp_rtr).value().ah_attr.grh.traffic_class, 0x68);
    }
}

TEST_F(Options, TheAckTimeoutSetsThePacketLifetimeAndTheQpsTimeout) {
    Pair pair;
    pair.active = resolved(pair.client, pair.address);
    check(pair.active.set_option(RDMA_OPTION_ID_ACK_TIMEOUT, uint8_t{9}));
    check(pair.active.resolve_route());
    expect(pair.client, EventType::route_resolved);
    EXPECT_EQ(pair.active.query_route().value().ib_route[0].packet_life_time, 8);
    pair.connect();
    EXPECT_EQ(pair.active.qp_attr(qp_rts).value().timeout, 9);

    check(pair.passive.set_option(RDMA_OPTION_ID_ACK_TIMEOUT, uint8_t{21}));
    EXPECT_EQ(pair.passive.qp_attr(qp_rts).value().timeout, 21);
}

TEST_F(Options, OnlyIdsThatAreAcknowledgedHaveAnAckTimeout) {
    const Channel channel;
    for (const uint8_t type : {qp_rc, qp_uc, qp_ud, qp_xrc_send, qp_xrc_receive}) {
        const Id id(channel, 1, RDMA_PS_IB, type);
        EXPECT_EQ(id.set_option(RDMA_OPTION_ID_ACK_TIMEOUT, uint8_t{14}),
                  type == qp_rc || type == qp_xrc_send ? 0 : EINVAL)
            << int{type};
    }
}

TEST_F(Options, APathStandsInForRouteResolution) {
    Pair pair;
    const ib_path_rec_data path = pair.active.query_paths().value().at(0);
    ib_path_rec_data alternate{};
    alternate.flags = IB_PATH_ALTERNATE | IB_PATH_BIDIRECTIONAL;
    EXPECT_EQ(set_paths(pair.active, {path}), EINVAL);
    EXPECT_EQ(set_paths(Id(pair.client), {path}), EINVAL);

    pair.active = resolved(pair.client, pair.address);
    EXPECT_EQ(set_paths(pair.active, {}), EINVAL);
    EXPECT_EQ(set_paths(pair.active, {alternate}), EINVAL);
    EXPECT_EQ(pair.active.set_option(RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path, sizeof(path) - 1),
              EINVAL);
    EXPECT_FALSE(pair.client.readable());

    ASSERT_EQ(set_paths(pair.active, {alternate, path}), 0);
    EXPECT_EQ(pair.client.get_event().value().type(), EventType::route_resolved);
    const auto paths = pair.active.query_paths().value();
    ASSERT_EQ(paths.size(), 1U);
    EXPECT_EQ(std::memcmp(paths.data(), &path, sizeof(path)), 0);
    pair.connect();
}

} // namespace
} // namespace hawser::ucm
