// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The latest calls and events of every id, in memory that the processes of a run share. So they can
// be read even if a worker is stuck or dead.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hawser::stress::journal {

inline constexpr size_t capacity = 32768;

// Starts an empty journal. Call before forking. Until then, nothing is noted.
void open();

// A number that no other id of the run has.
uint64_t new_id();

void note(uint64_t id, std::string_view label, std::string_view step, int status);

// The steps, grouped by id.
std::string text();

} // namespace hawser::stress::journal
