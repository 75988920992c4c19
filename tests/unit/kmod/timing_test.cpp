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

} // namespace
