// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The files that a run leaves, read back by bash and by Python's XML parser.
#include <gtest/gtest.h>

#include "lib/child.h"
#include "lib/command.h"
#include "lib/text.h"
#include "temporary_tree.h"
#include "tools/bench/report.h"
#include "tools/results/store.h"
#include "tools/stress/journal.h"
#include "tools/stress/report.h"

namespace hawser {
namespace {

using Strings = std::vector<std::string>;

const std::string hostile = "<b a=\"'\">&amp;]]>\x1b[2J\r\n\xff\\";

results::Record failed_stress() {
    stress::Report report;
    report.options.seed = 4294967295;
    report.findings = {{stress::Finding::Kind::hang, 3, hostile}};
    return to_record(report);
}

class Store : public testing::Test {
protected:
    std::string at(const std::string& name) const { return tree_.root() + "/" + name; }

    // Prints a Python expression about `suite`, the record's <testsuite>.
    std::string ask_junit(const results::Record& record, const std::string& expression) const {
        results::save({at("new/junit.xml"), at("out")}, record);
        return check_command(
            {"/usr/bin/python3", "-c",
             "import sys, xml.etree.ElementTree as tree\n"
             "suite = tree.parse(sys.argv[1]).getroot()[0]\n"
             "counts = [suite.get(key) for key in ('tests', 'failures', 'errors')]\n"
             "print(" +
                 expression + ", end='')",
             at("new/junit.xml")});
    }

    TemporaryTree tree_;
};

TEST_F(Store, APassLeavesOneFileAndReplacesNone) {
    const results::Record record = to_record(stress::Report());
    EXPECT_FALSE(record.failed());
    results::save({"", at("a/b")}, record);
    results::save({"", at("a/b")}, record);
    EXPECT_EQ(list_directory(at("a/b")), (Strings{"stress-2.json", "stress.json"}));
    EXPECT_EQ(read_file(at("a/b/stress.json")), record.json);
}

TEST_F(Store, EachFailureGetsItsOwnFolder) {
    EXPECT_EQ(results::save_failure({"", at("")}, failed_stress(), {}), at("stress-failure"));
    EXPECT_EQ(results::save_failure({"", at("")}, failed_stress(), {}), at("stress-failure-2"));
    EXPECT_EQ(list_directory(at("stress-failure")),
              (Strings{"ids.txt", "kernel-ids.txt", "kernel.log", "replay.sh", "report.txt", "seed",
                       "stress.json"}));
    EXPECT_EQ(read_file(at("stress-failure/seed")), "4294967295\n");
}

TEST_F(Store, TheReplayGetsEveryWordAsItWas) {
    std::string every_byte;
    for (int byte = 1; byte < 256; byte++) {
        every_byte += static_cast<char>(byte);
    }
    const Strings words = {"", "a b", "it's", "$(id)", "~", "*", "{a,b}", "\nab", every_byte};
    Strings replay = {"printf", "%s|"};
    replay.insert(replay.end(), words.begin(), words.end());
    results::save_failure({"", at("")}, failed_stress(), replay);
    EXPECT_EQ(check_command({"bash", at("stress-failure/replay.sh")}), join(words, "|") + "|");
}

TEST_F(Store, TheCheckLeavesNothing) {
    results::check_writable({at("a/b/junit.xml"), at("c/d")});
    EXPECT_THROW(results::check_writable({at("c"), at("c/d")}), std::system_error);
    EXPECT_THROW(results::check_writable({at(""), ""}), std::system_error);
    EXPECT_EQ(list_directory(at("")), Strings{});
}

TEST_F(Store, HostileTextStaysTextInJunit) {
    EXPECT_EQ(ask_junit(failed_stress(), "*counts, suite.find('testcase/failure').get('message')"),
              "1 1 0 hang: " + printable(hostile));
    EXPECT_EQ(ask_junit(failed_stress(), "suite.findtext('system-out')"), failed_stress().text);
}

TEST_F(Store, AnInterruptedRunIsNoPassInJunit) {
    stress::Report report;
    report.signal = 2;
    EXPECT_EQ(ask_junit(to_record(report), "*counts"), "2 0 1");
    EXPECT_EQ(list_directory(at("out")), Strings{"stress.json"});
}

TEST_F(Store, BenchHasACaseForEachPhaseAndStack) {
    bench::Report report;
    report.options.setups = {{Stack::stock, Stack::stock}, {Stack::hawser, Stack::hawser}};
    bench::Sample sample;
    sample.phase = "connect";
    report.add({"burst", 9}, 1, sample);
    sample.finished = false;
    report.add({"burst", 9}, 0, sample);
    report.kernel_log = {hostile};
    EXPECT_EQ(ask_junit(to_record(report),
                        "*counts, [case.get('name') for case in suite.findall('*[failure]')]"),
              "3 2 0 ['burst:9 connect, stock stack', 'kernel log']");
}

TEST(Journal, HasWhatAnotherProcessNoted) {
    stress::journal::open();
    Child child("noter", [](const Link&) {
        stress::journal::note(stress::journal::new_id(), hostile, "REJECTED", 28);
    });
    EXPECT_EQ(child.link().receive(), std::nullopt);
    const Strings lines = split(stress::journal::text(), '\n');
    ASSERT_EQ(lines.size(), 3U);
    EXPECT_EQ(lines[1], printable(hostile));
    EXPECT_TRUE(lines[2].ends_with("] REJECTED(28)")) << lines[2];
}

TEST(Journal, KeepsTheLatest) {
    stress::journal::open();
    stress::journal::note(1, "old", "bind", 0);
    for (size_t step = 0; step < stress::journal::capacity; step++) {
        stress::journal::note(2, "new", "listen", 0);
    }
    const Strings lines = split(stress::journal::text(), '\n');
    ASSERT_EQ(lines.size(), stress::journal::capacity + 2);
    EXPECT_EQ(lines[1], "new");
}

} // namespace
} // namespace hawser
