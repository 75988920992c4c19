// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Writing a run's result files, and the folder that a failure leaves.
#pragma once

#include "tools/results/record.h"

namespace hawser::results {

struct Destination {
    std::string junit;     // A file, or empty.
    std::string directory; // Likewise a folder.
};

// Throws std::system_error if a place that was asked for cannot be written. Leaves nothing behind.
void check_writable(const Destination& destination);

// Writes the files that were asked for.
void save(const Destination& destination, const Record& record);

// Returns the new folder. `replay` is the command line that repeats the run.
std::string save_failure(const Destination& destination, const Record& record,
                         std::vector<std::string> replay);

// Creates or replaces a file. Throws std::system_error, and then leaves no part of one.
void write_whole(const std::string& path, std::string_view text);

} // namespace hawser::results
