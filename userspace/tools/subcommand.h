// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What main() needs of each subcommand.
#pragma once

#include <functional>

namespace CLI {
class App;
} // namespace CLI

namespace hawser {

enum ExitCode : int { exit_pass = 0, exit_finding = 1, exit_usage = 2, exit_environment = 3 };

// Runs a subcommand after its options are parsed, and returns the exit code. An exception means
// that the environment is unusable.
using Action = std::function<int()>;

// Each adds its options to the subcommand's parser.
Action define_stress(CLI::App& command);

} // namespace hawser
