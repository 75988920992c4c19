// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the kernel can tell about a failure. Each text says so if it could not be read.
#pragma once

#include <string>

namespace hawser::results {

// All that the kernel still has of its log, with its times.
std::string kernel_log_text();

// The ids of Hawser's modules with their recent states, and the recent failures.
std::string kernel_ids_text();

} // namespace hawser::results
