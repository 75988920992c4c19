// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Reading what the kernel shows: its log, the loaded stack and the object counts.
#include <gtest/gtest.h>

#include "lib/kernel_log.h"
#include "lib/objects.h"
#include "lib/stack.h"
#include "temporary_tree.h"

namespace hawser {
namespace {

using Strings = std::vector<std::string>;

bool problem(const std::string& text, int priority = 4) {
    return is_problem(parse_log_record(std::to_string(priority) + ",1,2,-;" + text + "\n").value());
}

TEST(KernelLog, ParsesARecordAndLeavesItsProperties) {
    const auto record = parse_log_record("6,339,5140900,-,caller=T1;added; up\n SUBSYSTEM=net\n");
    ASSERT_TRUE(record);
    EXPECT_EQ(record->level, 6);
    EXPECT_TRUE(record->from_kernel);
    EXPECT_EQ(record->text, "added; up");
}

TEST(KernelLog, RefusesWhatIsNoRecord) {
    for (const char* raw : {"", "text", "6,1,2,-", ";text", "x,1,2,-;text", "6;text"}) {
        EXPECT_FALSE(parse_log_record(raw)) << raw;
    }
}

TEST(KernelLog, FindsEachKindOfProblem) {
    for (const char* text : {
             "WARNING: CPU: 1 PID: 7 at kmod/ib_cm/id.c:10 cm_id_end+0x1/0x2 [ib_cm]",
             "WARNING: possible circular locking dependency detected",
             "BUG: KASAN: slab-use-after-free in cm_id_end+0x1/0x2",
             "BUG kmalloc-512 (Tainted: G           O      ): Poison overwritten",
             "[Right Redzone overwritten] 0xffff888003a0-0xffff888003a1 @offset=8",
             "kernel BUG at lib/list_debug.c:29!",
             "Oops: 0002 [#1] PREEMPT SMP NOPTI",
             "general protection fault, probably for non-canonical address 0x6b6b6b6b6b6b6b6b",
             "UBSAN: array-index-out-of-bounds in fsm.c:1:2",
             "ODEBUG: free active (active state 0) object type: timer_list",
             "refcount_t: underflow; use-after-free.",
             "kmemleak: 2 new suspected memory leaks (see /sys/kernel/debug/kmemleak)",
             "INFO: task hawser:99 blocked for more than 120 seconds.",
             "rcu: INFO: rcu_preempt self-detected stall on CPU",
             "rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:",
             "watchdog: BUG: soft lockup - CPU#0 stuck for 22s!",
             "unregister_netdevice: waiting for hawser0 to become free. Usage count = 2",
         }) {
        EXPECT_TRUE(problem(text)) << text;
    }
}

TEST(KernelLog, PassesOrdinaryMessages) {
    for (const char* text : {
             "infiniband hawser0: set active",
             "hawser0 speed is unknown, defaulting to 1000",
             "ib_cm: loading out-of-tree module taints kernel.",
             "DEBUG: the device is up",
         }) {
        EXPECT_FALSE(problem(text)) << text;
    }
}

TEST(KernelLog, PassesWhatAProcessWrote) {
    constexpr int user_warning = 12;
    EXPECT_FALSE(problem("WARNING: low on tea", user_warning));
}

TEST(Stack, IsToldByTheModulesVersions) {
    const TemporaryTree modules;
    EXPECT_EQ(loaded_stack(modules.root()), Stack::none);
    modules.write("ib_cm/refcnt", "0\n");
    EXPECT_EQ(loaded_stack(modules.root()), Stack::stock);
    modules.write("rdma_cm/version", "hawser-0.1.0\n");
    EXPECT_EQ(loaded_stack(modules.root()), Stack::mixed);
    modules.write("ib_cm/version", "hawser-0.1.0\n");
    EXPECT_EQ(loaded_stack(modules.root()), Stack::hawser);
    modules.write("rdma_ucm/version", "5.0\n");
    EXPECT_EQ(loaded_stack(modules.root()), Stack::mixed);
}

TEST(ObjectCounts, ComeFromEveryModule) {
    const TemporaryTree debugfs;
    EXPECT_EQ(object_counts(debugfs.root() + "/absent"), Counts{});
    debugfs.write("ib_cm/objects", "id 3\nport 1\n");
    debugfs.write("ib_cm/counters", "rx_malformed 9\n");
    debugfs.write("rdma_cm/objects", "id -1\n");
    EXPECT_EQ(object_counts(debugfs.root()),
              (Counts{{"ib_cm/id", 3}, {"ib_cm/port", 1}, {"rdma_cm/id", -1}}));
    EXPECT_EQ(counters("ib_cm", debugfs.root()), (Counts{{"rx_malformed", 9}}));
}

TEST(ObjectCounts, RefuseOtherLines) {
    for (const char* text : {"id", "id x", "id 1x", "id 1 2"}) {
        EXPECT_THROW(parse_counts(text), std::runtime_error) << text;
    }
}

TEST(ObjectCounts, DifferInEitherDirection) {
    const Counts before = {{"m/gone", 1}, {"m/lingering", 0}, {"m/same", 2}};
    const Counts after = {{"m/lingering", 4}, {"m/new", 3}, {"m/same", 2}};
    EXPECT_EQ(count_differences(before, after),
              (Strings{"m/gone is 0, was 1", "m/new is 3, was 0"}));
    EXPECT_EQ(count_differences(before, after, Lingering::compare).size(), 3U);
}

TEST(ObjectCounts, AreInExcessWhenAboveTheBaselineOrNegative) {
    const Counts before = {{"m/fewer", 5}, {"m/more", 1}, {"m/negative", 0}};
    const Counts after = {{"m/fewer", 2}, {"m/lingering", 1}, {"m/more", 2}, {"m/negative", -1}};
    EXPECT_EQ(
        count_excesses(before, after),
        (Strings{"m/lingering is 1, was 0", "m/more is 2, was 1", "m/negative is -1, was 0"}));
}

} // namespace
} // namespace hawser
