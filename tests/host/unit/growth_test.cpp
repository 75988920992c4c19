// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// How a stress run tells a leak from noise, and whose it is.
#include "tools/stress/growth.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "temporary_tree.h"
#include "tools/stress/id_owners.h"
#include "tools/stress/kernel_gauges.h"
#include "tools/stress/random.h"

namespace hawser::stress {
namespace {

Growth after_readings(std::initializer_list<int64_t> values) {
    Growth growth;
    for (const int64_t value : values) {
        growth.add({{"x", {value, 10}}});
    }
    return growth;
}

TEST(Growth, SuspectsOnlyWhatSetsSixRecordsInARow) {
    EXPECT_EQ(after_readings({5, 15, 25, 35, 45, 55, 65}).describe("x"),
              "x grew in each of 6 cycles, by 60 in all");
    EXPECT_EQ(after_readings({5, 15, 25, 35, 45, 55, 65}).suspects().size(), 1);
    EXPECT_TRUE(after_readings({5, 15, 25, 35, 45, 55}).suspects().empty());
    EXPECT_TRUE(after_readings({0, 9, 18, 27, 36, 45, 54, 63}).suspects().empty());
    EXPECT_TRUE(after_readings({0, 10, 20, 30, 30, 40, 50, 60}).suspects().empty());
    EXPECT_TRUE(after_readings({99, 0, 10, 20, 30, 40, 50, 60}).suspects().empty());
}

TEST(Growth, AcquitsWhatIsGivenBack) {
    Growth growth = after_readings({0, 10, 20, 30, 40, 50, 60});
    growth.acquit(Gauges{{"x", {31}}});
    EXPECT_FALSE(growth.suspects().empty());
    growth.acquit(Gauges{{"x", {30}}});
    EXPECT_TRUE(growth.suspects().empty());
}

TEST(Growth, IsNotFooledByNoiseFarAboveItsStep) {
    Growth growth;
    Random random{1};
    for (int cycle = 0; cycle < 100000; cycle++) {
        growth.add({{"x", {static_cast<int64_t>(random.below(1000000))}}});
        ASSERT_TRUE(growth.suspects().empty()) << cycle;
    }
}

TEST(Growth, NewUsersHideNoLeakOfADriver) {
    const std::string module = "the reference count of the module ";
    Growth growth;
    Gauges previous;
    for (int64_t users = 1; users <= 7; users++) {
        Gauges gauges = {{module + "rdma_ucm", {users}},
                         {module + "ib_uverbs", {users}},
                         {module + "sound", {users}},
                         {module + "leaky", {3 * users}},
                         {"the object count rdma_cm/ids", {users}}};
        allow_for_new_users(growth, previous, gauges);
        growth.add(gauges);
        previous = gauges;
    }
    EXPECT_EQ(growth.suspects(), std::vector{module + "leaky"});
}

TEST(KernelGauges, NameTheCacheOrTheCaller) {
    const TemporaryTree proc;
    proc.write("slabinfo", "slabinfo - version: 2.1\n"
                           "qps   10  16  512  8  1 : tunables 0 0 0 : slabdata  2  2  0\n");
    proc.write("vmallocinfo", "0x1-0x2  12288 ring+0x1/0x9 [drv] pages=2 vmalloc N0=2\n"
                              "0x3-0x4   8192 ring+0x5/0x9 [drv] pages=1 vmalloc\n"
                              "0x5-0x6   8192 unpurged vm_area\n");
    proc.write("meminfo", "MemTotal:  9000 kB\nMemFree:  1000 kB\nSlab:  2000 kB\n");
    proc.write("zoneinfo", "    cpu: 0\n      count:    3\n");
    const int64_t page = getpagesize();
    Counts values;
    for (const auto& [name, gauge] : memory_gauges(proc.root())) {
        values[name] = gauge.value;
    }
    EXPECT_EQ(values,
              (Counts{{"the slab cache qps", 5120},
                      {"vmalloc memory of ring [drv]", 3 * page},
                      {"kmalloc memory in blocks too large for a slab cache", 2048000 - 2 * page},
                      {"memory straight from the page allocator", 6144000 - 3 * page}}));
}

TEST(IdOwners, AreOthersOnlyIfAliveAndNoWorkers) {
    const TemporaryTree tree;
    tree.write("proc/7/comm", "rping\n");
    tree.write("proc/8/comm", "hawser-work0\n");
    tree.write("rdma_cm/connections", "pid=7\tkey=1\npid=7\tproxy_of=1\npid=8\npid=9\n"
                                      "device=a\thandler=on_event [nvme_rdma]\tkey=2\n");
    tree.write("ib_cm/connections", "ended=0\thandler=cma_event [rdma_cm]\n"
                                    "ended=1\thandler=srp_event [ib_srp]\n");
    const IdOwners owners = find_id_owners(tree.root(), tree.root() + "/proc");
    EXPECT_EQ(owners.others, (Counts{{"rping (pid 7)", 1}, {"the module nvme_rdma", 1}}));
    EXPECT_EQ(owners.rest, (Counts{{"hawser-work0 (pid 8)", 1}, {"pid 9, which has ended", 1}}));
}

} // namespace
} // namespace hawser::stress
