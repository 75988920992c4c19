// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the kernel tracks of a device's users, on either stack.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace hawser {

// The thread that made each of the device's connections, or 0 for the kernel and for a thread that
// has ended. A connection is a QP that is ready to send, or on iWARP a connected id. There are none
// if the device is missing.
std::vector<pid_t> connection_makers(const std::string& device, bool iwarp);

// A port whose QP1, which carries the connection manager's messages, is in the error state.
std::optional<unsigned> port_with_dead_qp1(const std::string& device);

} // namespace hawser
