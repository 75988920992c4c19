// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Writing a run's result files, and the folder that a failure leaves.
#pragma once

#include "tools/results/record.h"

namespace hawser::results {

struct Destination {
    std::string junit;               // A file, or empty.
    std::string directory;           // Likewise a folder.
    std::vector<std::string> replay; // The command line, less these two and the seed.
};

// Throws std::system_error if a place that was asked for cannot be written. Leaves nothing behind.
void check_writable(const Destination& destination);

// Returns the failure's folder, or nothing if every case passed.
std::optional<std::string> save(const Destination& destination, const Record& record);

// Creates or replaces a file. Throws std::system_error, and then leaves no part of one.
void write_whole(const std::string& path, std::string_view text);

} // namespace hawser::results
