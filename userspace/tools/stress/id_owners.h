// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Who uses the connection managers at this moment.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/objects.h"

namespace hawser::stress {

// Each is by a name such as "rping (pid 7)" or "the module nvme_rdma", with the number of its ids
// that Hawser lists. An id is not listed until it has a device or listens, nor on the stock stack.
struct IdOwners {
    Counts others; // Live processes and modules that are no part of a run.
    Counts rest;   // Workers, and processes that have ended.
};

IdOwners find_id_owners(const std::string& root = debugfs_root, const std::string& proc = "/proc");

} // namespace hawser::stress
