// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Who may have which address and port.
#include <net/if.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "lib/fd.h"
#include "support/guest_test.h"
#include "support/machine.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using Bind = GuestTest;

enum Option { plain, reuse, only_family, any_family };

struct Binding {
    const char* ip;
    Option option = plain;
};

Id with_option(const Channel& channel, Option option) {
    Id id(channel);
    if (option == reuse) {
        check(id.set_option(RDMA_OPTION_ID_REUSEADDR, 1));
    } else if (option != plain) {
        check(id.set_option(RDMA_OPTION_ID_AFONLY, int{option == only_family}));
    }
    return id;
}

void in_new_namespace(const std::function<void()>& function) {
    on_own_thread([&] {
        ASSERT_EQ(unshare(CLONE_NEWNET), 0);
        function();
    });
}

TEST_F(Bind, TwoIdsOnOnePort) {
    struct Row {
        Binding first;
        Binding second;
        int error;
    };
    const std::vector<Row> rows = {
        {{"192.0.2.1"}, {"192.0.2.1"}, EADDRINUSE},
        {{"192.0.2.1"}, {"192.0.2.2"}, 0},
        {{"192.0.2.1"}, {"0.0.0.0"}, EADDRNOTAVAIL},
        {{"0.0.0.0"}, {"192.0.2.1"}, EADDRNOTAVAIL},
        {{"0.0.0.0"}, {"0.0.0.0"}, EADDRNOTAVAIL},
        {{"127.0.0.1"}, {"192.0.2.1"}, EADDRNOTAVAIL},
        {{"0.0.0.0"}, {"::"}, EADDRNOTAVAIL},
        {{"::"}, {"192.0.2.1"}, EADDRNOTAVAIL},
        {{"0.0.0.0"}, {"::", only_family}, 0},
        {{"::", only_family}, {"192.0.2.1"}, 0},
        {{"0.0.0.0", any_family}, {"::", only_family}, EADDRNOTAVAIL},
        {{"::", only_family}, {"::", only_family}, EADDRNOTAVAIL},
        {{"192.0.2.1", reuse}, {"192.0.2.1", reuse}, 0},
        {{"0.0.0.0", reuse}, {"192.0.2.1", reuse}, 0},
        {{"192.0.2.1", reuse}, {"192.0.2.1"}, EADDRINUSE},
        {{"192.0.2.1"}, {"192.0.2.1", reuse}, EADDRINUSE},
    };
    const Channel channel;
    for (const Row& row : rows) {
        SCOPED_TRACE(testing::Message() << "row " << &row - rows.data());
        const uint16_t port = fresh_port();
        Id first = with_option(channel, row.first.option);
        const Id second = with_option(channel, row.second.option);
        ASSERT_EQ(first.bind(Address(row.first.ip, port)), 0);
        EXPECT_EQ(second.bind(Address(row.second.ip, port)), row.error);
        if (row.error != 0) {
            check(first.destroy().error);
            EXPECT_EQ(second.bind(Address(row.second.ip, port)), 0);
        }
    }
}

TEST_F(Bind, NeedsALocalAddressOnAnRdmaDevice) {
    const Channel channel;
    EXPECT_EQ(Id(channel).bind(Address(silent_ip)), EADDRNOTAVAIL);
    EXPECT_EQ(Id(channel).bind(Address("2001:db8::99")), EADDRNOTAVAIL);
    EXPECT_EQ(Id(channel).bind(Address("fe80::1")), EINVAL);
    EXPECT_EQ(Id(channel, 1, RDMA_PS_IPOIB).bind(Address(first_ip)), EINVAL);
}

TEST_F(Bind, ListeningEndsAddressReuse) {
    const Channel channel;
    const Address address(first_ip, fresh_port());
    const Id first = with_option(channel, reuse);
    Id second = with_option(channel, reuse);
    check(first.bind(address));
    check(second.bind(address));
    EXPECT_EQ(first.listen(), EADDRINUSE);

    check(second.destroy().error);
    EXPECT_EQ(first.listen(), 0);
    EXPECT_EQ(with_option(channel, reuse).bind(address), EADDRINUSE);
}

TEST_F(Bind, ListenOnAnIdleIdTakesAWildcardAndAPort) {
    const Channel channel;
    const Id id(channel);
    ASSERT_EQ(id.listen(), 0);
    EXPECT_EQ(id.source().host(), "0.0.0.0");

    const Channel client;
    const Id active = routed(client, Address(second_ip, id.source().port()));
    check(active.connect(conn_param(fresh_qpn())));
    EXPECT_EQ(Id::adopt(channel, expect(channel, EventType::connect_request).id).source().host(),
              second_ip);
}

