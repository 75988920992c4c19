// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Plays many scripts at once against the loaded stack, from one event loop.
#pragma once

#include <span>
#include <vector>

#include "dialogues/script.h"
#include "dialogues/transcript.h"

namespace hawser::dialogues {

// Gives one transcript for each script. Throws std::runtime_error if the loop could not keep time.
std::vector<Transcript> play(std::span<const Script> scripts);

} // namespace hawser::dialogues
