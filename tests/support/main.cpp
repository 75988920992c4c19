// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The main() of the GoogleTest programs that run in a guest.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/objects.h"
#include "lib/stack.h"
#include "lib/wait.h"
#include "support/deviations.h"
#include "support/softib_habits.h"

namespace hawser {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_unusable = 3;

// Whether only devices and what lingers by design are counted.
bool modules_are_idle() {
    return std::ranges::all_of(object_counts(), [](const auto& entry) {
        const auto& [name, count] = entry;
        return count == 0 || name.ends_with("/port") || name.ends_with("/device") ||
               name.ends_with("/lingering");
    });
}

// These tests remove devices and unload modules, which no real machine should suffer by mistake.
void require_guest() {
    const char* wanted = std::getenv("HAWSER_STACK");
    if (wanted == nullptr || !path_exists("/run/hawser/job")) {
        throw EnvironmentError("this program runs only in a guest: scripts/vm run -- PROGRAM");
    }
    const std::string loaded(to_string(loaded_stack()));
    if (loaded != wanted) {
        throw EnvironmentError("the loaded stack is " + loaded + ", not the one that was booted");
    }
    // An earlier program's objects may still be going, and would spoil the first audit.
    if (!wait_until(modules_are_idle)) {
        throw EnvironmentError("the modules still have objects of some other program");
    }
}

void leave_out(const std::string& patterns) {
    if (patterns.empty()) {
        return;
    }
    const std::string filter = GTEST_FLAG_GET(filter);
    const bool has_negative = filter.find('-') != std::string::npos;
    GTEST_FLAG_SET(filter, filter + (has_negative ? ":" : "-") + patterns);
}

// Listeners hear of a test's end in reverse order, so the reports see this failure.
class SkipIsFailure : public testing::EmptyTestEventListener {
    void OnTestEnd(const testing::TestInfo& test) override {
        if (test.result()->Skipped()) {
            ADD_FAILURE() << "a guest test must not be skipped";
        }
    }
};

int run() {
    const std::string hawser_only = hawser_only_filter();
    if (GTEST_FLAG_GET(list_tests)) {
        return RUN_ALL_TESTS();
    }
    require_guest();
    if (!held_to_hawser()) {
        leave_out(hawser_only);
    } else if (softib::chosen_habit("id_mapping")) {
        // No REQ or REP is resent early there.
        leave_out(hawser_only_filter("early-resend"));
    }

    testing::UnitTest& unit = *testing::UnitTest::GetInstance();
    unit.listeners().Append(new SkipIsFailure);
    const int status = RUN_ALL_TESTS();
    if (unit.test_to_run_count() == 0 || unit.skipped_test_count() != 0 ||
        unit.reportable_disabled_test_count() != 0) {
        std::fputs("FAILED: no test ran, or some were skipped or disabled\n", stderr);
        return exit_failed;
    }
    return status;
}

} // namespace
} // namespace hawser

int main(int argc, char** argv) {
    // If the guest dies, the output so far shows which test was running.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    testing::InitGoogleTest(&argc, argv);
    try {
        return hawser::run();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
        return hawser::exit_unusable;
    }
}
