// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A stress run from start to end.
#pragma once

#include "tools/group/group.h"
#include "tools/stress/report.h"

namespace hawser::stress {

// Whether this rank shows progress and gives the report. Under mpirun, only rank 0 does.
bool speaks(const Options& options, const group::Group& group);

// Writes its seed and its progress to standard error. Throws EnvironmentError or
// std::system_error if the run cannot start. It joins `group` if the options name other ranks.
// `checkpoint`, which may be empty, gets the report so far before each cycle and at a finding.
using Checkpoint = std::function<void(const Report&)>;
Report run(const Options& options, group::Group& group, const Checkpoint& checkpoint);

} // namespace hawser::stress
