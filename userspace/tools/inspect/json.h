// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What list, why and watch print with --json. docs/inspect.md has the members.
#pragma once

#include "tools/inspect/failures.h"
#include "tools/inspect/removal.h"
#include "tools/inspect/trace.h"

namespace hawser::inspect {

std::string to_json(const std::vector<Connection>& connections);
std::string to_json(const std::vector<Failure>& failures, size_t omitted,
                    const std::vector<Blocker>& blockers);

// One line.
std::string to_json(const TraceEvent& event);

} // namespace hawser::inspect
