// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What keeps modules from being unloaded.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace hawser::swapping {

struct Obstacle {
    enum class Kind { module, process, configfs, reference };

    Kind kind;
    std::string module; // The one that is held.
    std::string name;   // Of the module, process or folder that holds it. Foreign text.
    pid_t pid = 0;      // A process's.
    std::string file{}; // What a process has open.
};

// Whatever holds one of the modules, other than the rest of them.
std::vector<Obstacle> find_obstacles(const std::vector<std::string>& modules,
                                     const std::string& root = "");

// Both are foreign text.
std::string describe(const Obstacle& obstacle);
std::string remedy(const Obstacle& obstacle);

} // namespace hawser::swapping
