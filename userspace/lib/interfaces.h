// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The addresses that this machine has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/address.h"

namespace hawser {

struct LocalAddress {
    std::string interface;
    Address address;
};

// Of both IP families, in the kernel's order. Throws std::system_error.
std::vector<LocalAddress> local_addresses();

// The name of the interface that has the address. Throws std::system_error.
std::optional<std::string> interface_with(const Address& address);

} // namespace hawser
