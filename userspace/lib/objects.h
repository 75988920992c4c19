// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The live-object counts and counters that Hawser's modules show in debugfs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hawser {

using Counts = std::map<std::string, int64_t>;

inline constexpr const char* debugfs_root = "/sys/kernel/debug/hawser";

// Parses lines of "name count". Throws std::runtime_error on any other line.
Counts parse_counts(std::string_view text);

// Every module's live objects, as "<module>/<name>". Empty on the stock stack.
Counts object_counts(const std::string& root = debugfs_root);

// One module's counters, by name. Throws std::system_error if it has none.
Counts counters(const std::string& module, const std::string& root = debugfs_root);

// Objects named "lingering" outlive their id by design, but not their device.
enum class Lingering { ignore, compare };

// One line for each count that differs from the baseline's. A missing name counts as 0.
std::vector<std::string> count_differences(const Counts& baseline, const Counts& now,
                                           Lingering lingering = Lingering::ignore);

// The same for counts that are above the baseline's, or negative. This suits a baseline taken
// while objects of earlier work may still have been going away.
std::vector<std::string> count_excesses(const Counts& baseline, const Counts& now);

} // namespace hawser
