// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An application's memory cgroup pays for its ids and events.
#include <fcntl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <filesystem>

#include "lib/error.h"
#include "lib/ib_ucm.h"
#include "limits/fixture.h"

namespace hawser::peer {
namespace {

constexpr int64_t kib = 1024;

// A new memory cgroup, which this process can visit.
class Cgroup {
public:
    Cgroup() {
        std::filesystem::create_directory(root_);
        check(mount("none", root_.c_str(), "cgroup2", 0, nullptr), "mount cgroup2");
        write_file(root_ + "/cgroup.subtree_control", "+memory");
        std::filesystem::create_directory(path_);
        // At the cgroup's limit, opening a file would get the process killed.
        way_out_ = Fd::open(root_ + "/cgroup.procs", O_WRONLY);
    }
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    ~Cgroup() {
        way_out_.reset();
        EXPECT_EQ(rmdir(path_.c_str()), 0);
        EXPECT_EQ(umount(root_.c_str()), 0);
    }

    void visit(const std::function<void()>& work) const {
        write_file(path_ + "/cgroup.procs", "0");
        EXPECT_NO_THROW(work());
        check(write(way_out_.get(), "0", 1), "leave the cgroup");
    }

    // This can be up to 256 KiB too high, since the kernel charges ahead.
    int64_t usage() const { return std::stoll(read_file(path_ + "/memory.current")); }
    void limit(int64_t bytes) const { write_file(path_ + "/memory.max", std::to_string(bytes)); }
    void throttle() const { write_file(path_ + "/memory.high", "0"); }
    int64_t ooms() const { return events("oom"); }
    // How often a task had to reclaim for it, and then to sleep.
    int64_t throttlings() const { return events("high"); }

private:
    int64_t events(const std::string& name) const {
        return parse_counts(read_file(path_ + "/memory.events")).at(name);
    }

    const std::string root_ = "/run/limits-cgroup";
    const std::string path_ = root_ + "/application";
    Fd way_out_;
};

class Charge : public IbLimits {
protected:
    static constexpr int many = 400;

    // What `many` objects cost, and that closing their file gives it back.
    void expect_charged(int64_t each, ucm::CommandFile& file) {
        const int64_t usage = cgroup.usage();
        EXPECT_GE(usage, many * each);
        file.close();
        EXPECT_TRUE(wait_until([&] { return cgroup.usage() <= usage - many * each / 2; }))
            << cgroup.usage() << " of " << usage << " bytes remain";
    }

    // Returns how many ids were made, and the errno that ended it.
    static std::pair<int, int> create_ids(const ucm::Channel& on, int count) {
        for (int made = 0; made < count; ++made) {
            const int error = create_id(on);
            if (error != 0) {
                return {made, error};
            }
        }
        return {count, 0};
    }

    const Cgroup cgroup;
};

// rdma_cm's id is by far the larger part.
LIMIT_TEST_F(Charge, IdsWithTheIdsBeneath) {
    ucm::Channel file;
    cgroup.visit([&] { EXPECT_EQ(create_ids(file, many).second, 0); });
    expect_charged(5 * kib / 4, file);
}

// The process has left the cgroup by then, and workers do all the allocating.
LIMIT_TEST_F(Charge, AListenersRequests) {
    ucm::Channel file;
    ucm::Id server;
    cgroup.visit([&] { server = ucm::listening(file, fresh_address()); });
    send_requests(peer, service_of(server), many);
    server.release();
    expect_charged(7 * kib / 4, file);
}

LIMIT_TEST_F(Charge, AnIbUcmListenersRequests) {
    ib_ucm::Channel file(device());
    ib_ucm::Id server;
    cgroup.visit([&] { server = ib_ucm::Id(file); });
    ucm::check(server.listen(raw_service));
    send_requests(peer, raw_service, many);
    server.release();
    // Linux 6.1 has no way to charge ib_cm's id for a request.
    const bool all = !read_file("/proc/sys/kernel/osrelease").starts_with("6.1.");
    expect_charged(all ? 2 * kib : kib, file);
}

LIMIT_TEST_F(Charge, EventsThatWorkersQueue) {
    ucm::Channel file;
    ucm::Id member;
    cgroup.visit([&] { member = ucm::bound(file, fresh_address(), ucm::datagrams); });
    // The memberships themselves are charged to this process, which is outside.
    constexpr int events = 3 * many;
    for (int joined = 0; joined < events; ++joined) {
        ucm::check(
            member.join(ucm::Address("233.252.0.9"), 1, ucm::RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER)
                .error);
        settle();
    }
    member.release();
    EXPECT_GE(cgroup.usage(), events * int64_t{sizeof(ucm::Event)});
}

// Those workers serve other cgroups' listeners too.
LIMIT_TEST_F(Charge, NoWorkerIsThrottledForARequest) {
    ucm::Channel file;
    ib_ucm::Channel raw_file(device());
    ucm::Id server;
    ib_ucm::Id raw_server;
    cgroup.visit([&] {
        server = ucm::listening(file, fresh_address());
        raw_server = ib_ucm::Id(raw_file);
    });
    ucm::check(raw_server.listen(raw_service));
    cgroup.throttle();

    send_requests(peer, service_of(server), many);
    send_requests(peer, raw_service, many);
    EXPECT_TRUE(wait_until([] {
        const Counts counts = object_counts();
        return counts.at("rdma_ucm/event") == many && counts.at("ib_ucm/event") == many;
    }));
    EXPECT_EQ(cgroup.throttlings(), 0);
    EXPECT_GE(cgroup.usage(), many * (7 * kib / 4 + kib));
}

LIMIT_TEST_F(Charge, AtTheLimitCreateFailsAndNobodyIsKilled) {
    const ucm::Channel file;
    std::pair<int, int> result;
    int count = 1;
    const std::function<void()> work = [&] { result = create_ids(file, count); };
    // Once beforehand, so that the process needs no new page of its own at the limit.
    cgroup.visit(work);
    cgroup.limit(512 * kib);
    count = 10 * many;
    cgroup.visit(work);

    EXPECT_GT(result.first, 0);
    EXPECT_EQ(result.second, ENOMEM);
    EXPECT_EQ(cgroup.ooms(), 0);
}

LIMIT_TEST_F(Charge, AtTheLimitRequestsAreDroppedButAConnectionsEndIsReported) {
    const Gain dropped("ib_cm", "rx_backlog_full");
    cgroup.visit([&] { listener = ucm::listening(channel, fresh_address()); });
    service = service_of(listener);
    const Connection connection = reach(State::passive_established);
    // Less than it has already.
    cgroup.limit(0);
    const int64_t ooms = cgroup.ooms();

    // What the kernel has charged ahead may still pay for one.
    send_requests(peer, service, 4);
    EXPECT_GE(dropped(), 3);
    deliver(peer, connection.remote.dreq());
    for (int64_t taken = dropped(); taken < 4; ++taken) {
        expect_event(EventType::connect_request);
    }
    expect_event(EventType::disconnected);
    EXPECT_EQ(cgroup.ooms(), ooms);

    cgroup.limit(1024 * kib);
    Connection later(peer);
    request(later, later.remote.req(service));
}

} // namespace
} // namespace hawser::peer
