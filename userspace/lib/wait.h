// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Waiting for a condition, with deadlines that stretch on a slow machine.
#pragma once

#include <chrono>
#include <functional>

namespace hawser {

inline constexpr std::chrono::milliseconds default_timeout = std::chrono::seconds(20);

// $HAWSER_SLOWDOWN, or 1 if that is unset. Throws EnvironmentError unless it is from 1 to 1000.
double slowdown();

// The timeout multiplied by slowdown().
std::chrono::milliseconds scaled(std::chrono::milliseconds timeout);

// Polls until the condition holds (true) or scaled(timeout) has passed (false).
[[nodiscard]] bool wait_until(const std::function<bool()>& condition,
                              std::chrono::milliseconds timeout = default_timeout);

} // namespace hawser
