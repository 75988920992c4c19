// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A check of a device's data path: every kind of transfer, at sizes from a byte to a megabyte.
#pragma once

#include <chrono>

#include "tools/stress/plan.h"
#include "tools/stress/scoreboard.h"

namespace hawser::stress {

// Connects the target to itself, and leaves nothing behind. Throws Violation for wrong data, and
// for a transfer that fails or takes longer than `patience`.
void check_transfers(const Planner& planner, Score& score, std::chrono::milliseconds patience);

} // namespace hawser::stress
