// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What list, why and watch make of lines that are hard to bring about in a guest.
#include <gtest/gtest.h>

#include "../temporary_tree.h"
#include "lib/history.h"
#include "lib/units.h"
#include "tools/inspect/failures.h"
#include "tools/inspect/removal.h"
#include "tools/inspect/trace.h"

namespace hawser::inspect {
namespace {

using namespace std::chrono_literals;

// The lines have spaces for tabs.
std::vector<Failure> explained(const std::vector<std::string>& lines) {
    std::vector<Record> records;
    for (const std::string& line : lines) {
        records.emplace_back(line, ' ');
    }
    return explain(records, {}, "/absent");
}

TEST(Record, MakesEveryValuePrintable) {
    const Record record("comm=a\\x09b\x1b\xff\\x4\tbare\twas=A\twas=B\tn=-4");
    EXPECT_EQ(record.text("comm"), R"(a\x09b\x1b\xff\\x4)");
    EXPECT_EQ(record.all("was"), (std::vector<std::string>{"A", "B"}));
    EXPECT_EQ(record.number("n"), -4);
    EXPECT_FALSE(record.has("bare"));
}

TEST(Age, ReadsAsPeopleTypeIt) {
    EXPECT_EQ(age_text(1999ms), "1999ms");
    EXPECT_EQ(age_text(90s), "90s");
    EXPECT_EQ(age_text(179s), "2m");
    EXPECT_EQ(parse_duration(age_text(47h)), 47h);
    EXPECT_EQ(age_text(72h), "3d");
}

TEST(Explain, NamesTheCause) {
    const std::pair<const char*, const char*> cases[] = {
        {"ib_cm what=rejected state=SIDR_REQ_SENT reason=1", "no_listener peer_stack"},
        {"ib_cm what=rejected state=SIDR_REQ_SENT reason=2", "application_reject peer_application"},
        {"ib_cm what=rejected state=SIDR_REQ_SENT reason=8", "rejected peer"},
        {"ib_cm what=rejected state=REP_SENT reason=4", "gave_up peer"},
        {"ib_cm what=refused state=SIDR_REQ_RCVD reason=2", "application_reject local_application"},
        {"ib_cm what=refused state=REQ_RCVD reason=8", "no_listener local_stack"},
        {"ib_cm what=refused state=REQ_RCVD reason=12", "rejected local"},
        {"ib_cm what=timeout state=MRA_REQ_RCVD", "slow_peer peer_application"},
        {"ib_cm what=timeout state=CLOSING", "silent_peer peer"},
        {"ib_cm what=withdrawn state=REQ_SENT resends=3", "silent_peer peer"},
        {"ib_cm what=ousted state=REP_SENT", "port_full local_stack"},
        {"rdma_cm what=unreachable status=-110", "silent_peer peer"},
        {"rdma_cm what=backlog_full", "backlog_full local_application"},
        {"rdma_cm what=unheard_of status=-22", "error local_stack"},
    };
    for (const auto& [line, expected] : cases) {
        const Failure failure = explained({std::string("layer=") + line}).at(0);
        EXPECT_EQ(failure.cause + " " + failure.by, expected) << line;
    }
}

TEST(Explain, JoinsOnlyLinesOnTheSameEventOfOneId) {
    const auto failures = explained({
        "age_ms=1 layer=ib_cm what=timeout device=a id=1 state=DREQ_SENT",
        "age_ms=1 layer=rdma_cm what=disconnected device=a id=1 pid=7 comm=twin",
        "age_ms=3 layer=rdma_cm what=disconnected device=b id=1 pid=8 comm=elsewhere",
        "age_ms=2 layer=rdma_cm what=rejected device=a id=1 pid=7 comm=earlier",
    });
    ASSERT_EQ(failures.size(), 3U);
    EXPECT_EQ(failures[0].owner.name, "elsewhere");
    EXPECT_EQ(failures[1].owner.name, "earlier");
    EXPECT_EQ(failures[2].owner.name, "twin");
    EXPECT_NE(failures[2].text.find("the disconnect"), std::string::npos);
}

TEST(Explain, HeadsAFailureWithItsEnds) {
    const auto heading = [](const std::string& fields) {
        const std::string text = to_text(explained({"age_ms=90000 device=d " + fields}).at(0));
        return text.substr(0, text.find('\n'));
    };
    EXPECT_EQ(heading("layer=ib_cm passive=1 count=3 span_ms=5 service=0a peer_lid=4"),
              "90s ago  d  *:0xa <- lid 4  (3 times in 5ms)");
    EXPECT_EQ(heading("layer=rdma_cm src=[::]:0 dst=[2001:db8::1]:80 handler=f[nvme_rdma]"),
              "90s ago  d  * -> [2001:db8::1]:80  [nvme_rdma]");
}

TEST(Blockers, AreFoundFromTheStackOfTheRemoval) {
    const auto blamed = [](std::vector<std::string> inner, const std::vector<Connection>& live) {
        inner.insert(inner.end(), {"remove_client_context+0x1/0x2 [ib_core]",
                                   "disable_device+0x1/0x2 [ib_core]", "f+0x1/0x2 [rdma_rxe]"});
        const Task bystander{8, "dd", 'D', {"g+0x1/0x2 [ext4]"}};
        std::string all;
        for (const Blocker& blocker : find_blockers(
                 {{"d"}, {bystander, {9, "rdma", 'D', inner}}, {{7, "app", 'S', {}}}}, live)) {
            all += blocker.kind + " " + blocker.owner.text();
        }
        return all;
    };
    Connection stuck;
    stuck.layer = "rdma_cm";
    stuck.owner.name = "rds";
    stuck.removing = stuck.in_callback = true;

    EXPECT_EQ(blamed({"ib_uverbs_remove_one+0x1/0x2 [ib_uverbs]"}, {}), "process app[7]");
    EXPECT_EQ(blamed({"wait+0x1/0x2 [nvme_core]", "remove_one+0x1/0x2 [nvme_rdma]"}, {}),
              "module [nvme_rdma]");
    EXPECT_EQ(blamed({"cma_device_remove+0x1/0x2 [rdma_cm]"}, {stuck}), "callback [rds]");
}

TEST(Trace, TakesNoProcessNameForAnEvent) {
    const auto event = parse_trace_line(
        " 1: icm_drop: xx-12      [001] d..1.  17.000250: cm_state: id=00ab IDLE -> LISTEN");
    ASSERT_TRUE(event);
    EXPECT_EQ(event->time, 17000250us);
    EXPECT_TRUE(to_text(*event).ends_with("state    IDLE -> LISTEN\n"));
    EXPECT_FALSE(parse_trace_line("  1: icm_drop: x"));
    EXPECT_FALSE(parse_trace_line("CPU: 1 EVENTS]"));
    EXPECT_EQ(parse_trace_line("CPU:1 [LOST 42 EVENTS]").value().details.at(0).second, "42");
}

TEST(Histories, AreEmptyOnStockAndPrintableOtherwise) {
    const TemporaryTree debugfs;
    EXPECT_EQ(dump_histories(debugfs.root()), "");
    debugfs.write("ib_cm/failures", "what=stale\tcomm=\xa0\n");
    EXPECT_EQ(dump_histories(debugfs.root()), "== ib_cm/failures\nwhat=stale comm=\\xa0\n");
}

} // namespace
} // namespace hawser::inspect
