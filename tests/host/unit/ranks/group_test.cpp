// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Rank 0 of two, against a scripted rank 1.
#include "tools/group/group.h"

#include <gtest/gtest.h>

namespace hawser::group {
namespace {

class TwoRanks : public testing::Test {
protected:
    void join(const std::string& greeting = "1 meet test-1 elsewhere") {
        auto [ours, theirs] = Control::pair();
        peer.emplace(std::move(theirs));
        peer->send(greeting);
        group.join({std::move(ours), 0, 2}, "test-1", std::chrono::milliseconds(200));
    }

    Stopped failed_allgather() {
        try {
            group.barrier();
        } catch (const Stopped& stopped) {
            return stopped;
        }
        return Stopped("they met");
    }

    std::string complaint_about(const std::string& line) {
        join();
        peer->send(line);
        return failed_allgather().what();
    }

    Group group;
    std::optional<Control> peer;
};

TEST(OneRank, GathersItsOwnWords) {
    EXPECT_EQ(Group().allgather("a b"), (std::vector<Words>{{"a", "b"}}));
}

TEST_F(TwoRanks, GatherInOrderEvenIfOneHasSinceLeft) {
    join();
    EXPECT_EQ(group.place(1), 0U);
    EXPECT_EQ(group.first_beside(1), 1U);
    peer->send("1 alive");
    peer->send("1 meet theirs");
    peer->send("1 gone");
    EXPECT_EQ(group.allgather("ours"), (std::vector<Words>{{"ours"}, {"theirs"}}));
    EXPECT_STREQ(failed_allgather().what(), "rank 1 has gone");
}

TEST_F(TwoRanks, MustSpeakOneProtocol) {
    EXPECT_THROW(join("1 meet test-2 elsewhere"), Stopped);
}

TEST_F(TwoRanks, PassOnTheReasonForAStop) {
    join();
    peer->send("1 stop 2 was interrupted");
    const Stopped stopped = failed_allgather();
    EXPECT_STREQ(stopped.what(), "rank 1 stopped: was interrupted");
    EXPECT_EQ(stopped.signal, 2);
}

TEST_F(TwoRanks, GiveUpOnSilence) {
    EXPECT_EQ(complaint_about("1 alive"), "rank 1 has been silent for 0.2 s");
}

TEST_F(TwoRanks, RefuseAnUnknownLine) {
    EXPECT_EQ(complaint_about("1 dance"), "rank 1 cannot be understood: a bad line: 1 dance");
}

TEST_F(TwoRanks, RefuseAnUnknownRank) {
    EXPECT_TRUE(complaint_about("2 meet").starts_with("rank 1 cannot be understood"));
}

} // namespace
} // namespace hawser::group
