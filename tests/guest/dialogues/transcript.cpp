// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/transcript.h"

#include <fmt/core.h>

#include <algorithm>

namespace hawser::dialogues {

bool Outcome::peer_holds(Time time) const {
    return std::ranges::any_of(
        peer_lives, [time](const auto& life) { return life.first <= time && time < life.second; });
}

std::string Transcript::text() const {
    std::string text;
    for (const Line& line : lines) {
        const std::chrono::duration<double> at = line.at - lines.front().at;
        text += fmt::format("{:9.3f}  {}  {}\n", at.count(), line.round + 1, line.text);
    }
    return text;
}

void Recorder::begin_round() {
    const Time now = agenda_.now();
    if (rounds() == 0) {
        start_ = now;
    }
    transcript.rounds.emplace_back().began = now - start_;
    note(rounds() - 1, "the round begins");
}

Time Recorder::age(size_t round) const {
    return agenda_.now() - start_ - transcript.rounds.at(round).began;
}

Time Recorder::silence() const {
    return agenda_.now() - transcript.lines.back().at;
}

void Recorder::note(size_t round, std::string text) {
    transcript.lines.push_back({agenda_.now(), round, std::move(text)});
}

void Recorder::reach(size_t round, std::optional<Time> Outcome::*milestone) {
    if (std::optional<Time>& time = outcome(round).*milestone; !time) {
        time = age(round);
    }
}

} // namespace hawser::dialogues
