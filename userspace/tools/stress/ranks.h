// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the ranks of a run tell each other at its start and at its end.
#pragma once

#include "tools/group/group.h"
#include "tools/stress/report.h"

namespace hawser::stress {

// Joins the group, takes rank 0's settings, and gives layout() a seat for each rank. Returns
// whether the ranks are to pass barriers while the devices are away. Throws EnvironmentError.
bool take_seats(group::Group& group, Options& options);

// Makes the report's totals those of all ranks. Throws group::Stopped.
void add_up(group::Group& group, Report& report);

} // namespace hawser::stress
