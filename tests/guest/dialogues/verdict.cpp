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

bool got_further(const Outcome& stock, const Outcome& ours) {
    return (ours.kernel_connected && !stock.kernel_connected) ||
           (ours.connected() && !stock.connected()) ||
           (!ours.kernel_ids.empty() && stock.kernel_ids.empty());
}

// There is nothing to tell if our connection worked where stock's failed, or if the peer holds
// nothing by then. Those are still differences, and need their deviation.
bool untold(const Outcome& stock, const Outcome& ours, Milestone milestone) {
    return later(stock, ours, milestone) && !got_further(stock, ours) &&
           ours.peer_holds(*(stock.*milestone) + allowance);
}

// The kernel's application had closed, and its DREQ got through before its RTU.
bool closed_first(const Outcome& stock, const Outcome& ours) {
    return ours.kernel_connected && ours.told_closed &&
           *ours.told_closed < *stock.peer_connected + allowance;
}

std::optional<std::string> shortfall_in(const Outcome& stock, const Outcome& ours) {
    if (later(stock, ours, &Outcome::kernel_connected)) {
        return contrast("the kernel connects", stock, ours, &Outcome::kernel_connected);
    }
    if (later(stock, ours, &Outcome::peer_connected) && !closed_first(stock, ours)) {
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

// An MRA counts once, so we gave up on a silent peer that stock went on waiting for.
bool outwaited_in(const Outcome& stock, const Outcome& ours) {
    const auto after_ours = [&](Milestone milestone) { return stock.*milestone > ours.timed_out; };
    return stock.acknowledged && ours.timed_out && !stock.timed_out &&
           (after_ours(&Outcome::kernel_connected) || after_ours(&Outcome::told_rejected));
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
Outcome outcome(const Transcript& transcript, size_t round) {
    return round < transcript.rounds.size() ? transcript.rounds[round] : Outcome();
}

size_t rounds(const Transcript& stock, const Transcript& ours) {
    return std::max(stock.rounds.size(), ours.rounds.size());
}

// After a connection that only we made, the applications no longer start from the same state.
std::optional<size_t> worse_round(const Transcript& stock, const Transcript& ours) {
    for (size_t round = 0; round < rounds(stock, ours); ++round) {
        if (shortfall_in(outcome(stock, round), outcome(ours, round))) {
            return round;
        }
        if (got_further(outcome(stock, round), outcome(ours, round))) {
            break;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> shortfall(const Transcript& stock, const Transcript& ours) {
    const auto round = worse_round(stock, ours);
    if (!round) {
        return std::nullopt;
    }
    return fmt::format("round {}: {}", *round + 1,
                       shortfall_in(outcome(stock, *round), outcome(ours, *round)).value_or(""));
}

bool outwaited(const Transcript& stock, const Transcript& ours) {
    const auto round = worse_round(stock, ours);
    return round && outwaited_in(outcome(stock, *round), outcome(ours, *round));
}

bool too_soon(const Transcript& stock, const Transcript& ours) {
    const auto round = worse_round(stock, ours);
    return round && *round < ours.rounds.size() && ours.rounds[*round].began < stock.old_id_ended &&
           stock.old_id_ended <= outcome(stock, *round).began;
}

std::optional<std::string> difference(const Transcript& stock, const Transcript& ours) {
    for (size_t round = 0; round < rounds(stock, ours); ++round) {
        if (const auto found = difference_in(outcome(stock, round), outcome(ours, round))) {
            return fmt::format("round {}: {}", round + 1, *found);
        }
    }
    return std::nullopt;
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
    if (more(Sign::orphan_rej)) {
        return "orphan-reply";
    }
    if (ours.count(Sign::req_behind_rej) != 0) {
        return "crossed-refusal";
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
