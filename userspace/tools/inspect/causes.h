// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The words for each kind of failure.
#pragma once

#include "tools/inspect/subject.h"

namespace hawser::inspect {

// Takes the line of a failure or a wait. The kernel has named the cause, and nothing is guessed.
std::string explain(const Record& record);

// Indented, and broken into lines that fit a terminal.
std::string paragraph(const std::string& text);

} // namespace hawser::inspect
