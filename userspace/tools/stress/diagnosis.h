// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Naming the cause behind a finding.
#pragma once

#include "tools/stress/workloads.h"

namespace hawser::stress {

// A finding if the target can no longer make connections. Not for a device that is being removed.
std::optional<Finding> find_dead_qp1(uint32_t cycle);

// Says in a hang's message what the removal waits for, if its holders or its stacks show that.
void explain_hang(Finding& hang, const Workloads& workloads);

// What hawser why says now.
std::string ask_why();

} // namespace hawser::stress
