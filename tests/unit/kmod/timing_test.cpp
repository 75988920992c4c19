// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <gtest/gtest.h>

extern "C" {
#include "ib_cm/timing.h"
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
    cm_response response{};
    EXPECT_EQ(cm_response_overdue_ms(&response), 200U);
    for (int answer = 0; answer < 50; ++answer) {
        cm_response_add(&response, 4);
    }
    EXPECT_EQ(cm_response_overdue_ms(&response), 200U);
}

TEST(Timing, ASlowPeerIsGivenItsTimeUntilItRecovers) {
    cm_response response{};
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

TEST(Timing, ABusyPeerIsGivenFourTimesAsLong) {
    cm_response response{};
    cm_response_exceeds(&response, 200);
    EXPECT_EQ(cm_response_overdue_ms(&response), 800U);
    cm_response_exceeds(&response, UINT32_MAX);
    cm_response_add(&response, UINT32_MAX);
    EXPECT_GE(cm_response_overdue_ms(&response), CM_RESPONSE_MAX_MS);
}

// The times at which a message is resent to a peer that never answers.
std::vector<uint32_t> resends(unsigned retries, uint32_t agreed) {
    const uint32_t end = (retries + 1) * agreed;
    std::vector<uint32_t> times;
    for (uint32_t age = 0, left = retries; left > 0; --left) {
        age += std::min(std::max(cm_backoff_ms(age), cm_shortest_wait_ms(end - age, left)),
                        cm_longest_wait_ms(end - age, left, agreed));
        times.push_back(age);
    }
    return times;
}

TEST(Timing, ResendsBeginEarlyAndLastNearlyAsLongAsLinuxs) {
    const auto times = resends(15, 4608);
    EXPECT_EQ(std::vector(times.begin(), times.begin() + 5),
              (std::vector<uint32_t>{200, 400, 700, 1150, 1825}));
    EXPECT_GT(times.back(), 60000U);
    EXPECT_LT(times.back(), 16 * 4608U);
}

TEST(Timing, AFewResendsAreNotAllSpentEarly) {
    EXPECT_EQ(resends(1, 4000), std::vector<uint32_t>{2000});
    EXPECT_GT(resends(3, 4096).back(), 4096U);
}

TEST(Timing, NoResendComesLaterThanAgreed) {
    EXPECT_EQ(resends(3, 16), (std::vector<uint32_t>{16, 32, 48}));
}

} // namespace
