// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What list, why and watch make of lines that are hard to bring about in a guest.
#include <gtest/gtest.h>

#include "../temporary_tree.h"
#include "lib/history.h"
#include "lib/units.h"
#include "tools/inspect/failures.h"
#include "tools/inspect/removal.h"
#include "tools/inspect/table.h"
#include "tools/inspect/trace.h"

namespace hawser::inspect {
namespace {

using namespace std::chrono_literals;

// The lines have spaces for tabs.
Failure explained(const std::string& line) {
    return Failure::of(Record(line, ' '));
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

TEST(Explain, HasWordsForWhatNoGuestTestShows) {
    const std::pair<const char*, const char*> cases[] = {
        {"what=no_listener by=local_stack detail=qp_type", "another type of QP"},
        {"what=no_route by=local_stack detail=path status=-110", "none to the peer: Connection"},
        {"what=no_route by=local_stack detail=way_back", "No way back"},
        {"what=send_failed detail=no_room message=rtu", "send the confirmation: the port had"},
        {"what=send_failed detail=driver message=drep", "the driver failed"},
        {"what=slow_application detail=backlogged", "waits its turn"},
        {"what=rejected by=local reason=12 reason_text=GID", "this host, with reason 12, GID."},
        {"what=error detail={x} status=-22", "the event '{x}': Invalid argument."},
        {"what=unheard_of", "too old to explain"},
    };
    for (const auto& [line, words] : cases) {
        EXPECT_NE(explained(line).text.find(words), std::string::npos) << explained(line).text;
    }
}

TEST(Explain, HeadsAFailureWithItsEnds) {
    const auto heading = [](const std::string& fields) {
        const std::string text = to_text(explained("age_ms=90000 device=d " + fields));
        return text.substr(0, text.find('\n'));
    };
    EXPECT_EQ(heading("passive=1 count=3 span_ms=5 service=0a peer_lid=4"),
              "90s ago  d  *:0xa <- lid 4  (3 times in 5ms)");
    EXPECT_EQ(heading("count=1 dst=[2001:db8::1]:80 module=nvme_rdma"),
              "90s ago  d  * -> [2001:db8::1]:80  [nvme_rdma]");
    EXPECT_EQ(heading("wait_ms=8000 local=::ffff:192.0.2.1 peer=fe80::1 handler=f[ib_srp]"),
              "now  d  192.0.2.1 -> fe80::1  [ib_srp]  (waiting for 8s)");
}

TEST(Network, ContainsWhatStartsLikeIt) {
    EXPECT_TRUE(Network::parse("192.0.2.77/25").contains("192.0.2.127"));
    EXPECT_FALSE(Network::parse("192.0.2.77/25").contains("192.0.2.128"));
    EXPECT_FALSE(Network::parse("192.0.2.1").contains("192.0.2.0"));
    EXPECT_FALSE(Network::parse("0.0.0.0/0").contains("2001:db8::1"));
    EXPECT_TRUE(Network::parse("2001:db8::/32").contains("2001:db8:1::1"));
    EXPECT_FALSE(Network::parse("::/0").contains("lid 3"));
    EXPECT_THROW(Network::parse("192.0.2.0/"), std::invalid_argument);
}

TEST(Filter, TakesAnOwnerAsPeopleTypeIt) {
    const auto matches = [](const char* typed, const Owner& owner) {
        Filter filter;
        filter.owner = typed;
        return filter.matches({"", {}, {}, owner});
    };
    EXPECT_TRUE(matches("nvme-rdma", {0, "nvme_rdma"}));
    EXPECT_TRUE(matches("prometheus-node-exporter", {7, "prometheus-node"}));
    EXPECT_FALSE(matches("a-b", {7, "a_b"}));
    EXPECT_FALSE(matches("0", {}));
}

TEST(Table, OnlyEverWidens) {
    Table table;
    const auto line_with = [&](const char* state) {
        Connection connection;
        connection.state = state;
        table.add(connection);
        const std::string lines = table.take();
        return lines.substr(lines.find(state));
    };
    EXPECT_TRUE(line_with("IDLE").starts_with("IDLE   *"));
    EXPECT_TRUE(line_with("ESTABLISHED").starts_with("ESTABLISHED  *"));
    EXPECT_TRUE(line_with("IDLE").starts_with("IDLE         *"));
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
    const auto named = parse_trace_line("               x-12      [001] d..1.  17.000250: "
                                        "cm_state: A -> B\tpid=1\tcomm=: icm_drop: ");
    ASSERT_TRUE(named);
    EXPECT_EQ(named->type + named->subject.owner.name, "state: icm_drop: ");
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
