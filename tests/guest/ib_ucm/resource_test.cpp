// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Who holds what, and for how long: the module, backlogs, ids under two threads, devices and nodes.

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <atomic>
#include <deque>
#include <future>
#include <set>

#include "ib_ucm/fixture.h"
#include "lib/command.h"
#include "lib/error.h"
#include "support/parameter.h"

namespace hawser::ib_ucm {
namespace {

using namespace std::chrono_literals;
using enum EventType;

const std::string max_backlog = parameter_path("ib_ucm", "max_backlog");

class Module : public GuestTest {
public:
    static void SetUpTestSuite() { IbUcmTest::unload(); }
};

// The one test that runs on both stacks.
TEST_F(Module, OnlyHawserHasItAndAnOpenFileHoldsIt) {
    EXPECT_FALSE(path_exists(sysfs_class));
    const bool loaded = run_command({"modprobe", "ib_ucm"}).status == 0;
    ASSERT_EQ(loaded, deviates("ib-ucm"));
    if (!loaded) {
        return;
    }

    EXPECT_THROW(write_file(max_backlog, "0"), std::system_error);
    EXPECT_EQ(read_file(max_backlog), "1024\n");
    {
        const Channel channel("rxe0");
        const Id id(channel);
        EXPECT_EQ(parse_counts(read_file(std::string(debugfs_root) + "/ib_ucm/objects")),
                  (Counts{{"context", 1}, {"device", 1}, {"event", 0}, {"file", 1}}));
        EXPECT_NE(run_command({"rmmod", "ib_ucm"}).status, 0);
    }
    IbUcmTest::unload();
    EXPECT_FALSE(path_exists(sysfs_class));
    EXPECT_FALSE(path_exists("/dev/infiniband/ucm0"));
}

// The pair's listener has room for one unread request.
class Backlog : public MediumTest {
protected:
    Backlog() {
        const Parameter one("ib_ucm", "max_backlog", "1");
        pair.emplace(route);
    }

    void fill() const {
        ucm::check(pair->active.send_req(pair->req, pair->path, "first"), "SEND_REQ");
        await_unread(1);
    }

    std::optional<Pair> pair;
};
ON_BOTH_MEDIA(Backlog);

IB_UCM_TEST_P(Backlog, AReqThatFindsItFullIsDroppedAndItsResendTaken) {
    fill();
    const int64_t before = drops("rx_backlog_full");
    const Id late(pair->client);
    abi::Req terms = req_terms(pair->service, fresh_qpn());
    terms.remote_cm_response_timeout = cm_time(64ms);
    pair->path.packet_life_time = 8;
    ASSERT_EQ(late.send_req(terms, pair->path, "second"), 0);
    await("the drop", [&] { return drops("rx_backlog_full") > before; });

    EXPECT_EQ(expect(pair->server, req_received).data, padded("first", 92));
    const Event second = expect(pair->server, req_received);
    EXPECT_EQ(second.data, padded("second", 92));
    const Id child = Id::adopt(pair->server, second.id);
    ASSERT_EQ(child.send_rep(pair->rep), 0);
    EXPECT_EQ(expect(pair->client, rep_received).id, late.handle());
}

IB_UCM_TEST_P(Backlog, ASidrReqThatFindsItFullIsRefused) {
    constexpr uint32_t sidr_reject = 2;
    fill();
    const Id late(pair->client);
    ASSERT_EQ(late.send_sidr_req(pair->service, pair->path, 4000, 15), 0);
    EXPECT_EQ(expect(pair->client, sidr_rep_received).sidr_rep.status, sidr_reject);
}

IB_UCM_TEST_P(Backlog, DestroyingAListenerRejectsItsUnreadRequests) {
    fill();
    EXPECT_EQ(pair->listener.destroy().value(), 0U);
    EXPECT_EQ(expect(pair->client, rej_received).rej_reason, rej_consumer);
    EXPECT_EQ(pair->server.get_event().error, EAGAIN);
    EXPECT_EQ(object_counts().at("ib_ucm/context"), 1);
}

class TwoThreads : public MediumTest {
protected:
    static constexpr int rounds = 10;

