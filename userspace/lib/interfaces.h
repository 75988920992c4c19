// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The addresses that this machine has.
#pragma once

#include <optional>
#include <string>

#include "lib/address.h"

namespace hawser {

// The name of the interface that has the address. Throws std::system_error.
std::optional<std::string> interface_with(const Address& address);

} // namespace hawser