TEST_F(Bind, RefusedCallsLeaveAWildcardListenerServing) {
    const Channel server;
    const Address wildcard("0.0.0.0", fresh_port());
    const Id listener = listening(server, wildcard);
    EXPECT_EQ(listener.bind(Address(first_ip, fresh_port())), EINVAL);
    EXPECT_EQ(listener.resolve_addr(Address(first_ip, 7)), EINVAL);
    EXPECT_EQ(listener.resolve_addr(Address("2001:db8::1", 7), Address("::")), EINVAL);
    EXPECT_EQ(listener.listen(), EINVAL);
    EXPECT_EQ(listener.source().text(), wildcard.text());
    EXPECT_EQ(listener.destination().text(), "0.0.0.0:0");

    const Channel client;
    const Id active = routed(client, Address(first_ip, wildcard.port()));
    check(active.connect(conn_param(fresh_qpn())));
    const Id passive = Id::adopt(server, expect(server, EventType::connect_request).id);
    check(passive.accept(conn_param(fresh_qpn())));
    expect(client, EventType::connect_response);
}

TEST_F(Bind, AnIpv6WildcardServesIpv4UnlessToldNotTo) {
    for (const Option option : {plain, only_family}) {
        const Channel server;
        const Channel client;
        const Id listener = with_option(server, option);
        check(listener.bind(Address("::", fresh_port())));
        check(listener.listen());
        const Id active = routed(client, Address(first_ip, listener.source().port()));
        check(active.connect(conn_param(fresh_qpn())));
        if (option == plain) {
            const Id passive = Id::adopt(server, expect(server, EventType::connect_request).id);
            EXPECT_EQ(passive.source().text(), active.destination().text());
        } else {
            EXPECT_EQ(expect(client, EventType::rejected).code(), 28);
        }
    }
}

TEST_F(Bind, EachPortSpaceHasItsOwnPorts) {
    const Channel channel;
    const Address address("0.0.0.0", fresh_port());
    std::vector<Id> ids;
    for (const uint16_t port_space : {RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB, RDMA_PS_IPOIB}) {
        ids.emplace_back(channel, 1, port_space);
        EXPECT_EQ(ids.back().bind(address), 0) << port_space;
        EXPECT_EQ(Id(channel, 1, port_space).bind(address), EADDRNOTAVAIL) << port_space;
    }
}

TEST_F(Bind, EachNetworkNamespaceHasItsOwnPorts) {
    const Channel channel;
    const Address address("0.0.0.0", fresh_port());
    const Id outer = listening(channel, address);
    in_new_namespace([&] {
        // The namespace is that of the id's creator, not of the file's opener.
        const Id inner(channel);
        EXPECT_EQ(inner.bind(address), 0);
        EXPECT_EQ(inner.listen(), 0);
        EXPECT_EQ(Id(channel).bind(address), EADDRNOTAVAIL);
        EXPECT_EQ(Id(channel).bind(Address(first_ip, fresh_port())), EADDRNOTAVAIL);
    });

    const Channel client;
    const Id active = routed(client, Address(first_ip, address.port()));
    check(active.connect(conn_param(fresh_qpn())));
    expect(channel, EventType::connect_request);
}

TEST_F(Bind, AnIdKeepsItsNamespaceAlive) {
    const Channel channel;
    const Address address("0.0.0.0", fresh_port());
    const Id outer = bound(channel, address);
    Id inner;
    in_new_namespace([&] { inner = Id(channel); });
    EXPECT_EQ(inner.bind(address), 0);
    EXPECT_EQ(inner.listen(), 0);
}

TEST_F(Bind, AfonlyDefaultsToTheNamespacesBindv6only) {
    in_new_namespace([] {
        write_file("/proc/sys/net/ipv6/bindv6only", "1");
        const Channel channel;
        const Id v4 = bound(channel, Address("0.0.0.0", 5000));
        EXPECT_EQ(Id(channel).bind(Address("::", 5000)), 0);
        EXPECT_EQ(with_option(channel, any_family).bind(Address("::", 5000)), EADDRNOTAVAIL);
    });
}

