// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What one file of either user ABI may hold.
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include "lib/error.h"
#include "lib/ib_ucm.h"
#include "lib/netdev.h"
#include "limits/fixture.h"

namespace hawser::peer {
namespace {

const ucm::Address multicast_group("233.252.0.9");

class File : public Limits {
protected:
    // An id with one unread event.
    ucm::Id with_event(const ucm::Channel& on) {
        ucm::Id id(on);
        ucm::check(id.resolve_addr(ucm::Address(peer.ip(), peer_port)));
        settle();
        return id;
    }

    void move_peer(char last_of_mac) {
        arpreq entry{};
        ucm::Address(peer.ip()).copy_to(&entry.arp_pa, sizeof(entry.arp_pa));
        entry.arp_ha = {ARPHRD_ETHER, {2, 1, 0, 0, 0, last_of_mac}};
        entry.arp_flags = ATF_COM | ATF_PERM;
        const Fd control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
        check(ioctl(control.get(), SIOCSARP, &entry), "change the neighbour");
        settle();
    }
};

TEST_F(File, HoldsThousandsOfIdsByDefault) {
    for (int made = 0; made < 2000; ++made) {
        ASSERT_EQ(create_id(channel), 0) << "after " << made;
    }
}

LIMIT_TEST_F(File, RefusesIdsPastItsOwnLimit) {
    const Parameter limit("rdma_ucm", "max_ids", "2");
    const Gain refused("rdma_ucm", "ids_full");
    ucm::Id second(channel);
    settle();
    const Counts before = object_counts();
    EXPECT_EQ(create_id(channel), ENOBUFS);
    EXPECT_EQ(refused(), 1);
    EXPECT_EQ(object_counts().at("rdma_cm/id"), before.at("rdma_cm/id"));

    const ucm::Channel other;
    EXPECT_EQ(create_id(other), 0);
    ucm::check(second.destroy().error);
    EXPECT_EQ(create_id(channel), 0);
}

LIMIT_TEST_F(File, CountsTheIdOfARequestBeforeAndAfterItIsRead) {
    const Parameter limit("rdma_ucm", "max_ids", "2");
    const Gain dropped("ib_cm", "rx_backlog_full");
    Connection late(peer);
    send_requests(peer, service, 1);
    deliver(peer, late.remote.req(service));
    EXPECT_EQ(dropped(), 1);
    EXPECT_EQ(create_id(channel), ENOBUFS);

    ucm::Id first = ucm::Id::adopt(channel, expect_event(EventType::connect_request).id);
    EXPECT_TRUE(silence());
    EXPECT_EQ(create_id(channel), ENOBUFS);
    ucm::check(first.destroy().error);
    request(late, late.remote.req(service));
}

HAWSER_ONLY_TEST_F(File, ALongBacklogStretchesWhileTheApplicationReads, "long-backlog") {
    constexpr int backlog = 1024;
    const Gain dropped("ib_cm", "rx_backlog_full");
    send_requests(peer, service, backlog + 1);
    EXPECT_EQ(dropped(), 1);

    // Each read frees a place, and adds four that halve every second.
    std::vector<ucm::Id> read;
    while (read.size() < 8) {
        read.push_back(ucm::Id::adopt(channel, expect_event(EventType::connect_request).id));
    }
    send_requests(peer, service, 8 + 1);
    EXPECT_EQ(dropped(), 1);
    send_requests(peer, service, 8 * 4);
    EXPECT_GT(dropped(), 1);
    ucm::check(listener.destroy().error);
}

LIMIT_TEST_F(File, GetsBackTheRoomOfADestroyedListenersRequests) {
    const Parameter ids("rdma_ucm", "max_ids", "3");
    const Parameter events("rdma_ucm", "max_events", "2");
    send_requests(peer, service, 2);
    ucm::check(listener.destroy().error);

    const ucm::Id first = with_event(channel);
    const ucm::Id second = with_event(channel);
    EXPECT_EQ(create_id(channel), 0);
    EXPECT_EQ(create_id(channel), ENOBUFS);
}

LIMIT_TEST_F(File, GetsBackTheRoomOfARequestThatFindsNoMemory) {
    const Parameter ids("rdma_ucm", "max_ids", "2");
    const Parameter events("rdma_ucm", "max_events", "1");
    for (const char* function : {"ucm_request_create", "ucm_ctx_create"}) {
        const Parameter where("ib_cm", "fail_in", function);
        const Parameter when("ib_cm", "fail_nth", "1");
        send_requests(peer, service, 1);
        EXPECT_EQ(parameter_value("ib_cm", "fail_nth"), 0) << function;
        EXPECT_FALSE(channel.readable()) << function;
    }
    Connection next(peer);
    request(next, next.remote.req(service));
}

LIMIT_TEST_F(File, StartsNothingWhileItsQueueIsFull) {
    const ucm::Address target(peer.ip(), peer_port);
    const ucm::Id idle(channel);
    const ucm::Id resolved = ucm::resolved(channel, target);
    const ucm::Id routed = ucm::routed(channel, target);
    const ucm::Id member = ucm::bound(channel, fresh_address(), ucm::datagrams);
    const Parameter limit("rdma_ucm", "max_events", "1");
    const Gain refused("rdma_ucm", "events_full");
    const ucm::Id filler = with_event(channel);

    EXPECT_EQ(idle.resolve_addr(target), ENOBUFS);
    EXPECT_EQ(resolved.resolve_route(), ENOBUFS);
    EXPECT_EQ(routed.connect(ucm::conn_param(ucm::fresh_qpn())), ENOBUFS);
    EXPECT_EQ(member.join(multicast_group).error, ENOBUFS);
    send_requests(peer, service, 1);
    EXPECT_EQ(refused(), 5);

    expect_event(EventType::addr_resolved);
    EXPECT_TRUE(silence());
    EXPECT_EQ(routed.connect(ucm::conn_param(ucm::fresh_qpn())), 0);
    peer.expect(Kind::req);
}

LIMIT_TEST_F(File, LetsNoSingleIdFillItsQueue) {
    const DummyNetdev plain("no_rdma", {"198.51.100.1/24"});
    const ucm::Address target("198.51.100.2", peer_port);
    const Gain refused("rdma_ucm", "events_full");
    const ucm::Id greedy(channel);

    // Each attempt ends in ADDR_ERROR, and until then the next gives EINVAL.
    int started = 0;
    for (int error = 0; error != ENOBUFS && started <= 20000; started += error == 0) {
        error = greedy.resolve_addr(target);
        ASSERT_TRUE(error == 0 || error == EINVAL || error == ENOBUFS) << error;
    }
    // The last may start while the event before it is on its way to the queue.
    EXPECT_NEAR(started, 16384, 1);
    EXPECT_EQ(refused(), 1);
    with_event(channel);
}

LIMIT_TEST_F(File, LosesNoFinalEventToAFullQueue) {
    SoftDevice doomed("rxe_doomed", "doomed", {"198.51.100.1/24"});
    const ucm::Id on_doomed = ucm::bound(channel, ucm::Address("198.51.100.1"));
    Connection ending = reach(State::passive_established);
    Connection refused = reach(State::req_sent);
    const Parameter limit("rdma_ucm", "max_events", "1");
    const ucm::Id filler = with_event(channel);

    deliver(peer, ending.remote.dreq());
    deliver(peer, refused.remote.rej(about_req));
    doomed.remove();
    expect_event(EventType::addr_resolved);
    expect_event(EventType::disconnected);
    expect_event(EventType::rejected);
    EXPECT_EQ(expect_event(EventType::device_removal).id, on_doomed.handle());
}

LIMIT_TEST_F(File, MergesARepeatedNoticeOnlyWhenItsQueueIsFull) {
    const ucm::Id id = routed_to(peer);
    const Parameter limit("rdma_ucm", "max_events", "2");
    const Gain merged("rdma_ucm", "notices_merged");
    for (char mac = 1; mac <= 5; ++mac) {
        move_peer(mac);
    }
    EXPECT_EQ(merged(), 3);
    expect_event(EventType::unreachable);
    expect_event(EventType::unreachable);
    EXPECT_TRUE(silence());

    const ucm::Id first = with_event(channel);
    const ucm::Id second = with_event(channel);
    move_peer(6);
    expect_event(EventType::addr_resolved);
    expect_event(EventType::addr_resolved);
    EXPECT_EQ(expect_event(EventType::unreachable).id, id.handle());
}

LIMIT_TEST_F(File, RefusesGroupsPastItsLimit) {
    const Parameter groups("rdma_ucm", "max_groups", "2");
    const Parameter events("rdma_ucm", "max_events", "3");
    const Gain refused("rdma_ucm", "groups_full");
    ucm::Id one = ucm::bound(channel, fresh_address(), ucm::datagrams);
    const ucm::Id other = ucm::bound(channel, fresh_address(), ucm::datagrams);
    ucm::check(one.join(multicast_group).error);

    // Leaving gives back the room of the group, and of its unread event.
    for (int round = 0; round < 3; ++round) {
        const uint32_t handle = other.join(multicast_group).value();
        settle();
        EXPECT_EQ(other.join(multicast_group).error, ENOBUFS);
        ucm::check(other.leave(handle).error);
    }
    EXPECT_EQ(refused(), 3);

    ucm::check(one.destroy().error);
    EXPECT_EQ(other.join(multicast_group).error, 0);
    EXPECT_EQ(other.join(multicast_group).error, 0);
}

LIMIT_TEST_F(File, TakesAMigratingIdOnlyWithAllThatItBrings) {
    const ucm::Channel source;
    ucm::Id member = ucm::bound(source, fresh_address(), ucm::datagrams);
    ucm::check(member.join(multicast_group).error);
    ucm::check(member.join(multicast_group).error);
    settle();
    for (const char* name : {"max_ids", "max_events", "max_groups"}) {
        const Parameter limit("rdma_ucm", name, "1");
        EXPECT_EQ(member.migrate(channel).error, ENOBUFS) << name;
        EXPECT_EQ(member.migrate(source).error, 0) << name;
    }
    EXPECT_TRUE(source.readable());
    EXPECT_TRUE(silence());

    const Parameter ids("rdma_ucm", "max_ids", "2");
    ucm::check(member.migrate(channel).error);
    EXPECT_EQ(create_id(channel), ENOBUFS);
    EXPECT_EQ(create_id(source), 0);
    EXPECT_EQ(create_id(source), 0);
    ucm::check(member.destroy().error);
}

using IbFile = IbLimits;

LIMIT_TEST_F(IbFile, RefusesIdsAndRequestsPastItsLimit) {
    const Parameter limit("ib_ucm", "max_ids", "2");
    const Gain refused("ib_ucm", "ids_full");
    const ib_ucm::Channel file(device());
    const ib_ucm::Id server(file);
    ucm::check(server.listen(raw_service));
    send_requests(peer, raw_service, 2);
    EXPECT_THROW(ib_ucm::Id{file}, std::system_error);
    EXPECT_EQ(refused(), 2);
    EXPECT_TRUE(silence());

    ucm::check(ib_ucm::Id::adopt(file, file.get_event().value().id).destroy().error);
    EXPECT_EQ(file.get_event().error, EAGAIN);
    EXPECT_NO_THROW(ib_ucm::Id{file});
}

LIMIT_TEST_F(IbFile, StartsNothingWhileItsQueueIsFullButFinishes) {
    const Parameter limit("ib_ucm", "max_events", "1");
    const ib_ucm::Channel file(device());
    const ib_ucm::Id server(file);
    const ib_ucm::Id early(file);
    const ib_ucm::Id late(file);
    const auto path = ib_ucm::roce_path(Address(listener.source().host()), Address(peer.ip()));
    const auto terms = ib_ucm::req_terms(raw_service, ucm::fresh_qpn());
    Exchange remote(peer);
    ucm::check(early.send_req(terms, path));
    remote.learn(peer.expect(Kind::req));
    ucm::check(server.listen(raw_service));
    send_requests(peer, raw_service, 2);

    EXPECT_EQ(late.send_req(terms, path), ENOBUFS);
    EXPECT_EQ(late.send_sidr_req(raw_service, path, 4000, 1), ENOBUFS);
    EXPECT_EQ(late.send_lap(path), ENOBUFS);
    EXPECT_EQ(late.send_apr(), ENOBUFS);
    deliver(peer, remote.rej(about_req));
    EXPECT_EQ(file.get_event().value().type(), ib_ucm::EventType::req_received);
    EXPECT_EQ(file.get_event().value().type(), ib_ucm::EventType::rej_received);
    EXPECT_EQ(file.get_event().error, EAGAIN);
    EXPECT_EQ(late.send_req(terms, path), 0);
}

LIMIT_TEST_F(IbFile, EveryParameterHasItsDefaultAndItsRange) {
    // The kernel's count of its memory can change a little after the modules have loaded.
    const int64_t pending = parameter_value("ib_cm", "max_pending");
    const int64_t fit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 65536;
    EXPECT_NEAR(pending, std::max<int64_t>(fit, 32768), 1024);

    const std::vector<std::tuple<std::string, std::string, int64_t>> defaults = {
        {"ib_cm", "max_pending", pending}, {"ib_cm", "max_waiting", 16384},
        {"ib_cm", "grace_ms", 5000},       {"ib_cm", "max_timewait", 131072},
        {"ib_cm", "max_closing", 131072},  {"ib_cm", "max_sends", 65536},
        {"rdma_ucm", "max_ids", 1048576},  {"rdma_ucm", "max_events", 2097152},
        {"rdma_ucm", "max_groups", 16384}, {"ib_ucm", "max_ids", 1048576},
        {"ib_ucm", "max_events", 2097152}};
    for (const auto& [module, name, value] : defaults) {
        const std::string path = parameter_path(module, name);
        SCOPED_TRACE(path);
        for (const char* bad : {"0", "-1", "16777217", "many"}) {
            EXPECT_THROW(write_file(path, bad), std::system_error) << bad;
        }
        EXPECT_EQ(parameter_value(module, name), value);
        const Parameter highest(module, name, "16777216");
        EXPECT_EQ(parameter_value(module, name), 16777216);
    }
}

} // namespace
} // namespace hawser::peer
