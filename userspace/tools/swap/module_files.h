// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Finding the files of either stack's modules.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "lib/stack.h"

namespace hawser::swapping {

// In the order of loading. Only Hawser has the last.
inline constexpr std::array cm_modules = {"ib_cm", "rdma_cm", "rdma_ucm", "ib_ucm"};

struct ModuleFile {
    std::string name;
    std::string path;
    std::string release; // Of the kernel that it was built for.
    std::string version;
    std::string srcversion;
    std::vector<std::string> depends;
    bool is_signed = false;

    Stack stack() const;

    // Whether the kernel's module of this name is this very build.
    bool loaded() const;
};

using ModuleSet = std::vector<ModuleFile>;

// Folders to search, best first, each to a depth of three.
using Places = std::vector<std::string>;

// Where packages put the running kernel's modules, whether Hawser's or the stock ones.
Places installed_places(const std::string& root = "");

// The folder `from`. With none, the checkout that this program was built in, if any, and then
// installed_places().
Places own_places(const std::string& from = "");

// A stack's modules for the running kernel, from the first place that has them all.
// Throws EnvironmentError, which says what was wrong with the nearest miss.
ModuleSet find_modules(Stack stack, const Places& places, bool with_ib_ucm = false);

// The files of the modules that are loaded now, unless one is in none of the places.
std::optional<ModuleSet> find_loaded_modules(const Places& places);

} // namespace hawser::swapping