TEST_F(Bind, EphemeralPortsComeFromTheNamespacesRange) {
    in_new_namespace([] {
        write_file("/proc/sys/net/ipv4/ip_local_port_range", "5000 5007");
        const Channel channel;
        std::vector<Id> ids;
        std::set<uint16_t> ports;
        for (int count = 0; count < 8; ++count) {
            ids.push_back(bound(channel, Address("0.0.0.0")));
            ports.insert(ids.back().source().port());
        }
        EXPECT_EQ(ports, (std::set<uint16_t>{5000, 5001, 5002, 5003, 5004, 5005, 5006, 5007}));

        const Id late(channel);
        EXPECT_EQ(late.bind(Address("0.0.0.0")), EADDRNOTAVAIL);
        const uint16_t freed = ids.front().source().port();
        check(ids.front().destroy().error);
        ASSERT_EQ(late.bind(Address("0.0.0.0")), 0);
        EXPECT_EQ(late.source().port(), freed);
    });
}

TEST_F(Bind, IdsWithDifferentDestinationsShareEphemeralPorts) {
    const std::string range_file = "/proc/sys/net/ipv4/ip_local_port_range";
    const std::string usual_range = read_file(range_file);
    const Channel channel;
    std::vector<Id> ids;
    write_file(range_file, "5010 5011");
    for (uint16_t port = 1; port <= 6; ++port) {
        ids.emplace_back(channel);
        EXPECT_EQ(ids.back().resolve_addr(Address(silent_ip, port)), 0) << port;
    }
    write_file(range_file, usual_range);
    for (const Id& id : ids) {
        EXPECT_EQ(id.source().port() & ~1, 5010);
    }
}

TEST_F(Bind, LowPortsNeedPrivilege) {
    on_own_thread([] {
        become_nobody();
        const Channel channel;
        const Id id(channel);
        EXPECT_EQ(id.bind(Address(first_ip, 1)), EACCES);
        EXPECT_EQ(id.bind(Address("0.0.0.0", 1023)), EACCES);
        EXPECT_EQ(id.bind(Address::ib("::", RDMA_PS_TCP, 1023)), EACCES);
        EXPECT_EQ(id.resolve_addr(Address(first_ip, 7), Address(first_ip, 1023)), EACCES);
        EXPECT_EQ(id.bind(Address(first_ip, 1024)), 0);
    });
    const Channel channel;
    EXPECT_EQ(Id(channel).bind(Address(first_ip, 1023)), 0);
}

// librdmacm tries this at start, and falls back to the older commands if it fails.
TEST_F(Bind, TheAfIbWildcardTakesAPort) {
    const Channel channel;
    const Id id(channel, 1, RDMA_PS_IB);
    ASSERT_EQ(id.bind(Address::ib("::", RDMA_PS_TCP, 0)), 0);
    const Address address = id.source();
    EXPECT_EQ(address.family(), AF_IB);
    ASSERT_NE(address.port(), 0);
    EXPECT_EQ(id.listen(), 0);

    // The service id names the port space, and IP addresses share it.
    EXPECT_EQ(Id(channel).bind(Address("0.0.0.0", address.port())), EADDRNOTAVAIL);
    EXPECT_EQ(Id(channel, 1, RDMA_PS_IB).bind(Address("0.0.0.0", address.port())), 0);
}

TEST_F(Bind, AnAfIbServiceIdMustLieInTheIdsPortSpace) {
    const Channel channel;
    EXPECT_EQ(Id(channel).bind(Address::ib("::", RDMA_PS_UDP, 0)), EPROTONOSUPPORT);
    EXPECT_EQ(Id(channel).bind(Address::ib("::", RDMA_PS_IB, 0)), EPROTONOSUPPORT);
    EXPECT_EQ(Id(channel, 1, RDMA_PS_IB).bind(Address::ib("::", 0x999, 0)), EPROTONOSUPPORT);
    EXPECT_EQ(Id(channel, 1, RDMA_PS_UDP).bind(Address::ib("::", RDMA_PS_UDP, 0)), 0);
}

TEST_F(Bind, ClosingTheFileFreesItsPorts) {
    const Address address(first_ip, fresh_port());
    Channel first;
    listening(first, address).release();
    const Channel second;
    const Id id(second);
    EXPECT_EQ(id.bind(address), EADDRINUSE);
    first.close();
    EXPECT_EQ(id.bind(address), 0);
}

} // namespace
} // namespace hawser::ucm
