// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The kernel's history of failures, and the waits that are going on.
#pragma once

#include "tools/inspect/connections.h"

namespace hawser::inspect {

// docs/inspect.md lists the values of `cause`, `by` and `detail`.
struct Failure : Subject {
    std::string cause;
    std::string by;
    std::string detail;
    std::string text;
    std::chrono::milliseconds age{};  // Since it last happened.
    std::chrono::milliseconds span{}; // From the first time to the last, or the longest wait.
    int64_t count = 1;
    int64_t resends = 0;
    int64_t status = 0;               // The reason of a REJ, a SIDR status, or a negative errno.
    std::vector<std::string> history; // The protocol's states, latest first.
    std::optional<Subject> other;     // The id that was in the way.
    bool ongoing = false;             // A wait that has not ended.

    // Takes a line of the history, or if it has no count, of a file of waits.
    static Failure of(const Record& record);
};

// Those that match, the oldest first, and then the waits. Alike waits are one entry.
std::vector<Failure> read_failures(const Filter& filter);

// A heading, and the explanation under it.
std::string to_text(const Failure& failure);

} // namespace hawser::inspect
