// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What list, why, watch and impair print with --json. The manual has the members.
#pragma once

#include "tools/inspect/failures.h"
#include "tools/inspect/impairment.h"
#include "tools/inspect/removal.h"
#include "tools/inspect/trace.h"

namespace hawser::inspect {

// The document of list, which is printed while it grows.
class JsonList {
public:
    JsonList();

    void add(const Connection& connection);

    // The text that was added since the last call.
    std::string take();

    // What follows the last connection.
    static constexpr const char* end = "\n]}\n";

private:
    std::string text_;
    const char* separator_ = "\n";
};

std::string to_json(const std::vector<Failure>& failures, size_t omitted,
                    const std::vector<Blocker>& blockers,
                    const std::vector<Impairment>& impairments);

// `ended_by` is "command", "time_limit" or "signal". `exit_code` is the command's.
std::string to_json(const Impairment& impairment, std::string_view ended_by,
                    std::optional<int> exit_code);

// One line.
std::string to_json(const TraceEvent& event);

} // namespace hawser::inspect
