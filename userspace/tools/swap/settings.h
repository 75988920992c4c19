// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The parameters of Hawser's modules: those in effect, and those that the kernel would ignore.
#pragma once

#include <map>
#include <set>

#include "tools/swap/module_files.h"

namespace hawser::swapping {

// One line for each of Hawser's modules that is loaded and has any.
std::vector<std::string> settings_in_effect(const std::string& root);

struct UnknownSetting {
    std::string problem; // Both are foreign text.
    std::string remedy;
};

// The names of each module's parameters.
using Parameters = std::map<std::string, std::set<std::string>>;

// Those of `options`, as in modprobe.d, that `module` does not have.
std::vector<UnknownSetting> unknown_settings(const std::string& module, const std::string& options,
                                             const Parameters& known);

// The same for all that this machine gives to the modules of `own`, and to an ib_ucm beside them.
std::vector<UnknownSetting> unknown_settings(const ModuleSet& own);

} // namespace hawser::swapping
