// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Which kernel runs, and which connection managers it has loaded.
#pragma once

#include <string>
#include <string_view>

namespace hawser {

enum class Stack { none, stock, hawser, mixed };

std::string kernel_release();

// Whose module of this name is loaded; never `mixed`.
Stack module_stack(const std::string& module, const std::string& root = "/sys/module");

// Whose ib_cm, rdma_cm and rdma_ucm are loaded, leaving aside any that is not.
Stack loaded_stack(const std::string& root = "/sys/module");

std::string_view to_string(Stack stack);

} // namespace hawser