    // The results of the first and of the second.
    static std::pair<int, int> race(const std::function<int()>& first,
                                    const std::function<int()>& second) {
        std::pair<int, int> results;
        ucm::race([&] { results.first = first(); }, [&] { results.second = second(); });
        return results;
    }

    // Whether the first won. The loser must have got `refusal`.
    static bool first_wins(const std::function<int()>& first, const std::function<int()>& second,
                           int refusal) {
        const auto [one, other] = race(first, second);
        EXPECT_EQ((std::multiset{one, other}), (std::multiset{0, refusal}));
        return one == 0;
    }
};
ON_BOTH_MEDIA(TwoThreads);

IB_UCM_TEST_P(TwoThreads, OfTwoCommandsOnOneIdExactlyOneTakesEffect) {
    Pair pair(route);
    for (int round = 0; round < rounds; ++round) {
        const Id active(pair.client);
        const abi::Req terms = req_terms(pair.service, fresh_qpn());
        const bool left =
            first_wins([&] { return active.send_req(terms, pair.path, "left"); },
                       [&] { return active.send_req(terms, pair.path, "right"); }, EINVAL);
        const Event request = expect(pair.server, req_received);
        EXPECT_EQ(request.data, padded(left ? "left" : "right", 92));

        Id passive = Id::adopt(pair.server, request.id);
        const uint32_t qpn = fresh_qpn();
        const bool first = first_wins([&] { return passive.send_rep(rep_terms(qpn, 1)); },
                                      [&] { return passive.send_rep(rep_terms(qpn, 2)); }, EINVAL);
        expect(pair.client, rep_received);
        ASSERT_EQ(active.send_rtu(), 0);
        EXPECT_EQ(expect(pair.server, rtu_received).uid, first ? 1U : 2U);

        Id twin = Id::adopt(pair.server, request.id);
        first_wins([&] { return passive.destroy().error; }, [&] { return twin.destroy().error; },
                   ENOENT);
        expect(pair.client, dreq_received);
    }
}

IB_UCM_TEST_P(TwoThreads, ADestroyComesBeforeOrAfterACommand) {
    Pair pair(route);
    for (int round = 0; round < rounds; ++round) {
        pair.active = Id(pair.client);
        pair.req.qpn = fresh_qpn();
        pair.rep.qpn = fresh_qpn();
        Id twin = Id::adopt(pair.server, pair.request().id);
        const auto [sent, destroyed] = race([&] { return pair.passive.send_rep(pair.rep); },
                                            [&] { return twin.destroy().error; });
        pair.passive.release();
        EXPECT_EQ(destroyed, 0);
        if (sent == 0) {
            expect(pair.client, rep_received);
        } else {
            EXPECT_EQ(sent, ENOENT);
        }
        EXPECT_EQ(expect(pair.client, rej_received).rej_reason, rej_consumer);
    }
}

IB_UCM_TEST_P(TwoThreads, EachEventGoesToOneReader) {
    constexpr size_t count = 32;
    const Pair pair(route);
    std::deque<Id> clients;
    std::multiset<uint32_t> sent;
    while (clients.size() < count) {
        const abi::Req terms = req_terms(pair.service, fresh_qpn());
        ASSERT_EQ(clients.emplace_back(pair.client).send_req(terms, pair.path), 0);
        sent.insert(terms.qpn);
    }
    await_unread(count);

    std::atomic<size_t> total = 0;
    const auto read_into = [&](std::multiset<uint32_t>& seen) {
        await("the requests", [&] {
            for (auto got = pair.server.get_event(); got.error == 0;
                 got = pair.server.get_event()) {
                seen.insert(got.body.req.remote_qpn);
                ++total;
            }
            return total >= count;
        });
    };
    std::multiset<uint32_t> one;
    std::multiset<uint32_t> other;
    ucm::race([&] { read_into(one); }, [&] { read_into(other); });
    one.merge(other);
    EXPECT_EQ(one, sent);
}

// Both ends of `route` are on a device of the test's own.
class Removal : public IbUcmTest, public testing::WithParamInterface<Medium> {
protected:
    Removal() {
        if (GetParam() == Medium::rxe) {
            device = std::make_unique<SoftDevice>("spare", "spare", std::vector{address + "/24"});
            route = route_between("spare", address, address);
        } else {
            auto spare = std::make_unique<softib::Device>(subnet().fabric, "spare");
            route = route_between(spare->port(), spare->port());
            device = std::move(spare);
        }
    }

