// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The benchmark's statistics, and the two forms of its report.
#include <gtest/gtest.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <numeric>

#include "tools/bench/report.h"

namespace hawser::bench {
namespace {

std::vector<Sample> rounds_of(std::initializer_list<double> times) {
    std::vector<Sample> samples;
    for (const double time : times) {
        Sample& sample = samples.emplace_back();
        sample.phase = "connect";
        sample.round = samples.size();
        sample.done = 10;
        sample.elapsed = time;
    }
    return samples;
}

Report comparison(const std::vector<Sample>& stock, const std::vector<Sample>& ours) {
    Report report;
    report.options.rounds = stock.size();
    report.options.setups = {{Stack::stock, Stack::stock}, {Stack::hawser, Stack::stock}};
    for (size_t setup = 0; setup < 2; setup++) {
        for (const Sample& sample : setup == 0 ? stock : ours) {
            report.add({"burst", 10}, setup, sample);
        }
    }
    return report;
}

TEST(BenchStatistics, TheMedianOfAnEvenNumberIsBetweenTheMiddleTwo) {
    EXPECT_FALSE(spread_of({}));
    EXPECT_EQ(spread_of({9, 1, 2})->median, 2);
    const Spread spread = spread_of({9, 1, 4, 2}).value();
    EXPECT_EQ(spread.median, 3);
    EXPECT_EQ(spread.least, 1);
    EXPECT_EQ(spread.most, 9);
}

TEST(BenchStatistics, APercentileIsOneOfTheValues) {
    std::vector<double> values(200);
    std::iota(values.rbegin(), values.rend(), 1);
    EXPECT_EQ(percentile(values, 50), 100);
    EXPECT_EQ(percentile(values, 99), 198);
    EXPECT_EQ(percentile({3, 7}, 99), 7);
    EXPECT_EQ(percentile({3}, 50), 3);
    EXPECT_EQ(percentile({}, 50), std::nullopt);
}

TEST(BenchStatistics, RatiosAreTakenWithinARound) {
    // The ratio of the medians would be 4.
    const Ratio ratio = paired_ratio(rounds_of({2, 8, 30}), rounds_of({2, 1, 10})).value();
    EXPECT_EQ(ratio.spread.median, 3);
    EXPECT_EQ(ratio.bound, Bound::exact);

    auto second_only = rounds_of({1, 4});
    second_only.erase(second_only.begin());
    EXPECT_EQ(paired_ratio(rounds_of({100, 8}), second_only)->spread.most, 2);
    EXPECT_FALSE(paired_ratio(rounds_of({100}), second_only));
}

TEST(BenchStatistics, DeferredWorkCounts) {
    auto ours = rounds_of({1});
    ours[0].usage.deferred = 3;
    EXPECT_EQ(summarise(ours).seconds->median, 4);
    EXPECT_EQ(paired_ratio(rounds_of({8}), ours)->spread.median, 2);
}

TEST(BenchStatistics, AnUnfinishedRoundMakesTheRatioABound) {
    const auto whole = rounds_of({1, 1});
    auto cut = whole;
    cut[1].finished = false;
    EXPECT_EQ(paired_ratio(cut, whole)->bound, Bound::at_least);
    EXPECT_EQ(paired_ratio(whole, cut)->bound, Bound::at_most);
    EXPECT_EQ(paired_ratio(cut, cut)->bound, Bound::unknown);
}

TEST(BenchStatistics, MemoryIsSharedAmongWhatWasDone) {
    auto samples = rounds_of({1, 1, 1});
    samples[0].usage.memory = 500;
    samples[1].done = 0;
    samples[2].finished = false;
    EXPECT_EQ(summarise(samples).memory_each, 50);
}

TEST(BenchReport, AFailureOrTheLimitOnEitherStackIsAFinding) {
    const auto good = rounds_of({1});
    auto failed = good;
    failed[0].failed = 1;
    auto cut = good;
    cut[0].finished = false;
    EXPECT_EQ(comparison(failed, good).verdict(), "fail");
    EXPECT_EQ(comparison(good, cut).verdict(), "fail");

    Report report = comparison(good, good);
    EXPECT_EQ(report.verdict(), "pass");
    report.signal = SIGINT;
    EXPECT_EQ(report.verdict(), "interrupted");
    report.kernel_log = {"WARNING"};
    EXPECT_EQ(report.verdict(), "fail");
}

TEST(BenchReport, JsonKeepsItsKeys) {
    auto ours = rounds_of({1.5});
    ours[0].p50 = 0.25;
    ours[0].failed = 2;
    ours[0].usage = {3, 0.5, true, 400, 31, 1};
    const auto json = nlohmann::json::parse(to_json(comparison(rounds_of({8}), ours)));
    EXPECT_EQ(json.at("format_version"), 1);
    EXPECT_EQ(json.at("command"), "bench");
    EXPECT_EQ(json.at("stacks"), nlohmann::json::array({"stock", "hawser/stock"}));
    const auto& result = json.at("results").at(0);
    EXPECT_EQ(result.at("workload"), "burst");
    EXPECT_EQ(result.at("phase"), "connect");
    EXPECT_EQ(result.at("count"), 10);
    EXPECT_TRUE(result.at("stacks").at("stock").at("speedup").is_null());
    EXPECT_EQ(result.at("stacks").at("hawser/stock"), nlohmann::json::parse(R"({
        "seconds": {"median": 2, "min": 2, "max": 2},
        "speedup": {"median": 4, "min": 4, "max": 4, "bound": "exact"},
        "deferred_seconds": 0.5, "cpu_seconds": 3, "p50_seconds": 0.25, "p99_seconds": null,
        "kernel_bytes_each": 40, "unfinished": 0, "failed": 2, "messages": 31, "resent": 1,
        "samples": [{
            "round": 1, "finished": true, "done": 10, "failed": 2, "seconds": 2,
            "deferred_seconds": 0.5, "cpu_seconds": 3, "quiet": true, "p50_seconds": 0.25,
            "p99_seconds": null, "messages": 31, "resent": 1, "kernel_bytes": 400}]})"));
}

TEST(BenchReport, TheTableHidesNoUnfinishedOrMissingRound) {
    auto stock = rounds_of({120, 120});
    stock[0].finished = false;
    const std::string text = to_text(comparison(stock, rounds_of({10})));
    for (const char* part : {">120.00 s", ">12.00x", "not finished within 120 s in 1 of 2 rounds",
                             "hawser/stock: not run in 1 of 2 rounds"}) {
        EXPECT_NE(text.find(part), std::string::npos) << part << " is not in\n" << text;
    }
}

TEST(BenchReport, ForeignTextStaysText) {
    Report report = comparison(rounds_of({1}), {});
    report.options.server = Address("192.0.2.2");
    report.server_kernel = "\033[2J\xff";
    report.kernel_log = {report.server_kernel};
    EXPECT_EQ(to_text(report).find('\033'), std::string::npos);
    EXPECT_EQ(nlohmann::json::parse(to_json(report)).at("server_kernel"), R"(\x1b[2J\xff)");
}

} // namespace
} // namespace hawser::bench
