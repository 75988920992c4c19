// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Running other programs. No shell is involved, so arguments stay text.
#pragma once

#include <string>
#include <vector>

namespace hawser {

struct CommandResult {
    int status;         // The exit code, or 128 plus the signal that ended it.
    std::string output; // Standard output and standard error together.
};

// Looks argv[0] up in PATH and waits for it. Throws std::system_error if it cannot start.
CommandResult run_command(const std::vector<std::string>& argv);

// Returns the output, and throws std::runtime_error unless the status is 0.
std::string check_command(const std::vector<std::string>& argv);

// Runs modprobe unless the module is there already. Throws EnvironmentError.
void load_module(const std::string& name);

} // namespace hawser
