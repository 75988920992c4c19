// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The search for leaks: of Hawser's objects, of kernel memory, and of references on modules.
#pragma once

#include "tools/stress/growth.h"
#include "tools/stress/id_owners.h"
#include "tools/stress/supervisor.h"

namespace hawser::stress {

// Each check records what it finds, and then throws Stop.
class Audit {
public:
    Audit(Report& report, Supervisor& supervisor) : report_(report), supervisor_(supervisor) {}

    // Hawser's object counts must come down to the baseline, unless others own some of them.
    void check_objects(const Counts& baseline, Lingering lingering);

    // Nothing may grow from cycle to cycle. Call at the same point of each.
    void check_growth();

private:
    Gauges read_gauges(const IdOwners& owners) const;
    bool settles(const std::function<bool()>& condition);

    Report& report_;
    Supervisor& supervisor_;
    Growth growth_;
    Gauges previous_;
    size_t most_others_ = 0;
    unsigned readings_ = 0;
    unsigned readings_since_new_user_ = 0;
    std::optional<bool> quarantine_; // Known once it has mattered.
};

} // namespace hawser::stress
