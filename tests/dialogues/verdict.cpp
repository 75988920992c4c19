// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/text.h"

namespace hawser::dialogues {
namespace {

using Milestone = std::optional<Time> Outcome::*;

constexpr std::chrono::seconds allowance{1};

std::string time_text(const std::optional<Time>& time) {
    return time ? fmt::format("after {:.3f} s", std::chrono::duration<double>(*time).count())
                : "never";
}

bool later(const Outcome& stock, const Outcome& ours, Milestone milestone) {
    return stock.*milestone &&
           (!(ours.*milestone) || *(ours.*milestone) > *(stock.*milestone) + allowance);
}

std::string contrast(const char* what, const Outcome& stock, const Outcome& ours,
                     Milestone milestone) {
    return fmt::format("{}: {} on stock, {} on ours", what, time_text(stock.*milestone),
                       time_text(ours.*milestone));
}

// There is nothing to tell if our connection worked where stock's failed, or if the peer holds
// nothing by then. Those are still differences, and need their deviation.
bool untold(const Outcome& stock, const Outcome& ours, Milestone milestone) {
    return later(stock, ours, milestone) && !(ours.connected() && !stock.connected()) &&
           ours.peer_holds(*(stock.*milestone) + allowance);
}

std::optional<std::string> shortfall_in(const Outcome& stock, const Outcome& ours) {
    if (later(stock, ours, &Outcome::kernel_connected)) {
        return contrast("the kernel connects", stock, ours, &Outcome::kernel_connected);
    }
    if (later(stock, ours, &Outcome::peer_connected)) {
        return contrast("the peer connects", stock, ours, &Outcome::peer_connected);
    }
    if (stock.stays_connected() && !ours.stays_connected()) {
        return "only stock stays connected";
    }
    if (untold(stock, ours, &Outcome::told_rejected)) {
        return contrast("the peer gets a REJ", stock, ours, &Outcome::told_rejected);
    }
    if (untold(stock, ours, &Outcome::told_closed)) {
        return contrast("the peer gets a DREQ or DREP", stock, ours, &Outcome::told_closed);
    }
    return std::nullopt;
}

std::optional<std::string> difference_in(const Outcome& stock, const Outcome& ours) {
    if (stock.kernel_ids != ours.kernel_ids) {
        return fmt::format("the application sees [{} ] on stock, [{} ] on ours",
                           join(stock.kernel_ids, ";"), join(ours.kernel_ids, ";"));
    }
    if (stock.peer_ids != ours.peer_ids) {
        return fmt::format("the peer sees [{} ] on stock, [{} ] on ours", join(stock.peer_ids, ";"),
                           join(ours.peer_ids, ";"));
    }
    for (const auto& [what, milestone] :
         {std::pair{"the peer gets a REJ", &Outcome::told_rejected},
          std::pair{"the peer gets a DREQ or DREP", &Outcome::told_closed},
          std::pair{"an id times out", &Outcome::timed_out}}) {
        if (later(stock, ours, milestone) || (ours.*milestone && !(stock.*milestone))) {
            return contrast(what, stock, ours, milestone);
        }
    }
    return std::nullopt;
}

// A round that never began counts as one in which nothing happened.
template <typename Test>
std::optional<std::string> first_of_rounds(const Transcript& stock, const Transcript& ours,
                                           Test test) {
    for (size_t round = 0; round < std::max(stock.rounds.size(), ours.rounds.size()); ++round) {
        const auto outcome = [round](const Transcript& transcript) {
            return round < transcript.rounds.size() ? transcript.rounds[round] : Outcome();
        };
        if (const auto found = test(outcome(stock), outcome(ours))) {
            return fmt::format("round {}: {}", round + 1, *found);
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> shortfall(const Transcript& stock, const Transcript& ours) {
    return first_of_rounds(stock, ours, shortfall_in);
}

std::optional<std::string> difference(const Transcript& stock, const Transcript& ours) {
    return first_of_rounds(stock, ours, difference_in);
}

std::optional<std::string> deviation(const Transcript& stock, const Transcript& ours) {
    const auto more = [&](Sign sign) { return ours.count(sign) > stock.count(sign); };
    if (more(Sign::dreq_after_destroy)) {
        return "dreq-after-destroy";
    }
    if (ours.count(Sign::resend_after_mra) != stock.count(Sign::resend_after_mra)) {
        return "mra-once";
    }
    if (more(Sign::answered_repeat)) {
        return "repeat-answer";
    }
    if (ours.count(Sign::stale_rej) < stock.count(Sign::stale_rej)) {
        return "early-successor";
    }
    return std::nullopt;
}

std::string ending(const Outcome& outcome) {
    if (outcome.stays_connected()) {
        return "stays connected";
    }
    if (outcome.connected()) {
        return "connects and ends";
    }
    if (outcome.kernel_connected || outcome.peer_connected) {
        return "one end connects";
    }
    return outcome.timed_out ? "times out" : "is refused or given up";
}

} // namespace hawser::dialogues
