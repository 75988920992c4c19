// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/interfaces.h"

#include <ifaddrs.h>

#include <memory>

#include "lib/error.h"

namespace hawser {

std::optional<std::string> interface_with(const Address& address) {
    ifaddrs* first = nullptr;
    check(getifaddrs(&first), "list addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr != nullptr && Address(entry->ifa_addr) == address.with_port(0)) {
            return entry->ifa_name;
        }
    }
    return std::nullopt;
}

} // namespace hawser
