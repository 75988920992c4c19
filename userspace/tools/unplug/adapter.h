// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The hardware behind a network interface, as sysfs shows it, and the ways to take it away.
#pragma once

#include <functional>
#include <string>

namespace hawser::unplug {

// `give` is called after `take`, even one that failed.
struct Steps {
    std::function<void()> take;
    std::function<void()> give = [] {};
};

// The folder in /sys/devices of the adapter behind an entry of /sys/class/net or
// /sys/class/infiniband. It stays the same when the adapter goes and returns. Empty if there is
// none.
std::string home_of(const std::string& entry);

// These change nothing, and throw EnvironmentError if the way does not suit the interface.
Steps unbind_steps(const std::string& interface);
Steps unload_steps(const std::string& interface);
Steps pci_steps(const std::string& interface);

} // namespace hawser::unplug
