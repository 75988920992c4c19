// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Replacing the loaded connection managers.
#pragma once

#include <optional>

#include "tools/bench/options.h"

namespace hawser::bench {

// Puts back the stack that it found. Failures throw EnvironmentError.
class StackSwitch {
public:
    // One whole stack must be loaded. Without roots it is the only one that load() accepts.
    explicit StackSwitch(std::optional<Roots> roots);
    StackSwitch(const StackSwitch&) = delete;
    StackSwitch& operator=(const StackSwitch&) = delete;
    ~StackSwitch();

    Stack original() const { return original_; }
    void load(Stack stack) const;

private:
    std::optional<Roots> roots_;
    Stack original_;
};

} // namespace hawser::bench
