// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Whether this machine can host a stress run.
#pragma once

#include "lib/stack.h"
#include "tools/stress/options.h"

namespace hawser::stress {

// Returns the stack under test. Changes nothing. Throws EnvironmentError.
Stack check_environment(const Options& options);

} // namespace hawser::stress
