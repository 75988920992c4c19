// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Ids with IP addresses on InfiniBand: finding a request's namespace, and groups joined at the SA.
#include "support/ipoib.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "support/softib_verbs.h"

namespace hawser::ucm {
namespace {

using namespace std::chrono_literals;
using softib::Sa;

Id bound_in(const Host& host, const Channel& channel, const Address& address,
            Transport transport = {}) {
    Id id = host.id(channel, transport);
    check(id.bind(address), "BIND");
    return id;
}

Id listening_in(const Host& host, const Channel& channel, const Address& address,
                Transport transport = {}) {
    Id id = bound_in(host, channel, address, transport);
    check(id.listen(), "LISTEN");
    return id;
}

Id routed_to(Id id, const Address& destination) {
    check(id.resolve_addr(destination, {}, an_hour), "RESOLVE_ADDR");
    expect(id.channel(), EventType::addr_resolved);
    return with_route(std::move(id));
}

class Ipoib : public IpoibSubnet {
protected:
    // For each of ib_cm's ids that listens for the port on the right, its number of users.
    void expect_listener_users(const std::vector<int>& wanted) const {
        if (!deviates("additions")) {
            return;
        }
        const std::string key = fmt::format("service={:016x} LISTEN", RDMA_PS_TCP << 16 | port);
        std::vector<int> users;
        for (const auto& line : split(read_file(debugfs_root + std::string("/ib_cm/ids")), '\n')) {
            if (line.starts_with(right.name() + " ") && line.find(key) != std::string::npos) {
                users.push_back(std::stoi(line.substr(line.rfind('=', line.find(" callb")) + 1)));
            }
        }
        EXPECT_EQ(users, wanted);
    }
};

// A rule of hawser impair that briefly delays the handshakes with a peer on a port.
Fd delaying(const std::string& peer, uint16_t port) {
    Fd rule = Fd::open(debugfs_root + std::string("/ib_cm/impair"), O_RDWR);
    const std::string terms = fmt::format(
        "action=delayed delay_ms=1 sent=req sent=rep sent=rtu received=req received=rep "
        "received=rtu network=::ffff:{}/128 port={} start_ms=600000",
        peer, port);
    for (const std::string& term : split(terms, ' ')) {
        EXPECT_EQ(write(rule.get(), term.data(), term.size()), std::ssize(term)) << term;
    }
    return rule;
}

// As "sent,req", for each kind of which the rule has hit any.
std::vector<std::string> kinds_hit(const Fd& rule) {
    constexpr std::string_view key = "tally=";
    std::vector<std::string> kinds;
    for (const std::string& field : split(trim(read_to_end(rule.get())), '\t')) {
        if (field.starts_with(key) && !field.ends_with(",0")) {
            const std::vector<std::string> parts = split(field.substr(key.size()), ',');
            kinds.push_back(parts[0] + "," + parts[1]);
        }
    }
    return kinds;
}

TEST_F(Ipoib, AnImpairmentGoesByIpAddressInAnyNamespace) {
    const Host caller(left.port(), "198.51.100.1");
    const Host server(right.port(), "198.51.100.2");
    const Channel own;
    const Channel channel;
    const Id listener = listening_in(server, channel, server.address(port));
    const Id active = routed_to(caller.id(own), server.address(port));
    if (!deviates("additions")) {
        EXPECT_FALSE(path_exists(debugfs_root));
        return;
    }

    const Fd other_port = delaying("198.51.100.1", port + 1);
    const Fd to_caller = delaying("198.51.100.1", port);
    const Fd to_server = delaying("198.51.100.2", port);
    const Id passive = handshake(active, channel);
    using Kinds = std::vector<std::string>;
    EXPECT_EQ(kinds_hit(other_port), Kinds{});
    EXPECT_EQ(kinds_hit(to_caller), (Kinds{"received,req", "received,rtu", "sent,rep"}));
    EXPECT_EQ(kinds_hit(to_server), (Kinds{"received,rep", "sent,req", "sent,rtu"}));
}

TEST_F(Ipoib, TwoNamespacesShareAListenerAndEachGetsOnlyItsOwn) {
    const Host caller(left.port(), "198.51.100.1");
    // These two have the same port, GID and partition.
    const std::array hosts{Host(right.port(), "198.51.100.2"), Host(right.port(), "198.51.100.3")};
    const std::array<Channel, 2> channels;
    std::array<Id, 2> listeners;

    const auto listen = [&](size_t i) {
        listeners[i] = listening_in(hosts[i], channels[i], Address("0.0.0.0", port));
    };
    const auto expect_served = [&](size_t i) {
        const Channel own;
        const Id active = routed_to(caller.id(own), hosts[i].address(port));
        const Id passive = handshake(active, channels[i]);
        EXPECT_EQ(passive.source().text(), hosts[i].address(port).text());
        EXPECT_EQ(passive.destination().text(), active.source().text());
        EXPECT_FALSE(channels[1 - i].readable());
    };

    listen(0);
    listen(1);
    for (const size_t closed : {0, 1}) {
        SCOPED_TRACE(closed);
        expect_listener_users({2});
        expect_served(0);
        expect_served(1);

        check(listeners[closed].destroy().error);
        expect_listener_users({1});
        EXPECT_EQ(rejection_of(routed_to(caller.id(client), hosts[closed].address(port))),
                  consumer_reject);
        EXPECT_FALSE(channels[1 - closed].readable());
        expect_served(1 - closed);
        listen(closed);
    }

    // A SIDR_REQ has no GID to go by.
    const Address any("0.0.0.0", port);
    const std::array services{listening_in(hosts[0], channels[0], any, datagrams),
                              listening_in(hosts[1], channels[1], any, datagrams)};
    for (const size_t i : {0, 1}) {
        const Id asker = routed_to(caller.id(client, datagrams), hosts[i].address(port));
        check(asker.connect(conn_param(fresh_qpn())));
        const Id asked = Id::adopt(channels[i], expect(channels[i], EventType::connect_request).id);
        EXPECT_EQ(asked.source().text(), hosts[i].address(port).text());
        check(asked.accept(conn_param(fresh_qpn())));
        EXPECT_EQ(expect(client, EventType::established).param.ud.ah_attr.dlid, right.port().lid());
        EXPECT_FALSE(channels[1 - i].readable());
    }

    listeners = {};
    expect_listener_users({});
    EXPECT_EQ(rejection_of(routed_to(caller.id(client), hosts[0].address(port))),
              invalid_service_id);
}

TEST_F(Ipoib, ANativeListenerTakesNoRequestOfAnotherNamespace) {
    const Host caller(left.port(), "198.51.100.1");
    const Host callee(right.port(), "198.51.100.2");
    const Address any_gid = Address::ib("::", RDMA_PS_TCP, port);
    const Channel foreign;

    // A request for an IP address is that of the namespace with the address.
    Id listener = listening(foreign, any_gid);
    EXPECT_EQ(rejection_of(routed_to(caller.id(client), callee.address(port))), consumer_reject);
    EXPECT_FALSE(foreign.readable());

    // One that has no IP address is the first namespace's.
    listener = listening_in(callee, foreign, any_gid);
    EXPECT_EQ(rejection_of(routed_client()), consumer_reject);
    listener = listening(server, any_gid);
    const Id rival = listening_in(callee, foreign, any_gid);
    handshake(routed_client(), server);
    EXPECT_FALSE(foreign.readable());
}

TEST_F(Ipoib, TheTypeOfServiceBecomesTheServiceLevel) {
    constexpr uint8_t level = 5;
    const Host caller(left.port(), "198.51.100.1");
    const Host callee(right.port(2), "198.51.100.2");
    const Id listener = listening_in(callee, server, callee.address(port));
    Id id = caller.id(client);
    check(id.set_option(RDMA_OPTION_ID_TOS, level));

    const Id active = routed_to(std::move(id), callee.address(port));
    const Id passive = handshake(active, server);
    EXPECT_EQ(active.qp_attr(qp_rtr).value().ah_attr.sl, level);
    EXPECT_EQ(passive.qp_attr(qp_rtr).value().ah_attr.sl, level);
    EXPECT_EQ(passive.query().value().port_num, 2);
    EXPECT_EQ(fabric.traffic(softib::Message::req).sl, level);
    EXPECT_EQ(fabric.traffic(softib::Message::rep).sl, level);
}

TEST_F(Ipoib, AnIpv6ConnectionWorks) {
    const Host callee(right.port(), "2001:db8::2");
    const Host caller(left.port(), "2001:db8::1");
    const Id listener = listening_in(callee, server, Address("::", port));
    const Id active = routed_to(caller.id(client), callee.address(port));
    const Id passive = handshake(active, server);
    EXPECT_EQ(passive.source().text(), callee.address(port).text());
    EXPECT_EQ(passive.destination().text(), active.source().text());
}

class SaMulticast : public IpoibSubnet {
protected:
    static constexpr Transport ipoib{RDMA_PS_IPOIB, qp_ud};

