// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <gtest/gtest.h>

extern "C" {
#include "ib_cm/proto/timing.h"
}

namespace {

TEST(Timing, ExponentsBecomeMilliseconds) {
    EXPECT_EQ(cm_time_to_ms(0), 1U);
    EXPECT_EQ(cm_time_to_ms(8), 1U);
    EXPECT_EQ(cm_time_to_ms(9), 2U);
    EXPECT_EQ(cm_time_to_ms(20), 4096U);
    EXPECT_EQ(cm_time_to_ms(31), 8388608U);
}

// An application can set a packet lifetime of up to 254.
TEST(Timing, AnExponentOutOfRangeIsTheLongestTime) {
    EXPECT_EQ(cm_time_to_ms(254), cm_time_to_ms(31));
    EXPECT_EQ(cm_time_add(255, 3), 31);
    EXPECT_EQ(cm_time_add(31, 31), 31);
}

TEST(Timing, ASumRoundsUpOnlyForTermsOfSimilarSize) {
    EXPECT_EQ(cm_time_add(17, 17), 18);
    EXPECT_EQ(cm_time_add(17, 16), 18);
    EXPECT_EQ(cm_time_add(16, 17), 18);
    EXPECT_EQ(cm_time_add(17, 15), 17);
    EXPECT_EQ(cm_time_add(0, 15), 15);
}

TEST(Timing, MillisecondsRoundUpToATime) {
    EXPECT_EQ(cm_time_from_ms(0), 8);
    EXPECT_EQ(cm_time_from_ms(4096), 20);
    EXPECT_EQ(cm_time_from_ms(4097), 21);
    EXPECT_EQ(cm_time_from_ms(UINT32_MAX), CM_TIME_MAX);
}

TEST(Timing, ResendIntervalsOnRoceAreThoseOfLinux) {
    EXPECT_EQ(cm_answer_ms(20, 16), 4608U);
    EXPECT_EQ(cm_answer_ms(20, 18), 6144U);
}

TEST(Timing, AnUnknownOrQuickPeerGetsTheEarliestResend) {
    cm_response_time response{};
    EXPECT_EQ(cm_response_overdue_ms(&response), 200U);
    for (int answer = 0; answer < 50; ++answer) {
        cm_response_add(&response, 4);
    }
    EXPECT_EQ(cm_response_overdue_ms(&response), 200U);
}

TEST(Timing, ASlowPeerIsGivenItsTimeUntilItRecovers) {
    cm_response_time response{};
    for (int answer = 0; answer < 50; ++answer) {
        cm_response_add(&response, 900);
        EXPECT_GT(cm_response_overdue_ms(&response), 900U);
    }
    EXPECT_LT(cm_response_overdue_ms(&response), 1000U);
    for (int answer = 0; answer < 50; ++answer) {
        cm_response_add(&response, 1);
    }
    EXPECT_EQ(cm_response_overdue_ms(&response), 200U);
}

TEST(Timing, NoMessageWaitsMuchLongerThanTheSlowestAnswerTook) {
    cm_response_time response{};
    cm_response_exceeds(&response, 250);
    for (int answer = 0; answer < 8; ++answer) {
        cm_response_add(&response, 1000);
        EXPECT_GT(cm_response_overdue_ms(&response), 1000U);
        EXPECT_LE(cm_response_overdue_ms(&response), 1200U);
    }
}

TEST(Timing, EachMraAddsTheSameMargin) {
    cm_response_time response{};
    cm_response_exceeds(&response, 200);
    EXPECT_EQ(cm_response_overdue_ms(&response), 800U);
    cm_response_exceeds(&response, 800);
    EXPECT_EQ(cm_response_overdue_ms(&response), 1400U);
    cm_response_exceeds(&response, UINT32_MAX);
    cm_response_add(&response, UINT32_MAX);
    EXPECT_GE(cm_response_overdue_ms(&response), CM_RESPONSE_MAX_MS);
}

// The times at which a message is resent early to a peer that never answers.
std::vector<uint32_t> early_resends() {
    std::vector<uint32_t> times;
    for (uint32_t age = 0; times.size() < CM_EARLY_MAX;) {
        times.push_back(age += cm_backoff_ms(age));
    }
    return times;
}

TEST(Timing, EarlyResendsBackOffToLessThanASecond) {
    const auto times = early_resends();
    EXPECT_EQ(std::vector(times.begin(), times.begin() + 7),
              (std::vector<uint32_t>{200, 400, 700, 1150, 1825, 2625, 3425}));
    EXPECT_LT(cm_backoff_ms(UINT32_MAX), 1000U);
}

// rdma_cm's longest interval on RoCE is Linux 6.1's, and jitter takes up to an eighth off.
TEST(Timing, EarlyResendsLastAsLongAsLinuxsOwn) {
    EXPECT_GT(early_resends().back() / 8 * 7, cm_late_ms(15 * uint64_t{6144}));
}

TEST(Timing, TheAgreedResendsOutlastLinuxsLateTimers) {
    constexpr uint64_t interval = 4608;
    for (uint8_t retries = 0; retries < 200; ++retries) {
        const uint64_t ours = cm_resends_to_outlast(retries);
        EXPECT_GE(ours * interval, retries * cm_late_ms(interval));
        EXPECT_GE((ours + 1) * interval, (retries + 1) * cm_late_ms(interval));
    }
    EXPECT_EQ(cm_resends_to_outlast(15), 17);
    EXPECT_EQ(cm_resends_to_outlast(255), 255);
}

TEST(Timing, APeerThatRepeatsItsMraGetsAllThatLinuxWouldGive) {
    EXPECT_GE(cm_mra_limit_ms(15, 4608, 66048), 16 * cm_late_ms(66048) + cm_late_ms(4608));
    EXPECT_GT(cm_mra_limit_ms(255, UINT32_MAX, UINT32_MAX), 512 * uint64_t{UINT32_MAX});
}

TEST(Timing, ALongWaitCostsFewResends) {
    EXPECT_EQ(cm_probe_ms(4608, 66048), 4608U);
    EXPECT_EQ(cm_probe_ms(1, 1600000), 100000U);
}

} // namespace
