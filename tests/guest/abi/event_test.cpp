// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The event queue, and the counts that librdmacm waits on when it destroys an id.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>
#include <vector>

#include "lib/wait.h"
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

using namespace std::chrono_literals;
using Events = GuestTest;

short poll_mask(const Channel& channel) {
    pollfd entry{channel.fd(), POLLIN | POLLRDNORM | POLLOUT | POLLPRI, 0};
    check(poll(&entry, 1, 0) < 0 ? errno : 0, "poll");
    return entry.revents;
}

void make_blocking(const Channel& channel) {
    check(fcntl(channel.fd(), F_SETFL, 0) < 0 ? errno : 0, "fcntl");
}

TEST_F(Events, PollShowsExactlyWhetherOneIsQueued) {
    const Channel channel;
    const Id id(channel);
    EXPECT_EQ(poll_mask(channel), 0);
    EXPECT_EQ(channel.get_event().error, EAGAIN);

    check(id.resolve_addr(Address(first_ip, 7)));
    await_event(channel);
    EXPECT_EQ(poll_mask(channel), POLLIN | POLLRDNORM);
    EXPECT_EQ(channel.get_event().error, 0);
    EXPECT_EQ(poll_mask(channel), 0);
}

TEST_F(Events, UnusedBytesAreZero) {
    const Channel channel;
    const Id id(channel, 0xfedcba9876543210);
    check(id.resolve_addr(Address(first_ip, 7)));
    await_event(channel);

    rdma_ucm_event_resp got{};
    std::memset(&got, 0xa5, sizeof(got));
    check(channel.send(
        {RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{user_pointer(&got)}, sizeof(got)}));
    EXPECT_EQ(got.uid, 0xfedcba9876543210);
    EXPECT_EQ(got.id, id.handle());
    const auto* rest = reinterpret_cast<const char*>(&got.event);
    const size_t size = sizeof(got) - offsetof(rdma_ucm_event_resp, event);
    EXPECT_EQ(std::string(rest, size), padded("", size));
}

TEST_F(Events, ABlockingReadWaitsForOne) {
    const Channel channel;
    make_blocking(channel);
    const Id id(channel);
    auto reader = std::async(std::launch::async, [&] { return channel.get_event(); });
    EXPECT_EQ(reader.wait_for(50ms), std::future_status::timeout);
    check(id.resolve_addr(Address(first_ip, 7)));
    EXPECT_EQ(reader.get().value().type(), EventType::addr_resolved);
}

TEST_F(Events, EveryOneOfManyWaitersIsWoken) {
    const Channel channel;
    std::vector<Fd> waiters;
    epoll_event entry{.events = EPOLLIN | EPOLLET, .data = {}};
    for (int i = 0; i < 100; i++) {
        waiters.emplace_back(epoll_create1(EPOLL_CLOEXEC));
        ASSERT_EQ(epoll_ctl(waiters.back().get(), EPOLL_CTL_ADD, channel.fd(), &entry), 0);
    }

    for (int round = 0; round < 2; round++) {
        const Id id(channel);
        check(id.resolve_addr(Address(first_ip, 7)));
        for (const Fd& waiter : waiters)
            ASSERT_TRUE(wait_until([&] { return epoll_wait(waiter.get(), &entry, 1, 0) == 1; }));
        EXPECT_EQ(channel.get_event().value().type(), EventType::addr_resolved);
    }
}

TEST_F(Events, ASignalInterruptsABlockingRead) {
    struct sigaction action {};
    struct sigaction previous {};
    action.sa_handler = [](int) {};
    ASSERT_EQ(sigaction(SIGUSR1, &action, &previous), 0);
    const Channel channel;
    make_blocking(channel);

    std::packaged_task<int()> read([&] { return channel.get_event().error; });
    auto error = read.get_future();
    std::jthread reader(std::move(read));
    EXPECT_TRUE(wait_until([&] {
        pthread_kill(reader.native_handle(), SIGUSR1);
        return error.wait_for(0s) == std::future_status::ready;
    }));
    EXPECT_EQ(error.get(), EINTR);
    reader.join();
    sigaction(SIGUSR1, &previous, nullptr);
}

TEST_F(Events, AFaultingReadIsNotCounted) {
    const Channel channel;
    Id id(channel);
    check(id.resolve_addr(Address(first_ip, 7)));
    await_event(channel);
    const Request faulting(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{unmapped_pointer},
                           sizeof(rdma_ucm_event_resp));
    EXPECT_EQ(channel.send(faulting), EFAULT);
    EXPECT_EQ(channel.send(faulting), EFAULT);
    EXPECT_EQ(channel.get_event().value().type(), EventType::addr_resolved);
    EXPECT_EQ(id.destroy().value(), 1U);
}

