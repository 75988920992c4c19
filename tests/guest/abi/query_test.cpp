// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// QUERY and QUERY_ROUTE.
#include <infiniband/ib.h>

#include "lib/device.h"
#include "lib/fd.h"
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Query = GuestTest;

constexpr char filler = '\xa5';

// The whole buffer after a query with room for `out` bytes.
std::string raw_query(const Id& id, uint32_t command, uint32_t option, uint16_t out) {
    std::string reply(out, filler);
    const rdma_ucm_query body{user_pointer(reply.data()), id.handle(), option};
    check(id.channel().send({command, body, out}));
    return reply;
}

template <typename T> std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

uint64_t node_guid() {
    std::string digits = read_file("/sys/class/infiniband/rxe0/node_guid");
    std::erase(digits, ':');
    return htobe64(std::stoull(digits, nullptr, 16));
}

TEST_F(Query, AnIdleIdIsAllZeros) {
    const Channel channel;
    const Id id(channel);
    EXPECT_EQ(raw_query(id, RDMA_USER_CM_CMD_QUERY_ROUTE, 0, 208), padded("", 208));
    EXPECT_EQ(raw_query(id, RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_ADDR, 280), padded("", 280));
    EXPECT_EQ(raw_query(id, RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_PATH, 8), padded("", 8));
}

TEST_F(Query, AddressesComeWithTheDeviceAndZeroPadding) {
    const Channel channel;
    const Address source(second_ip, fresh_port());
    const Address destination(silent_ip, 7);
    const Id id = bound(channel, source);
    check(id.resolve_addr(destination));
    expect(channel, EventType::addr_resolved);

    const std::string reply = raw_query(id, RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_ADDR, 280);
    rdma_ucm_query_addr_resp expected{};
    expected.node_guid = node_guid();
    expected.port_num = 1;
    // On Ethernet this is read from beyond the six bytes of the broadcast address.
    expected.pkey = 0;
    expected.src_size = source.size();
    expected.dst_size = destination.size();
    source.copy_to(&expected.src_addr, sizeof(expected.src_addr));
    destination.copy_to(&expected.dst_addr, sizeof(expected.dst_addr));
    expected.ibdev_index = device_index("rxe0").value();
    EXPECT_EQ(reply, bytes_of(expected));
}

TEST_F(Query, GidsAndServiceIdsAreMadeFromTheIpAddresses) {
    const Channel channel;
    const Id id = routed(channel, Address(silent_ip, 7));
    const auto reply = id.query(RDMA_USER_CM_QUERY_GID).value();
    EXPECT_EQ(reply.node_guid, node_guid());
    EXPECT_EQ(Address::from_bytes(&reply.src_addr, reply.src_size).text(),
              Address::ib("::ffff:" + first_ip, RDMA_PS_TCP, id.source().port()).text());
    EXPECT_EQ(Address::from_bytes(&reply.dst_addr, reply.dst_size).text(),
              "ib[::ffff:192.0.2.99]:7");
    sockaddr_ib destination{};
    std::memcpy(&destination, &reply.dst_addr, sizeof(destination));
    EXPECT_EQ(be64toh(destination.sib_sid), 0x01060007U);

    const rdma_ucm_query small{unmapped_pointer, id.handle(), RDMA_USER_CM_QUERY_GID};
    EXPECT_EQ(channel.send({RDMA_USER_CM_CMD_QUERY, small, 271}), ENOSPC);
    EXPECT_EQ(raw_query(id, RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_GID, 272),
              bytes_of(reply).substr(0, 272));
}

TEST_F(Query, ARouteHasGidsOnceResolvedAndAPathOnceRouted) {
    const Channel channel;
    const Id id = resolved(channel, Address(silent_ip, 7));
    const auto before = id.query_route().value();
    check(id.resolve_route());
    expect(channel, EventType::route_resolved);
    const auto after = id.query_route().value();

    for (const auto& reply : {before, after}) {
        EXPECT_EQ(reply.node_guid, node_guid());
        EXPECT_EQ(reply.port_num, 1);
        EXPECT_EQ(gid_text(reply.ib_route[0].sgid), "::ffff:" + first_ip);
        EXPECT_EQ(gid_text(reply.ib_route[0].dgid), "::ffff:" + silent_ip);
        EXPECT_EQ(reply.ib_route[0].pkey, 0xffff);
        EXPECT_EQ(bytes_of(reply.ib_route[1]), padded("", sizeof(ib_user_path_rec)));
    }
    EXPECT_EQ(before.num_paths, 0U);
    EXPECT_EQ(after.num_paths, 1U);
    EXPECT_EQ(after.ib_route[0].hop_limit, 64);
    EXPECT_EQ(after.ib_route[0].reversible, 1U);
    EXPECT_EQ(after.ib_route[0].mtu, 3U);
}

TEST_F(Query, PathsAreCountedEvenIfNoneFits) {
    const Channel channel;
    const Id id = routed(channel, Address(silent_ip, 7));
    const auto paths = [&](uint16_t out) {
        return raw_query(id, RDMA_USER_CM_CMD_QUERY, RDMA_USER_CM_QUERY_PATH, out);
    };
    const std::string count = padded("\1", 8);
    const ib_path_rec_data path = id.query_paths().value().at(0);
    EXPECT_EQ(path.flags, uint32_t{IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL});
    EXPECT_EQ(gid_text(&path.path_rec[2]), "::ffff:" + silent_ip);
    EXPECT_EQ(gid_text(&path.path_rec[6]), "::ffff:" + first_ip);

    EXPECT_EQ(paths(8), count);
    EXPECT_EQ(paths(79), count + std::string(71, filler));
    EXPECT_EQ(paths(80), count + bytes_of(path));
    EXPECT_EQ(paths(UINT16_MAX), count + bytes_of(path) + std::string(UINT16_MAX - 80, filler));
    const rdma_ucm_query small{unmapped_pointer, id.handle(), RDMA_USER_CM_QUERY_PATH};
    EXPECT_EQ(channel.send({RDMA_USER_CM_CMD_QUERY, small, 7}), ENOSPC);
}

TEST_F(Query, TheTwoEndsMirrorEachOther) {
    Pair pair;
    pair.active = bound(pair.client, Address(second_ip));
    check(pair.active.resolve_addr(pair.address));
    expect(pair.client, EventType::addr_resolved);
    check(pair.active.resolve_route());
    expect(pair.client, EventType::route_resolved);
    pair.request();

    EXPECT_EQ(pair.passive.source().text(), pair.address.text());
    EXPECT_EQ(pair.passive.destination().text(), pair.active.source().text());
    const auto active = pair.active.query_route().value().ib_route[0];
    const auto passive = pair.passive.query_route().value().ib_route[0];
    EXPECT_EQ(gid_text(passive.sgid), gid_text(active.dgid));
    EXPECT_EQ(gid_text(passive.dgid), "::ffff:" + second_ip);
    EXPECT_EQ(passive.mtu, active.mtu);
    EXPECT_EQ(passive.flow_label, active.flow_label);
}

} // namespace
} // namespace hawser::ucm
