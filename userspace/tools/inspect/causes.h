// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The words for each kind of failure.
#pragma once

#include "tools/inspect/failures.h"

namespace hawser::inspect {

// Takes each module's line on one failure. One of the two may be null.
Explanation find_cause(const Record* ib, const Record* rdma);

// For a message that is unanswered in this state of the protocol.
Explanation no_answer(const std::string& state, int64_t resends);

// Indented, and broken into lines that fit a terminal.
std::string paragraph(const std::string& text);

} // namespace hawser::inspect