TEST_F(Events, DestroyCountsThoseReadAndDropsTheRest) {
    const Channel channel;
    EXPECT_EQ(Id(channel).destroy().value(), 0U);

    const Channel other;
    Id bystander(other);
    check(bystander.resolve_addr(Address(first_ip, 7)));
    await_event(other);
    Id id = resolved(channel, Address(first_ip, 7));
    check(id.resolve_route());
    await_event(channel);
    check(bystander.migrate(channel).error);

    EXPECT_EQ(id.destroy().value(), 1U);
    EXPECT_EQ(channel.get_event().value().id, bystander.handle());
    EXPECT_FALSE(channel.readable());
}

TEST_F(Events, ARequestCountsForItsListener) {
    Pair pair;
    const Event request = pair.request();
    EXPECT_EQ(request.uid, 1U);
    EXPECT_NE(request.id, pair.listener.handle());
    EXPECT_EQ(pair.respond().id, pair.active.handle());
    const Event established = pair.establish();
    EXPECT_EQ(established.uid, Pair::passive_uid);
    EXPECT_EQ(established.id, request.id);

    EXPECT_EQ(pair.listener.destroy().value(), 1U);
    EXPECT_EQ(pair.passive.destroy().value(), 1U);
    // The active side's RTU named no uid, and left it alone.
    EXPECT_EQ(expect(pair.client, EventType::disconnected).uid, 1U);
    EXPECT_EQ(pair.active.destroy().value(), 4U);
}

TEST_F(Events, AnIdWithNoUidHasNone) {
    const Channel channel;
    Id id(channel, 0);
    check(id.resolve_addr(Address(first_ip, 7)));
    ASSERT_TRUE(wait_until([&] { return id.resolve_route() == 0; }));
    EXPECT_FALSE(channel.readable());
    EXPECT_EQ(id.destroy().value(), 0U);
}

TEST_F(Events, AnUnacceptedIdHasNone) {
    Pair pair;
    pair.request();
    check(pair.active.destroy().error);
    ASSERT_TRUE(wait_until([&] { return pair.passive.qp_attr(qp_rtr).error == EINVAL; }));
    EXPECT_FALSE(pair.server.readable());
    EXPECT_EQ(pair.passive.destroy().value(), 0U);
}

TEST_F(Events, DestroyingAListenerRejectsItsUnreadRequests) {
    Pair pair;
    pair.connect();
    const Channel channel;
    const Id unread = routed(channel, pair.address);
    check(unread.connect(conn_param(fresh_qpn())));
    await_event(pair.server);

    EXPECT_EQ(pair.listener.destroy().value(), 1U);
    EXPECT_FALSE(pair.server.readable());
    EXPECT_EQ(expect(channel, EventType::rejected).code(), 28);
    // The accepted connection lives on.
    check(pair.active.disconnect());
    EXPECT_EQ(expect(pair.server, EventType::disconnected).id, pair.passive.handle());
}

TEST_F(Events, ClosingAListenersFileRejectsItsUnreadRequests) {
    const Channel keeper;
    Pair pair;
    pair.connect();
    check(pair.passive.migrate(keeper).error);
    const Channel channel;
    const Id unread = routed(channel, pair.address);
    check(unread.connect(conn_param(fresh_qpn())));
    await_event(pair.server);

    pair.listener.release();
    pair.server.close();
    EXPECT_EQ(expect(channel, EventType::rejected).code(), 28);
    EXPECT_EQ(Id(keeper).bind(pair.address), 0);
    check(pair.active.disconnect());
    EXPECT_EQ(expect(keeper, EventType::disconnected).id, pair.passive.handle());
}

TEST_F(Events, ADestroyThatRacesAReadCountsItExactly) {
    const Channel channel;
    for (int round = 0; round < 50; ++round) {
        Id id(channel);
        check(id.resolve_addr(Address(first_ip, 7)));
        await_event(channel);
        uint32_t read = 0;
        uint32_t counted = 0;
        race([&] { read = channel.get_event().error == 0 ? 1 : 0; },
             [&] { counted = id.destroy().value(); });
        EXPECT_EQ(counted, read);
    }
}

} // namespace
} // namespace hawser::ucm
