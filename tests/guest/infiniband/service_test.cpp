// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// RESOLVE_IB_SERVICE, and QUERY for its records. They need an ib_core that can ask the SA.
#include <endian.h>

#include "support/kernel.h"
#include "support/subnet.h"

namespace hawser::ucm {
namespace {

constexpr uint32_t by_id = 1;
constexpr uint32_t by_name = 2;
constexpr uint32_t query_services = 3;
constexpr EventType service_resolved{16};
constexpr EventType service_error{17};

struct ServiceRecord {
    uint64_t id;
    std::array<uint8_t, 16> gid;
    uint16_t pkey;
    std::array<uint8_t, 22> unused0;
    std::array<char, 64> name;
    std::array<uint8_t, 64> unused1;
};

struct ServiceTable {
    uint32_t count;
    uint32_t reserved;
    std::array<ServiceRecord, 6> records;
};

class ServiceBase : public Subnet {
protected:
    static int resolve(const Id& asker, uint32_t flags, uint64_t number, const std::string& name) {
        struct {
            uint32_t id, reserved;
            uint64_t service;
            std::array<char, 64> name;
            uint32_t flags, reserved2;
        } body{asker.handle(), 0, number, {}, flags, 0};
        name.copy(body.name.data(), body.name.size());
        return asker.channel().send({23, body});
    }

    // What the kernel does not write reads as 0xff.
    Reply<ServiceTable> table(uint16_t room = sizeof(ServiceTable)) const {
        Reply<ServiceTable> reply;
        std::memset(&reply.body, 0xff, sizeof(reply.body));
        const rdma_ucm_query body{user_pointer(&reply.body), id.handle(), query_services};
        reply.error = client.send({RDMA_USER_CM_CMD_QUERY, body, room});
        return reply;
    }

    static void offer(const softib::Port& where, uint32_t number) {
        check(softib::try_command("service " + where.device + " " + std::to_string(where.number) +
                                  " " + std::to_string(number)));
    }

    const uint32_t service_id = (RDMA_PS_TCP << 16) + port;
    Id id = bound(client, ib_address(left.port()));
};

using ServiceCommands = ServiceBase;

TEST_F(ServiceCommands, ExistIfIbCoreCanAsk) {
    EXPECT_EQ(table().error, has_service_records() ? ENODATA : ENOSYS);
    EXPECT_EQ(resolve(id, by_id, service_id, ""), has_service_records() ? 0 : EINVAL);
    if (has_service_records()) {
        expect(client, service_error);
    }
}

// On other kernels these are left out, not skipped.
class Service : public ServiceBase, public testing::WithParamInterface<bool> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Service);
INSTANTIATE_TEST_SUITE_P(, Service,
                         testing::ValuesIn(std::vector<bool>(has_service_records() ? 1 : 0)));

TEST_P(Service, LeadsToAConnection) {
    const Id listener = listening(server, service());
    offer(left.port(), service_id + 1);
    offer(right.port(), service_id);
    check(resolve(id, by_id, service_id, "ignored"));
    EXPECT_EQ(expect(client, service_resolved).code(), 0);
    EXPECT_EQ(id.destination().text(), service().text());
    EXPECT_EQ(resolve(id, by_id, service_id, ""), EINVAL);

    id = with_route(std::move(id));
    handshake(id, server);
    EXPECT_EQ(table().value().count, 1U);
}

TEST_P(Service, KeepsEveryRecordAndGivesThoseThatFit) {
    offer(left.port(), service_id);
    for (uint32_t i = 0; i < 5; i++) {
        offer(right.port(2), service_id + i);
    }
    check(resolve(id, by_name, 0, "right"));
    expect(client, service_resolved);
    EXPECT_EQ(id.destination().text(), ib_address(right.port(2), port).text());

    const ServiceTable all = table().value();
    ASSERT_EQ(all.count, 5U);
    for (uint32_t i = 0; i < all.count; i++) {
        const ServiceRecord& record = all.records.at(i);
        EXPECT_EQ(be64toh(record.id), service_id + i);
        EXPECT_EQ(record.gid, right.port(2).raw_gid());
        EXPECT_EQ(record.pkey, softib::default_pkey);
        EXPECT_STREQ(record.name.data(), "right");
    }
    EXPECT_EQ(all.records[5].id, UINT64_MAX);

    const ServiceTable some = table(8 + 2 * sizeof(ServiceRecord) - 1).value();
    EXPECT_EQ(some.count, 5U);
    EXPECT_EQ(some.records[0].id, all.records[0].id);
    EXPECT_EQ(some.records[1].id, UINT64_MAX);
    EXPECT_EQ(table(8).value().count, deviates("service-query") ? 5U : UINT32_MAX);
    EXPECT_EQ(table(7).error, ENOSPC);
}

TEST_P(Service, AFailureLeavesTheIdBound) {
    offer(right.port(), service_id);
    check(resolve(id, by_id | by_name, service_id, "left"));
    EXPECT_EQ(expect(client, service_error).code(), -ENODATA);
    EXPECT_EQ(table().error, ENODATA);
    EXPECT_EQ(id.resolve_route(), EINVAL);

    fabric.set_sa(softib::Sa::silent);
    check(resolve(id, by_id, service_id, ""));
    EXPECT_EQ(expect(client, service_error).code(), -ETIMEDOUT);

    fabric.set_sa(softib::Sa::answer);
    check(resolve(id, by_id | by_name, service_id, "right"));
    expect(client, service_resolved);
}

TEST_P(Service, NeedsABoundPortWithAnSa) {
    EXPECT_EQ(resolve(Id(client), by_id, service_id, ""), EINVAL);
    EXPECT_EQ(resolve(bound(client, Address("0.0.0.0")), by_id, service_id, ""), EINVAL);
    EXPECT_EQ(resolve(bound(client, Address(first_ip)), by_id, service_id, ""), EOPNOTSUPP);
    EXPECT_FALSE(client.readable());
}

TEST_P(Service, AnUnansweredQueryEndsWithItsIdOrItsDevice) {
    fabric.set_sa(softib::Sa::silent);
    const Id other = bound(client, ib_address(left.port()));
    check(resolve(id, by_id, service_id, ""));
    check(resolve(other, by_id, service_id, ""));
    EXPECT_EQ(id.destroy().value(), 0U);
    left.remove();
    // The query may have timed out first.
    Event event = next_event(client);
    if (event.type() == service_error) {
        event = next_event(client);
    }
    EXPECT_EQ(event.type(), EventType::device_removal);
    EXPECT_EQ(event.id, other.handle());
}

} // namespace
} // namespace hawser::ucm
