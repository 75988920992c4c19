// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A process that listens, connects and checks through one API, for the whole of a run.
#pragma once

#include "lib/child.h"
#include "tools/stress/options.h"
#include "tools/stress/scoreboard.h"

namespace hawser::stress {

// Follows the supervisor's orders until the link closes.
void run_worker(const Link& link, const Options& options, Api api, unsigned index,
                Scoreboard& board);

} // namespace hawser::stress
