// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The comparison itself must notice each way of doing worse.
#include "dialogues/verdict.h"

#include <gtest/gtest.h>

namespace hawser::dialogues {
namespace {

Transcript connecting_after(milliseconds time) {
    Transcript transcript;
    Outcome& round = transcript.rounds.emplace_back();
    round.kernel_connected = round.peer_connected = time;
    round.kernel_stays = round.peer_stays = true;
    round.peer_lives = {{Time::zero(), Time::max()}};
    return transcript;
}

TEST(Verdict, ToConnectASecondLaterIsTheLimit) {
    const Transcript stock = connecting_after(milliseconds(4000));
    EXPECT_EQ(shortfall(stock, connecting_after(milliseconds(0))), std::nullopt);
    EXPECT_EQ(shortfall(stock, connecting_after(milliseconds(5000))), std::nullopt);
    EXPECT_EQ(shortfall(stock, connecting_after(milliseconds(5001))),
              "round 1: the kernel connects: after 4.000 s on stock, after 5.001 s on ours");
    EXPECT_NE(shortfall(stock, Transcript()), std::nullopt);
}

TEST(Verdict, BothEndsMustConnectAndStay) {
    const Transcript stock = connecting_after({});
    Transcript ours = stock;
    ours.rounds[0].peer_stays = false;
    EXPECT_EQ(shortfall(stock, ours), "round 1: only stock stays connected");
    ours.rounds[0].peer_connected.reset();
    EXPECT_EQ(shortfall(stock, ours),
              "round 1: the peer connects: after 0.000 s on stock, never on ours");
}

TEST(Verdict, APeerThatStillHoldsAnIdMustBeTold) {
    for (const auto told : {&Outcome::told_rejected, &Outcome::told_closed}) {
        Transcript stock = connecting_after({});
        Transcript ours = stock;
        stock.rounds[0].*told = milliseconds(2000);
        EXPECT_NE(shortfall(stock, ours), std::nullopt);

        ours.rounds[0].peer_lives[0].second = milliseconds(2500);
        EXPECT_EQ(shortfall(stock, ours), std::nullopt);
        EXPECT_NE(difference(stock, ours), std::nullopt);
    }
}

TEST(Verdict, ARoundIsTooSoonOnlyIfStocksPeerHeldTheQpThenToo) {
    Transcript stock = connecting_after({});
    stock.rounds[0].began = milliseconds(3000);
    Transcript ours;
    ours.rounds.emplace_back().began = milliseconds(1000);
    EXPECT_FALSE(too_soon(stock, ours));
    for (const int ended : {500, 2000, 3500}) {
        stock.old_id_ended = milliseconds(ended);
        EXPECT_EQ(too_soon(stock, ours), ended == 2000) << ended;
    }
    stock.old_id_ended = milliseconds(2000);
    EXPECT_FALSE(too_soon(stock, Transcript())) << "a round that never began";
}

TEST(Verdict, ADifferenceNeedsASignOfItsDeviation) {
    const Transcript stock = connecting_after({});
    Transcript ours = stock;
    EXPECT_EQ(difference(stock, ours), std::nullopt);
    ours.rounds[0].kernel_ids = {" UNREACHABLE"};
    EXPECT_NE(difference(stock, ours), std::nullopt);
    EXPECT_EQ(deviation(stock, ours), std::nullopt);
    ours.signs[Sign::dreq_after_destroy] = 1;
    EXPECT_EQ(deviation(stock, ours), "dreq-after-destroy");
}

} // namespace
} // namespace hawser::dialogues
