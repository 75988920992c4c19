// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Replacing the loaded connection managers.
#pragma once

#include <optional>

#include "tools/bench/options.h"
#include "tools/swap/module_files.h"

namespace hawser::bench {

// Puts back the stack that it found. Failures throw EnvironmentError.
class StackSwitch {
public:
    // One whole stack must be loaded. Without roots it is the only one that load() accepts.
    explicit StackSwitch(const std::optional<Roots>& roots);
    StackSwitch(const StackSwitch&) = delete;
    StackSwitch& operator=(const StackSwitch&) = delete;
    ~StackSwitch();

    Stack original() const { return original_; }
    void load(Stack stack) const;

private:
    swapping::Places places_; // None without roots.
    swapping::ModuleSet own_;
    swapping::ModuleSet stock_;
    Stack original_;
};

} // namespace hawser::bench
