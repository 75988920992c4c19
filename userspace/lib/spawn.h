// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Starting a program without waiting for it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace hawser {

// Looks argv[0] up in PATH. Both of its outputs go to `output`, or where ours go if that is
// negative, and it starts with no signal blocked. Throws std::system_error.
pid_t spawn(std::vector<std::string> argv, int output);

// From a status of waitpid(): the exit code, or 128 plus the signal that ended the program.
int shell_status(int status);

} // namespace hawser
