// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The process that owns a run's devices. A removal can block for ever and cannot be interrupted,
// so it happens here and leaves the supervisor free to report it.
#pragma once

#include "lib/child.h"
#include "tools/stress/scoreboard.h"
#include "tools/unplug/named_device.h"

namespace hawser::stress {

// Follows the supervisor's orders until the link closes, and then removes its own devices and
// restores `named`, which may be null. So that happens even if the supervisor is killed.
void run_hotplug(const Link& link, unplug::NamedDevice* named, Scoreboard& board);

} // namespace hawser::stress
