// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the guest's kernel has that not every kernel does.
#pragma once

#include <sys/utsname.h>

#include <string>

#include "lib/fd.h"

namespace hawser {

// Whether one of the modules that modprobe would load exports this.
inline bool modules_export(const std::string& symbol) {
    utsname system{};
    uname(&system);
    const std::string path = std::string("/lib/modules/") + system.release + "/modules.symbols";
    return try_read_file(path).value_or("").find(" symbol:" + symbol + " ") != std::string::npos;
}

// The stock rdma_ucm gained WRITE_CM_EVENT in the same release.
inline bool has_service_records() {
    static const bool has = modules_export("ib_sa_service_rec_get");
    return has;
}

} // namespace hawser
