// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The options of hawser stress that bring in the user's own workload.
#pragma once

#include "cli/subcommand.h"
#include "tools/stress/options.h"

namespace hawser {

// `options` outlives the parsing.
void add_workload_options(CLI::App& command, stress::Options& options);

// Throws std::invalid_argument for a blank one, and for one that looks like the next option.
std::string parse_command(const std::string& text);

} // namespace hawser
