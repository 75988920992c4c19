// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the kernel allows of module loading. `root` stands in for / in tests.
#pragma once

#include <string>

namespace hawser::swapping {

// Whether this process has CAP_SYS_MODULE.
bool may_load_modules(const std::string& root = "");

// Whether kernel.modules_disabled is set, which only a reboot undoes.
bool modules_disabled(const std::string& root = "");

bool secure_boot(const std::string& root = "");

// Why the kernel takes only signed modules; empty if it takes any.
std::string signature_demand(const std::string& root = "");

} // namespace hawser::swapping
