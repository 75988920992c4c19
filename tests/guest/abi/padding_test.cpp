// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The unused bytes of replies, at each step of a connection. Those of events are checked whenever
// a test of any suite reads one with expect() or next_event().
#include "support/padding.h"

#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Padding = GuestTest;

// The buffer starts out dirty, so a byte that the kernel leaves out shows too.
template <typename T, typename Body>
Reply<T> dirty_call(const Id& id, uint32_t command, Body body) {
    Reply<T> reply;
    std::memset(&reply.body, 0xa5, sizeof(T));
    body.response = user_pointer(&reply.body);
    reply.error = id.channel().send({command, body, sizeof(T)});
    return reply;
}

// Leaves sin_zero, and whatever follows the address in its field.
template <typename Field> void blank_sockaddr(Field& field) {
    const Address address = Address::from_bytes(&field, sizeof(field));
    std::memset(&field, 0,
                address.family() == AF_INET ? offsetof(sockaddr_in, sin_zero) : address.size());
}

void check_queries(const Id& id) {
    for (const uint32_t option : {RDMA_USER_CM_QUERY_ADDR, RDMA_USER_CM_QUERY_GID}) {
        auto ends = dirty_call<rdma_ucm_query_addr_resp>(id, RDMA_USER_CM_CMD_QUERY,
                                                         rdma_ucm_query{0, id.handle(), option})
                        .value();
        blank(ends.node_guid, ends.port_num, ends.pkey, ends.src_size, ends.dst_size,
              ends.ibdev_index);
        blank_sockaddr(ends.src_addr);
        blank_sockaddr(ends.dst_addr);
        EXPECT_NO_THROW(require_zeros(&ends, sizeof(ends), "QUERY")) << "option " << option;
    }

    auto route = dirty_call<rdma_ucm_query_route_resp>(id, RDMA_USER_CM_CMD_QUERY_ROUTE,
                                                       rdma_ucm_query{0, id.handle(), 0})
                     .value();
    auto& path = route.ib_route[0];
    if (route.num_paths != 0) {
        blank(path);
    }
    blank(path.sgid, path.dgid, path.pkey, route.node_guid, route.num_paths, route.port_num,
          route.ibdev_index);
    blank_sockaddr(route.src_addr);
    blank_sockaddr(route.dst_addr);
    EXPECT_NO_THROW(require_zeros(&route, sizeof(route), "QUERY_ROUTE"));
}

// Returns for how many QP states the id has attributes.
int check_replies(const Id& id) {
    check_queries(id);
    int known = 0;
    for (const uint32_t state : {qp_init, qp_rtr, qp_rts}) {
        const auto reply = dirty_call<ib_uverbs_qp_attr>(
            id, RDMA_USER_CM_CMD_INIT_QP_ATTR, rdma_ucm_init_qp_attr{0, id.handle(), state});
        if (reply.error == 0) {
            EXPECT_NO_THROW(require_zero_padding(reply.body)) << "QP state " << state;
            ++known;
        }
    }
    return known;
}

TEST_F(Padding, RepliesAboutBothEndsOfAConnection) {
    for (const Transport transport : {Transport{}, Transport{RDMA_PS_IB, qp_uc}}) {
        Pair pair(transport);
        check_queries(pair.listener);
        check_queries(resolved(pair.client, pair.address, transport));
        check_queries(pair.active);
        pair.request();
        EXPECT_EQ(check_replies(pair.active), 1);
        EXPECT_EQ(check_replies(pair.passive), 3);
        pair.respond();
        pair.establish();
        EXPECT_EQ(check_replies(pair.active), 3);
        EXPECT_EQ(check_replies(pair.passive), 3);
    }
}

TEST_F(Padding, RepliesAboutBothEndsOfALookup) {
    Pair pair(datagrams);
    pair.request();
    check(pair.passive.accept(conn_param(fresh_qpn())));
    expect(pair.client, EventType::established);
    for (const Id* id : {&pair.active, &pair.passive}) {
        check_queries(*id);
        EXPECT_NO_THROW(require_zero_padding(id->qp_attr(qp_init).value()));
    }
}

TEST_F(Padding, TheCheckOfEventsFindsAStrayByte) {
    Pair pair;
    const Event request = pair.request();
    for (const size_t offset :
         {offsetof(rdma_ucm_event_resp, param.conn.qkey),
          offsetof(rdma_ucm_event_resp, param.conn.private_data) + request.data().size(),
          offsetof(rdma_ucm_event_resp, param.ud.reserved),
          offsetof(rdma_ucm_event_resp, reserved)}) {
        Event spoilt = request;
        reinterpret_cast<uint8_t*>(&spoilt)[offset] = 1;
        EXPECT_THROW(require_zero_padding(spoilt), std::runtime_error) << offset;
    }
}

} // namespace
} // namespace hawser::ucm
