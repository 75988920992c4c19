// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The two things that hawser bench does. An unusable environment throws.
#pragma once

#include "tools/bench/report.h"
#include "tools/group/group.h"

namespace hawser::bench {

// A mesh joins `group`, and each of its ranks gets the figures of all.
Report run(const Options& options, group::Group& group);

// Serves one client. Returns the signal that interrupted it, or 0.
int run_server(const Address& address, const std::optional<Roots>& roots);

} // namespace hawser::bench
