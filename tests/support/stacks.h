// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// For tests that run on both stacks in one boot.
#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "lib/command.h"
#include "lib/stack.h"

namespace hawser {

// An environment variable; empty if it is unset.
inline std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

// Replaces the loaded modules, which must be unused.
inline void load_stack(Stack stack) {
    check_command({"rmmod", "rdma_ucm", "rdma_cm", "ib_cm"});
    check_command({"modprobe", "-d",
                   setting(stack == Stack::stock ? "HAWSER_STOCK_ROOT" : "HAWSER_OWN_ROOT"),
                   "rdma_ucm"});
    if (loaded_stack() != stack) {
        throw std::runtime_error("could not load the " + std::string(to_string(stack)) + " stack");
    }
}

} // namespace hawser
