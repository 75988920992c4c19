// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// From the kernel's history to causes in plain words.
#pragma once

#include "tools/inspect/connections.h"

namespace hawser::inspect {

// docs/inspect.md lists the values of `cause` and `by`.
struct Explanation {
    std::string cause;
    std::string by;
    std::string text;
};

struct Failure : Subject, Explanation {
    std::chrono::milliseconds age{};  // Since it last happened.
    std::chrono::milliseconds span{}; // From the first time to the last.
    int64_t count = 1;
    int64_t resends = 0;
    int64_t status = 0;               // The reason of a REJ, a SIDR status, or a negative errno.
    std::vector<std::string> history; // The protocol's states, latest first.
    bool ongoing = false;             // A connect that is still being resent.
};

// One entry for each failure, though both modules may have a line on it; the oldest first.
// `live` names the listeners whose backlog was full, and the connects that are in trouble now.
std::vector<Failure> explain(const std::vector<Record>& history,
                             const std::vector<Connection>& live,
                             const std::string& proc = "/proc");

// A heading, and the explanation under it.
std::string to_text(const Failure& failure);

} // namespace hawser::inspect