    SaMulticast() { await_count("sa_members", groups_of_a_host); }

    Id member(Transport transport = datagrams) const {
        return bound_in(host, server, host.address(), transport);
    }

    const Host host{right.port(), "198.51.100.2"};
    const Address group{"233.252.0.9"};
};

TEST_F(SaMulticast, TrafficReachesAQpFromJoinToLeave) {
    const Host source(left.port(), "198.51.100.1");
    await_count("sa_members", 2 * groups_of_a_host);
    const Fd sender = source.udp_socket();
    const auto send = [&] {
        const auto packets = [&] {
            const Counts counts = fabric.counters();
            return counts.at("sent") - counts.at("sa_requests");
        };
        const int64_t before = packets();
        send_datagram(sender, hawser::Address(group.host(), port), "news");
        EXPECT_TRUE(wait_until([&] { return packets() > before; }));
    };

    const Id id = member(ipoib);
    const uint32_t handle = id.join(group, 77).value();
    const Event event = expect(server, EventType::multicast_join);
    const auto& address = event.param.ud.ah_attr;
    EXPECT_EQ(event.uid, 77U);
    EXPECT_EQ(gid_text(address.grh.dgid), "ff12:401b:ffff::9fc:9");
    EXPECT_GE(address.dlid, 0xc000);
    EXPECT_EQ(event.param.ud.qp_num, 0xffffffU);
    EXPECT_EQ(event.param.ud.qkey, 0xb1bU) << "the broadcast group's";

    const softib::Verbs verbs(right);
    const softib::Qp qp(verbs, qp_ud);
    check(qp.modify(id.qp_attr(qp_init).value()));
    ib_uverbs_qp_attr ready{};
    ready.qp_attr_mask = 1;
    ready.qp_state = qp_rtr;
    check(qp.modify(ready));
    check(qp.attach(address));

    // A process cannot post a receive, so a packet that passes the QP's checks ends as no_buffer.
    send();
    EXPECT_EQ(fabric.count("no_buffer"), 1);

    // The sender is a member now too, so the group outlasts this one.
    check(id.leave(handle).error);
    await_count("sa_members", 2 * groups_of_a_host + 1);
    send();
    EXPECT_EQ(fabric.count("no_buffer"), 1);
    EXPECT_EQ(fabric.count("no_route"), 0);
}

TEST_F(SaMulticast, ThePortIsAMemberWhileSomeIdIs) {
    const Id first = member();
    Id second = member();
    const uint32_t handle = first.join(group).value();
    const Event event = expect(server, EventType::multicast_join);
    EXPECT_EQ(gid_text(event.param.ud.ah_attr.grh.dgid), "ff12:4001:ffff::9fc:9");
    EXPECT_EQ(event.param.ud.qkey, udp_qkey);
    check(second.join(group).error);
    EXPECT_EQ(expect(server, EventType::multicast_join).param.ud.ah_attr.dlid,
              event.param.ud.ah_attr.dlid);

    // The wildcard has the SA make a group, whose MGID then serves as an IPv6 address.
    check(second.join(Address("0.0.0.0")).error);
    const auto made = expect(server, EventType::multicast_join).param.ud.ah_attr;
    EXPECT_NE(made.dlid, event.param.ud.ah_attr.dlid);
    const uint32_t made_handle = first.join(Address(gid_text(made.grh.dgid))).value();
    EXPECT_EQ(expect(server, EventType::multicast_join).param.ud.ah_attr.dlid, made.dlid);

    check(first.leave(handle).error);
    check(first.leave(made_handle).error);
    EXPECT_EQ(fabric.count("sa_members"), groups_of_a_host + 2);
    check(second.destroy().error);
    await_count("sa_members", groups_of_a_host);
}

TEST_F(SaMulticast, AJoinMayFailBeAbandonedOrLapse) {
    const Id id = member();
    fabric.set_sa(Sa::fail);
    uint32_t handle = id.join(group).value();
    EXPECT_EQ(expect(server, EventType::multicast_error).code(), -EINVAL);
    EXPECT_EQ(id.leave(handle).value(), 1U);

    // The SA admits the port at once and says so late, and is then told that it has left.
    fabric.set_sa(Sa::answer, 100ms);
    const int64_t requests = fabric.count("sa_requests");
    handle = id.join(group).value();
    ASSERT_TRUE(wait_until([&] { return fabric.count("sa_requests") > requests; }));
    EXPECT_EQ(id.leave(handle).value(), 0U);
    await_count("sa_members", groups_of_a_host);
    EXPECT_FALSE(server.readable());

    fabric.set_sa(Sa::answer);
    handle = id.join(group).value();
    expect(server, EventType::multicast_join);
    right.port().set_up(false);
    EXPECT_EQ(expect(server, EventType::multicast_error).code(), -ENETRESET);
    EXPECT_EQ(id.leave(handle).value(), 2U);
}

TEST_F(SaMulticast, RemovalEndsAMembership) {
    const Id id = member();
    check(id.join(group).error);
    expect(server, EventType::multicast_join);

    right.remove();
    expect(server, EventType::device_removal);
    EXPECT_EQ(fabric.count("sa_groups"), 0);
    EXPECT_FALSE(server.readable());
    EXPECT_EQ(id.join(group).error, ENXIO);
}

} // namespace
} // namespace hawser::ucm