    const std::string address = "198.51.100.1";
    std::unique_ptr<RemovableDevice> device;
    Route route;
};
ON_BOTH_MEDIA(Removal);

IB_UCM_TEST_P(Removal, AnOpenFileKeepsItsEventsAndCanOnlyDestroy) {
    Pair pair(route);
    pair.connect();
    const Channel waiting(route.server);
    const Id listener(waiting);
    const Id caller(pair.client);
    const uint64_t service = fresh_service();
    ASSERT_EQ(listener.listen(service), 0);
    ASSERT_EQ(caller.send_req(req_terms(service, fresh_qpn()), pair.path, "unread"), 0);
    ASSERT_TRUE(waiting.readable(scaled(default_timeout)));
    const std::string node = find_node(route.client).value();
    EXPECT_FALSE(waiting.hung_up());

    device->remove();
    EXPECT_FALSE(path_exists(node));
    EXPECT_EQ(find_node(route.client), std::nullopt);
    EXPECT_EQ(object_counts().at("ib_cm/id"), 0);

    const Event unread = expect(waiting, req_received);
    EXPECT_EQ(unread.data, padded("unread", 92));
    Id child = Id::adopt(waiting, unread.id);
    // The caller's id may have been closed first, and its REJ have been in time.
    Reply<Event> last = waiting.get_event();
    if (last.error == 0) {
        EXPECT_EQ(last.body.type(), rej_received);
        last = waiting.get_event();
    }
    EXPECT_EQ(last.error, ENXIO);
    pollfd entry{waiting.fd(), POLLIN, 0};
    EXPECT_EQ(poll(&entry, 1, 0), 1);
    EXPECT_EQ(entry.revents, POLLIN | POLLHUP);

    EXPECT_EQ(waiting.call<uint32_t>(abi::create_id, abi::CreateId{}).error, ENXIO);
    for (Id* id : {&child, &pair.listener, &pair.active, &pair.passive}) {
        EXPECT_EQ(
            (std::vector{id->attributes().error, id->qp_attr(qp_init).error, id->listen(service),
                         id->notify(path_migrated), id->send_req(pair.req, pair.path),
                         id->send_rep(pair.rep), id->send_rtu(), id->send_dreq(), id->send_drep(),
                         id->send_rej(), id->send_mra(20), id->send_lap(pair.path), id->send_apr(),
                         id->send_sidr_req(service, pair.path, 100, 1), id->send_sidr_rep({})}),
            std::vector(15, ENXIO));
        EXPECT_EQ(id->destroy().error, 0);
    }

    // The old file stays dead when the device is back, and is in nobody's way.
    device->add();
    EXPECT_EQ(find_node(route.client), node);
    EXPECT_EQ(listener.attributes().error, ENXIO);
    Pair(route).connect();
}

IB_UCM_TEST_P(Removal, ItEndsABlockedReadAndABusyThread) {
    const Channel idle(route.client);
    check(fcntl(idle.fd(), F_SETFL, 0), "make the file block");
    auto reader = std::async(std::launch::async, [&] { return idle.get_event().error; });

    const Pair pair(route);
    std::atomic<int> requests = 0;
    auto caller = std::async(std::launch::async, [&] {
        for (;; ++requests) {
            const auto created = pair.client.call<uint32_t>(abi::create_id, abi::CreateId{});
            if (created.error != 0) {
                return created.error;
            }
            const Id id = Id::adopt(pair.client, created.body);
            if (const int error = id.send_req(req_terms(pair.service, fresh_qpn()), pair.path)) {
                return error;
            }
        }
    });
    EXPECT_TRUE(wait_until([&] { return requests > 10; }));
    EXPECT_EQ(reader.wait_for(0s), std::future_status::timeout);

    device->remove();
    EXPECT_EQ(reader.get(), ENXIO);
    EXPECT_EQ(caller.get(), ENXIO);
}

IB_UCM_TEST_P(Removal, ItEndsIdsInEveryStateWhileOthersAreDestroyedAndClosed) {
    // Each pair has taken one step more than the one before.
    std::deque<Pair> pairs;
    for (size_t taken = 0; taken <= life_steps.size(); ++taken) {
        pairs.emplace_back(route).path.packet_life_time = 26;
        pairs.back().live(taken);
    }
    pairs.emplace_back(route).ask();

    Pair destroyed(route);
    Pair closed(route);
    std::deque<Id> ids;
    for (int count = 0; count < 20; ++count) {
        for (const Pair* pair : {&destroyed, &closed}) {
            const Id& caller = ids.emplace_back(destroyed.client);
            ASSERT_EQ(caller.send_req(req_terms(pair->service, fresh_qpn()), pair->path), 0);
        }
    }
    await_unread(std::ssize(ids));
    ids.push_back(std::move(destroyed.listener));
    closed.listener.release();

    ucm::race([&] { device->remove(); },
              [&] {
                  // Removal takes a while to reach ib_ucm.
                  EXPECT_TRUE(pairs.front().client.readable(scaled(default_timeout)));
                  closed.server.close();
                  for (Id& id : ids) {
                      EXPECT_EQ(id.destroy().error, 0);
                  }
              });
    EXPECT_EQ(object_counts().at("ib_cm/id"), 0);
    for (Pair& pair : pairs) {
        EXPECT_TRUE(pair.client.hung_up() && pair.server.hung_up());
        for (Id* id : {&pair.listener, &pair.active, &pair.passive}) {
            if (*id) {
                EXPECT_EQ(id->send_dreq(), ENXIO);
                EXPECT_EQ(id->destroy().error, 0);
            }
        }
    }
}

class Node : public IbUcmTest {
protected:
    static struct stat status(const std::string& device) {
        struct stat facts {};
        check(stat(find_node(device).value().c_str(), &facts), "stat");
        return facts;
    }
};

IB_UCM_TEST_F(Node, EachDeviceHasOneForRootAlone) {
    EXPECT_EQ(read_file(std::string(sysfs_class) + "/abi_version"), "5\n");
    EXPECT_EQ(list_directory(sysfs_class),
              (std::vector<std::string>{"abi_version", "ucm0", "ucm1", "ucm2"}));
    unsigned number = 0;
    for (const std::string device : {"rxe0", "near", "far"}) {
        const std::string name = "ucm" + std::to_string(number);
        EXPECT_EQ(read_file(std::string(sysfs_class) + "/" + name + "/ibdev"), device + "\n");
        const struct stat facts = status(device);
        EXPECT_EQ(facts.st_mode, mode_t{S_IFCHR | 0600});
        EXPECT_EQ(facts.st_uid, 0U);
        EXPECT_EQ(facts.st_rdev, makedev(231, 224 + number++));
    }
}

IB_UCM_TEST_F(Node, TheThirtyThirdHasADynamicNumber) {
    std::deque<softib::Device> more;
    while (more.size() < 30) {
        more.emplace_back(subnet().fabric, "more" + std::to_string(more.size()));
    }
    EXPECT_EQ(status("more28").st_rdev, makedev(231, 255));
    EXPECT_EQ(find_node("more29"), "/dev/infiniband/ucm32");
    EXPECT_NE(major(status("more29").st_rdev), 231U);
    Pair(route_between(more[28].port(), more[29].port())).connect();
}

IB_UCM_TEST_F(Node, ThePeerOfARemovedDeviceIsDisconnected) {
    softib::Device spare(subnet().fabric, "spare");
    Pair pair(route_between(subnet().near.port(), spare.port()));
    pair.connect();
    spare.remove();
    expect(pair.client, dreq_received);
    EXPECT_FALSE(pair.client.hung_up());
    EXPECT_TRUE(pair.server.hung_up());
}

} // namespace
} // namespace hawser::ib_ucm
