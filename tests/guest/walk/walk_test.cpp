// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Random walks on both user ABIs and both kinds of device, with kills and unplugs mixed in.
//
// A walk lasts HAWSER_WALK_SECONDS, and then for as long as it takes to reach its goals. So a slow
// machine walks as deep as a fast one. HAWSER_SEED gives the seed, which is otherwise new.
#include "walk/walk.h"

#include <algorithm>
#include <cstdio>
#include <thread>

#include "lib/command.h"
#include "lib/text.h"
#include "lib/wait.h"
#include "support/guest_test.h"
#include "support/machine.h"
#include "walk/victims.h"

namespace hawser::walk {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr unsigned walker_threads = 6;

class RandomWalk : public GuestTest {
protected:
    void walk(const Frontend& frontend, const std::vector<RemovableDevice*>& devices) {
        std::printf("HAWSER_SEED=%s\n", std::to_string(seed_).c_str());
        RecordProperty("seed", std::to_string(seed_));
        goals_ = frontend.goals();
        goals_.insert(goals_.end(), {{frontend.connected(), 20},
                                     {"destroy", 50},
                                     {"won destroy", 5},
                                     {"lost destroy", 5},
                                     {"close", 3},
                                     {"EINTR", 1},
                                     {"ENXIO", 1},
                                     {"kill", 1},
                                     {"recovery from unplug", 1}});
        {
            Victims victims(frontend, seed_);
            const std::jthread killer([&](const std::stop_token& stop) {
                guarded(ledger_, [&] { keep_killing(frontend, victims, stop); });
            });
            const std::jthread hotplug([&](const std::stop_token& stop) {
                guarded(ledger_, [&] { keep_unplugging(frontend, devices, stop); });
            });
            const auto end = Clock::now() + length_;
            const auto deadline = end + scaled(15s);
            Walk(frontend, ledger_, seed_).run(walker_threads, [&] {
                return Clock::now() > deadline || (Clock::now() > end && unmet_goals().empty());
            });
        }

        std::printf("%s\n", ledger_.totals().c_str());
        ASSERT_EQ(join(ledger_.findings(), "\n"), "");
        EXPECT_EQ(join(unmet_goals(), ", "), "") << "the walk saw too few of these";
        frontend.listen_everywhere();
    }

private:
    std::vector<std::string> unmet_goals() const {
        std::vector<std::string> unmet;
        for (const Goal& goal : goals_) {
            if (ledger_.total(goal.what) < goal.times) {
                unmet.emplace_back(goal.what);
            }
        }
        return unmet;
    }

    // Disturbances go by progress and not by time, so that they never crowd it out.
    bool await_connections(const Frontend& frontend, uint64_t more, const std::stop_token& stop) {
        const uint64_t wanted = ledger_.total(frontend.connected()) + more;
        while (!stop.stop_requested() && ledger_.total(frontend.connected()) < wanted) {
            std::this_thread::sleep_for(10ms);
        }
        return !stop.stop_requested();
    }

    void keep_killing(const Frontend& frontend, Victims& victims, const std::stop_token& stop) {
        for (uint64_t pause = 3; await_connections(frontend, pause, stop); pause = 30) {
            victims.kill_one();
            ledger_.count("kill");
        }
    }

    void keep_unplugging(const Frontend& frontend, const std::vector<RemovableDevice*>& devices,
                         const std::stop_token& stop) {
        Random random({seed_, walker_threads});
        for (uint64_t pause = 10; await_connections(frontend, pause, stop);
             pause = 50 + random.below(100)) {
            RemovableDevice& device = *devices.at(random.below(devices.size()));
            device.remove();
            device.add();
            if (await_connections(frontend, 10, stop)) {
                ledger_.count("recovery from unplug");
            }
        }
    }

    const uint64_t seed_ =
        number_setting("HAWSER_SEED", Clock::now().time_since_epoch().count() % 1'000'000'000);
    const std::chrono::seconds length_{number_setting("HAWSER_WALK_SECONDS", 1)};
    Ledger ledger_;
    std::vector<Goal> goals_;
};

class RxeWalk : public RandomWalk {
protected:
    const RoceEnds ends{"walk0", {"198.51.100.1", "198.51.100.2"}};
    SoftDevice device{ends.device, "walk0-net", {ends.ips[0] + "/24", ends.ips[1] + "/24"}};
};

class SoftibWalk : public RandomWalk {
protected:
    const softib::Fabric fabric;
    softib::Device left{fabric, "left"};
    softib::Device right{fabric, "right"};
    const IbEnds ends{left.port(), right.port()};
};

// Other suites follow in the same boot, and some unload ib_cm.
struct IbUcmLoaded {
    IbUcmLoaded() { load_module("ib_ucm"); }
    ~IbUcmLoaded() { EXPECT_EQ(run_command({"rmmod", "ib_ucm"}).status, 0); }
};

TEST_F(RxeWalk, RdmaUcm) {
    walk(*rdma_frontend(ends), {&device});
}

HAWSER_ONLY_TEST_F(RxeWalk, IbUcm, "ib-ucm") {
    const IbUcmLoaded loaded;
    walk(*ib_frontend(ends), {&device});
}

HAWSER_ONLY_TEST_F(SoftibWalk, RdmaUcm, "route-cancel") {
    walk(*rdma_frontend(ends), {&left, &right});
}

HAWSER_ONLY_TEST_F(SoftibWalk, IbUcm, "ib-ucm") {
    const IbUcmLoaded loaded;
    walk(*ib_frontend(ends), {&left, &right});
}

} // namespace
} // namespace hawser::walk
