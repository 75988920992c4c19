// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Replacing the loaded connection managers.
#pragma once

#include "tools/swap/module_files.h"
#include "tools/swap/obstacles.h"

namespace hawser::swapping {

enum class Result {
    swapped,
    unchanged,   // The modules were loaded already.
    refused,     // Something is in the way, and nothing was touched.
    rolled_back, // A step failed, and a stack is back.
    failed,      // So did the way back.
};

struct Report {
    Result result = Result::unchanged;
    Stack before = Stack::none;
    Stack after = Stack::none;
    ModuleSet modules; // Those that were asked for.
    std::vector<Obstacle> obstacles;
    std::vector<std::string> warnings;   // Settings that do not exist.
    std::vector<std::string> errors;     // Of the step that failed, then of the way back.
    std::vector<std::string> kernel_log; // Its warnings and errors, after a failure.

    bool passed() const { return result == Result::swapped || result == Result::unchanged; }
};

// Throws EnvironmentError unless this process may change modules.
void check_privilege();

// Makes `target` the loaded set. If a step fails, it loads what was there before, from `places`
// or from where the last swap took it; or the stock modules, if those files are gone.
// Throws only while nothing has been unloaded.
Report swap_to(const ModuleSet& target, Places places);

// For the rest of the process, so that no signal from a terminal leaves half a stack.
void ignore_interruptions();

std::string to_text(const Report& report);
std::string to_json(const Report& report);

} // namespace hawser::swapping
