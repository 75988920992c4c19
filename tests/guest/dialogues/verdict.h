// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The comparison of two stacks' transcripts of one script.
#pragma once

#include <optional>
#include <string>

#include "dialogues/transcript.h"

namespace hawser::dialogues {

// How `ours` does worse: stock connects or tells its peer, and it does not within a second more.
std::optional<std::string> shortfall(const Transcript& stock, const Transcript& ours);

// Whether that is because stock waited for many times the MRA of a silent peer.
bool outwaited(const Transcript& stock, const Transcript& ours);

// Whether it is because `ours` began that round while the peer's old id still held its QP, on
// stock too, which was slower and so began it afterwards.
bool too_soon(const Transcript& stock, const Transcript& ours);

// The first other difference in outcome. To be sooner is none.
std::optional<std::string> difference(const Transcript& stock, const Transcript& ours);

// The key in docs/deviations.md of something that `ours` did and stock did not.
std::optional<std::string> deviation(const Transcript& stock, const Transcript& ours);

// A few words for how a round ended.
std::string ending(const Outcome& outcome);

} // namespace hawser::dialogues
