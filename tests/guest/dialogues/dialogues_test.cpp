// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Plays the same seeded scripts against the stock modules and the booted stack, and compares what
// came of each. Booted with stock, it shows that the scripts are repeatable. $HAWSER_DIALOGUES is
// their number, unless $HAWSER_SEEDS lists some, between commas. A single one is shown in full.
#include <fmt/core.h>

#include <fstream>
#include <map>
#include <set>

#include "dialogues/stage.h"
#include "dialogues/verdict.h"
#include "lib/text.h"
#include "support/guest_test.h"
#include "support/machine.h"
#include "support/stacks.h"

namespace hawser::dialogues {
namespace {

constexpr size_t most_shown = 20;
// Chance alone makes an early resend a loss less often than this.
constexpr size_t worse_one_in = 200;
const std::string failures_file = "dialogues-failed.txt";

struct Case {
    std::string text() const {
        std::string text = fmt::format("==== seed {}: {}\n{}-- stock\n{}-- ours\n{}", script.seed,
                                       verdict, script.text(), stock.text(), ours.text());
        if (plain) {
            text += "-- ours, with no early resends\n" + plain->text();
        }
        return text;
    }

    const Script& script;
    Transcript stock;
    Transcript ours;
    std::optional<Transcript> plain{};
    // What it is counted as, and the particulars.
    std::string heading = "the same outcome";
    std::string verdict = heading;
    bool failed = false;
};

void fail(Case& one, const std::string& heading, const std::string& particulars) {
    one.failed = true;
    one.heading = heading;
    one.verdict = heading + ": " + particulars;
}

// A difference is due to early resends if it goes away without them. That goes for a worse outcome
// too: a copy that arrives sooner sets the dialogue on another course, which may meet more faults.
void explain(Case& one) {
    const auto worse = shortfall(one.stock, one.ours);
    const auto remaining = difference(one.stock, *one.plain);
    const auto key = remaining ? deviation(one.stock, *one.plain) : "early-resend";
    if (worse && too_soon(one.stock, *one.plain)) {
        one.heading = "worse, by a round that began sooner";
        one.verdict = one.heading + ": " + *worse;
    } else if (worse && shortfall(one.stock, *one.plain)) {
        fail(one, "worse, also with no early resends", *worse);
    } else if (worse) {
        one.heading =
            outwaited(one.stock, one.ours) ? "worse, by mra-once" : "worse, by early-resend";
        one.verdict = one.heading + ": " + *worse;
    } else if (!key || !deviates(*key)) {
        fail(one, "unexplained", remaining.value_or("the outcome is not repeatable"));
    } else {
        one.heading = "deviation " + *key;
        one.verdict = one.heading + ": " + difference(one.stock, one.ours).value();
    }
}

void report_counts(const std::vector<Case>& cases) {
    std::map<std::string, size_t> counts;
    std::set<std::string> stock_endings;
    for (const Case& one : cases) {
        ++counts["dialogues: " + one.heading];
        counts["dialogues in which stock does worse"] += shortfall(one.ours, one.stock).has_value();
        for (const Outcome& round : one.stock.rounds) {
            ++counts["rounds on stock: " + ending(round)];
            stock_endings.insert(ending(round));
        }
        for (const Outcome& round : one.ours.rounds) {
            ++counts["rounds on ours: " + ending(round)];
        }
    }
    for (const auto& [what, count] : counts) {
        fmt::print("{:6}  {}\n", count, what);
    }
    // Stacks that carried no messages would agree too.
    if (cases.size() >= 100) {
        EXPECT_EQ(stock_endings.size(), 5U) << "some ending never came on stock";
    }
}

void report_failures(const std::vector<Case>& cases) {
    std::ofstream file(setting("HAWSER_RESULTS") + "/" + failures_file);
    size_t failures = 0;
    size_t worse = 0;
    for (const Case& one : cases) {
        if (one.failed || one.heading.starts_with("worse")) {
            file << one.text();
            ++worse;
        }
        if (one.failed && ++failures <= most_shown) {
            fmt::print("seed {}: {}\n", one.script.seed, one.verdict);
        }
    }
    EXPECT_EQ(failures, 0U) << "Their transcripts are in " << failures_file
                            << ", among the results. To replay one: make dialogues SEEDS=N";
    if (cases.size() >= 100) {
        EXPECT_LE(worse, 1 + cases.size() / worse_one_in) << "See " << failures_file;
    }
}

std::vector<Script> chosen_scripts() {
    std::vector<Script> scripts;
    for (const std::string& seed : split(setting("HAWSER_SEEDS"), ',')) {
        if (!trim(seed).empty()) {
            scripts.emplace_back(parse_count(std::string(trim(seed)), 1, INT32_MAX));
        }
    }
    if (scripts.empty()) {
        for (uint32_t seed = 1; seed <= number_setting("HAWSER_DIALOGUES", 100, 1); ++seed) {
            scripts.emplace_back(seed);
        }
    }
    return scripts;
}

using Dialogues = GuestTest;

TEST_F(Dialogues, TheBootedStackIsNeverWorseThanStock) {
    ASSERT_EQ(setting("HAWSER_VIRTUAL_TIME"), "1") << "this needs scripts/vm run --virtual-time";
    const std::vector<Script> scripts = chosen_scripts();
    const size_t count = scripts.size();

    const Stack booted = loaded_stack();
    fmt::print("{} dialogues on stock\n", count);
    load_stack(Stack::stock);
    std::vector<Transcript> stock = play(scripts);
    fmt::print("the same on {}, with its default settings\n", to_string(booted));
    load_stack(booted);
    std::vector<Transcript> ours = play(scripts);

    std::vector<Case> cases;
    std::vector<size_t> differing;
    std::vector<Script> again;
    for (size_t number = 0; number < count; ++number) {
        Case& one = cases.emplace_back(
            Case{scripts[number], std::move(stock[number]), std::move(ours[number])});
        if (shortfall(one.stock, one.ours) || difference(one.stock, one.ours)) {
            differing.push_back(number);
            again.push_back(one.script);
        }
    }

    fmt::print("the {} that differ, with no early resends\n", again.size());
    resend_as_linux();
    for (size_t number = 0; Transcript & plain : play(again)) {
        Case& one = cases[differing[number++]];
        one.plain = std::move(plain);
        explain(one);
    }

    if (count == 1) {
        fmt::print("{}", cases.front().text());
    }
    report_counts(cases);
    report_failures(cases);
}

} // namespace
} // namespace hawser::dialogues
