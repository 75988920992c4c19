// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/interfaces.h"

#include <ifaddrs.h>

#include <memory>

#include "lib/error.h"

namespace hawser {

std::vector<LocalAddress> local_addresses() {
    ifaddrs* first = nullptr;
    check(getifaddrs(&first), "list addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::vector<LocalAddress> found;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family == AF_INET || family == AF_INET6) {
            const std::string label = entry->ifa_name; // Such as eth0:1.
            found.push_back({label.substr(0, label.find(':')), Address(entry->ifa_addr)});
        }
    }
    return found;
}

std::optional<std::string> interface_with(const Address& address) {
    for (const LocalAddress& local : local_addresses()) {
        if (local.address == address.with_port(0)) {
            return local.interface;
        }
    }
    return std::nullopt;
}

} // namespace hawser
