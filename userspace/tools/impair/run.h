// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Keeping a rule on while a command runs.
#pragma once

#include "tools/impair/rule.h"

namespace hawser::impair {

struct Outcome {
    inspect::Impairment impairment;
    std::string ended_by;         // "command", "time_limit" or "signal"
    int signal = 0;               // The one that ended it.
    std::optional<int> exit_code; // The command's, as a shell gives it.
};

// The rule ends with `command`, which may be empty, at its time limit, or at a signal. The command
// gets that signal too, and is always waited for. `output` is as for spawn(). Says on standard
// error what it does.
Outcome run(const Terms& terms, const std::vector<std::string>& command, int output);

} // namespace hawser::impair
