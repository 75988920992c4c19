// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The options of hawser stress that say on which device and which hosts it runs.
#pragma once

#include "cli/subcommand.h"
#include "tools/stress/options.h"

namespace hawser {

// Call after the other options have been added. `options` outlives the parsing.
void add_placement_options(CLI::App& command, stress::Options& options);

} // namespace hawser
