// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Whether a machine is ready for Hawser, and how to mend it if not.
#pragma once

#include "tools/swap/module_files.h"

namespace hawser::swapping {

enum class Health { ok, warning, problem };

struct Check {
    std::string name;
    Health health;
    std::string detail;   // Foreign text.
    std::string remedy{}; // Empty if all is well.
};

// What is examined. Tests describe other machines than the one they run on.
struct Machine {
    std::string root;    // Stands in for /.
    std::string release; // The running kernel's.
    Places own;          // Where to look for Hawser's modules.
    Places stock;
};

// Changes nothing, and needs no privilege.
std::vector<Check> examine(const Machine& machine);

bool has_problem(const std::vector<Check>& checks);

std::string to_text(const std::vector<Check>& checks);
std::string to_json(const std::vector<Check>& checks);

} // namespace hawser::swapping
