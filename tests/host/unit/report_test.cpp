// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The two forms of a stress report.
#include "tools/stress/report.h"

#include <gtest/gtest.h>

#include <csignal>
#include <nlohmann/json.hpp>

namespace hawser::stress {
namespace {

Report passing_report() {
    Report report;
    report.options.seed = 42;
    report.stack = Stack::stock;
    report.kernel = "6.12.0";
    report.cycles = 3;
    report.elapsed = 4.25;
    report.seconds = {1, 2, 0.5, 0.25, 0.125};
    report.least_load = Load{100, 4, 2};
    Totals& totals = report.by_api.front();
    totals.tallies = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    totals.removed_in.at(static_cast<size_t>(State::established)) = 600;
    totals.removed_in.at(static_cast<size_t>(State::bound)) = 3;
    return report;
}

Report report_with_hostile_text() {
    const std::string hostile = "a\033[2J\n\"\xff";
    Report report = passing_report();
    const Task task{77, hostile, 'D', {hostile}};
    report.findings.push_back({Finding::Kind::hang, 4, hostile, {hostile}, {task}, {task}});
    return report;
}

TEST(Report, PassesOnlyWithNoFindingAndNoSignal) {
    Report report = passing_report();
    EXPECT_EQ(report.verdict(), "pass");
    report.signal = SIGINT;
    EXPECT_EQ(report.verdict(), "interrupted");
    report.findings.push_back({Finding::Kind::leak, 1, "x"});
    EXPECT_EQ(report.verdict(), "fail");
}

TEST(Report, SummarisesTheRemovalsInText) {
    const std::string text = to_text(passing_report());
    for (const char* piece : {"at least 100 connections, 4 messages and 2 handshakes",
                              " 603, and 9", "  established           600\n", "pass (seed 42)\n"}) {
        EXPECT_NE(text.find(piece), std::string::npos) << piece << " in\n" << text;
    }
}

// Keys may be added to version 1, but none of these may change.
TEST(Report, KeepsVersionOneOfItsJson) {
    auto expected = nlohmann::json::parse(R"({
        "format_version": 1, "command": "stress", "result": "pass", "seed": 42, "stack": "stock",
        "kernel": "6.12.0", "workers": 2, "connections": 100, "cycles": 3,
        "device": "hawser0", "removal": "link", "rank": 0, "ranks": 1, "removals": [],
        "seconds": {"total": 4.25, "add": 1.0, "connect": 2.0, "churn": 0.5, "remove": 0.25,
                    "audit": 0.125},
        "least_at_removal": {"connections": 100, "messages": 4, "handshakes": 2},
        "totals": {"established": 1, "rejected": 2, "disconnected": 3, "destroyed": 4,
                   "messages": 5, "events": 6, "wildcard_requests": 7, "address_requests": 8,
                   "unaccepted_at_removal": 9},
        "removed_by_state": {"bound": 3, "established": 600},
        "driver": "rxe", "transfers": 0, "workloads": [], "module_references_checked": false,
        "kernel_memory_checked": false, "object_counts_waived_for": [],
        "object_counts_checked": false, "findings": [], "api": "rdma_ucm"})");
    expected["by_api"]["rdma_ucm"] = {{"totals", expected["totals"]},
                                      {"removed_by_state", expected["removed_by_state"]}};
    EXPECT_EQ(nlohmann::json::parse(to_json(passing_report())).dump(), expected.dump());
}

TEST(Report, SaysWhatOtherUsersKeptFromBeingChecked) {
    Report report = passing_report();
    report.objects_checked = report.growth_checked = true;
    report.objects_waived_for = {"rping (pid 7)"};
    const auto json = nlohmann::json::parse(to_json(report));
    EXPECT_FALSE(json["object_counts_checked"].get<bool>());
    EXPECT_FALSE(json["module_references_checked"].get<bool>());
    EXPECT_NE(to_text(report).find("Not checked    object counts (the excess may belong to rping "
                                   "(pid 7)), references on rdma_ucm"),
              std::string::npos);
}

TEST(Report, GivesEachApisShareAndTheirSum) {
    Report report = passing_report();
    report.options.apis = {Api::rdma_ucm, Api::ib_ucm};
    report.by_api.back().tallies = {10, 20, 30, 40};

    const auto json = nlohmann::json::parse(to_json(report));
    EXPECT_EQ(json["api"].get<std::string>(), "both");
    EXPECT_EQ(json["totals"]["rejected"].get<int>(), 22);
    EXPECT_EQ(json["by_api"]["rdma_ucm"]["totals"]["rejected"].get<int>(), 2);
    EXPECT_EQ(json["by_api"]["ib_ucm"]["totals"]["rejected"].get<int>(), 20);

    const std::string text = to_text(report);
    for (const char* piece : {"Connections    11 established", "  ib_ucm       10 established"}) {
        EXPECT_NE(text.find(piece), std::string::npos) << piece << " in\n" << text;
    }
}

TEST(Report, KeepsForeignTextHarmlessOnATerminal) {
    const std::string text = to_text(report_with_hostile_text());
    EXPECT_EQ(text.find_first_of("\033\xff"), std::string::npos);
    EXPECT_EQ(text.find("\n\""), std::string::npos);
    EXPECT_NE(text.find(R"(uverbs file: a\x1b[2J\x0a"\xff (pid 77))"), std::string::npos) << text;
}

TEST(Report, KeepsForeignTextValidInJson) {
    const auto finding = nlohmann::json::parse(to_json(report_with_hostile_text()))["findings"][0];
    for (const char* path :
         {"/message", "/details/0", "/blocked/0/name", "/blocked/0/stack/0", "/holders/0/name"}) {
        EXPECT_EQ(finding.at(nlohmann::json::json_pointer(path)).get<std::string>(),
                  R"(a\x1b[2J\x0a"\xff)")
            << path;
    }
}

} // namespace
} // namespace hawser::stress
