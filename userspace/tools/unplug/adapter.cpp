// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/unplug/adapter.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "tools/modules/modules.h"

namespace hawser::unplug {
namespace {

using Path = std::filesystem::path;

// Empty if the link leads nowhere.
Path follow(const Path& link) {
    std::error_code ignored;
    return std::filesystem::canonical(link, ignored);
}

Path adapter_of(const std::string& interface) {
    Path device = follow("/sys/class/net/" + interface + "/device");
    if (device.empty() || follow(device / "driver").empty()) {
        throw EnvironmentError(interface + " is a virtual interface, with no adapter to remove");
    }
    if (trim(try_read_file(device / "sriov_numvfs").value_or("0")) != "0") {
        throw EnvironmentError(interface + " has virtual functions, which would go with it");
    }
    return device;
}

// Puts a module after those that use it.
void list_with_holders(const std::string& module, std::vector<std::string>& order) {
    for (const std::string& holder : list_directory("/sys/module/" + module + "/holders")) {
        list_with_holders(holder, order);
    }
    if (std::ranges::find(order, module) == order.end()) {
        order.push_back(module);
    }
}

// Throws if the module drives a device other than the adapter and its parts.
void check_drives_only(const std::string& module, const Path& adapter) {
    const Path drivers = "/sys/module/" + module + "/drivers";
    for (const std::string& driver : list_directory(drivers)) {
        for (const std::string& other : list_directory(drivers / driver)) {
            const Path device = follow(drivers / driver / other);
            if (path_exists(device / "driver") &&
                !(device / "").string().starts_with((adapter / "").string())) {
                throw EnvironmentError(fmt::format(
                    "unloading {} would also remove {}; unbind that first", module, other));
            }
        }
    }
}

} // namespace

std::string home_of(const std::string& entry) {
    // A virtio device is numbered anew each time that its transport finds it.
    const Path device = follow(entry + "/device");
    const bool virtio = !device.empty() && follow(device / "subsystem").filename() == "virtio";
    return virtio ? device.parent_path() : device;
}

Steps unbind_steps(const std::string& interface) {
    const Path device = adapter_of(interface);
    const Path driver = follow(device / "driver");
    return {[=] { write_file(driver / "unbind", device.filename().string()); },
            [=] {
                if (!path_exists(device / "driver")) {
                    write_file(driver / "bind", device.filename().string());
                }
            }};
}

Steps unload_steps(const std::string& interface) {
    const Path device = adapter_of(interface);
    const Path driver = follow(device / "driver");
    if (!path_exists(driver / "module/initstate")) {
        throw EnvironmentError("the driver of " + interface + " is built into the kernel");
    }
    std::vector<std::string> order;
    list_with_holders(follow(driver / "module").filename(), order);
    for (const std::string& name : order) {
        check_drives_only(name, device);
        if (!modules::installed(name)) {
            throw EnvironmentError("modprobe could not load " + name + " again; install it first");
        }
    }
    return {[=] { std::ranges::for_each(order, modules::remove); },
            [=] { std::for_each(order.rbegin(), order.rend(), load_module); }};
}

Steps pci_steps(const std::string& interface) {
    adapter_of(interface);
    const Path function = home_of("/sys/class/net/" + interface);
    if (follow(function / "subsystem").filename() != "pci") {
        throw EnvironmentError(interface + " is not a PCI device");
    }
    const std::string slot = function.filename(); // Such as 0000:3b:00.1, on bus 0000:3b.
    const std::string rescan = "/sys/class/pci_bus/" + slot.substr(0, slot.rfind(':')) + "/rescan";
    return {[=] { write_file(function / "remove", "1"); }, [=] { write_file(rescan, "1"); }};
}

} // namespace hawser::unplug
