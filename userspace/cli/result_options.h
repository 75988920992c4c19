// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// --junit and --output, for the subcommands that have results.
#pragma once

#include "cli/subcommand.h"
#include "tools/results/store.h"

namespace hawser {

class ResultOptions {
public:
    // Returns the options that it added. This object must stay where it is until they are parsed.
    std::vector<CLI::Option*> add_to(CLI::App& command);

    // Call before the run. Throws if a place cannot be written.
    void check() const { results::check_writable(destination_); }

    const results::Destination& destination() const { return destination_; }

    // Writes the files, prints the report, and names the folder of a failure.
    void deliver(const results::Record& record, bool as_json) const;

    // Makes and names the folder of a failure, and no more.
    void keep_evidence(const results::Record& record) const;

private:
    const CLI::App* command_ = nullptr;
    results::Destination destination_;
};

// Refuses an empty path, and one that looks like the next option.
CLI::Option* add_path_option(CLI::App& command, const std::string& name, const std::string& type,
                             const std::string& help, std::string& path);

} // namespace hawser
