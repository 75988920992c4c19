// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The process that owns a run's devices. A removal can block for ever and cannot be interrupted,
// so it happens here and leaves the supervisor free to report it.
#pragma once

#include "lib/child.h"
#include "lib/device.h"
#include "tools/stress/scoreboard.h"

namespace hawser::stress {

// Returns a device that is present and has the given addresses. Its destructor cleans up.
using DeviceFactory = std::function<std::unique_ptr<RemovableDevice>(
    const std::string& name, const std::vector<Host>& hosts)>;

// Makes an rxe device on a dummy interface.
std::unique_ptr<RemovableDevice> make_rxe_device(const std::string& name,
                                                 const std::vector<Host>& hosts);

// Follows the supervisor's orders until the link closes, and then removes the devices. So they
// go even if the supervisor is killed.
void run_plugger(const Link& link, const DeviceFactory& make_device, Scoreboard& board);

} // namespace hawser::stress
