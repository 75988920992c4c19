// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the ranks of a mesh tell each other. In a group of one, none of this changes anything.
#pragma once

#include "tools/bench/options.h"
#include "tools/bench/statistics.h"
#include "tools/group/group.h"

namespace hawser::bench {

// Returns where each rank listens, from the next rank round to this one.
std::vector<Address> join_mesh(group::Group& group, const Options& options,
                               std::chrono::milliseconds patience);

bool all_agree(group::Group& group, bool yes);

// Counts become sums over the ranks, and times those of the slowest.
void add_up(group::Group& group, Sample& sample);

// Adds the first problem in the kernel log of each other machine.
void share_problems(group::Group& group, std::vector<std::string>& problems);

} // namespace hawser::bench
