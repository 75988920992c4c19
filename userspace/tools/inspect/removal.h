// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What is holding up the removal of a device.
#pragma once

#include "lib/tasks.h"
#include "tools/inspect/connections.h"

namespace hawser::inspect {

struct Blocker {
    std::string kind; // docs/inspect.md lists them.
    // Those that it may be holding up. There are several only if several are being removed,
    // since a waiting task does not say which is its own.
    std::vector<std::string> devices;
    Owner owner;
    std::string text;
};

struct RemovalEvidence {
    std::vector<std::string> devices; // In sysfs, but no longer registered.
    std::vector<Task> blocked;        // In uninterruptible sleep, for whatever reason.
    std::vector<Task> holders;        // Of uverbs files that have been deleted.
};

std::vector<Blocker> find_blockers(const RemovalEvidence& evidence,
                                   const std::vector<Connection>& live);

std::vector<Blocker> read_blockers();

std::string to_text(const Blocker& blocker);

} // namespace hawser::inspect
