// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A stress run from start to end.
#pragma once

#include "tools/stress/plugger.h"
#include "tools/stress/report.h"

namespace hawser::stress {

// Writes its seed and its progress to standard error. Throws EnvironmentError or
// std::system_error if the run cannot start.
Report run(const Options& options, const DeviceFactory& make_device = make_rxe_device);

} // namespace hawser::stress
