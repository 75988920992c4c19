// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What Hawser's modules remember, to be saved with a failure.
#pragma once

#include <string>

#include "lib/objects.h"

namespace hawser {

// Every id with its recent states, and the recent failures, each file under its name. Empty on
// the stock stack, or without the right to read debugfs.
std::string dump_histories(const std::string& root = debugfs_root);

} // namespace hawser
