// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/swap/doctor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "tools/inspect/impairment.h"
#include "tools/swap/obstacles.h"
#include "tools/swap/policy.h"
#include "tools/swap/settings.h"

namespace hawser::swapping {
namespace {

using enum Health;

std::string module_tree(const Machine& machine) {
    return machine.root + "/lib/modules/" + machine.release;
}

// Whether the ib_core that is loaded, or else the one that would be, is not the kernel's own.
bool foreign_ib_core(const Machine& machine) {
    if (const auto taint = try_read_file(machine.root + "/sys/module/ib_core/taint")) {
        return taint->find('O') != std::string::npos;
    }
    std::istringstream index(try_read_file(module_tree(machine) + "/modules.dep").value_or(""));
    for (std::string line; std::getline(index, line);) {
        if (line.substr(0, line.find(':')).find("/ib_core.ko") != std::string::npos) {
            return !line.starts_with("kernel/");
        }
    }
    return false;
}

Check check_kernel(const Machine& machine, bool built) {
    const std::string name = "Linux " + machine.release;
    // Vendors bring old kernels up to date, so modules that were built outrank the number.
    if (!built && strverscmp(machine.release.c_str(), "6.1") < 0) {
        return {"kernel", problem, name + " is not supported", "boot Linux 6.1 or later"};
    }
    const auto built_in = try_read_file(module_tree(machine) + "/modules.builtin");
    if (built_in && built_in->find("/ib_cm.ko") != std::string::npos) {
        return {"kernel", problem, name + " has ib_cm built in",
                "boot a kernel with CONFIG_INFINIBAND=m"};
    }
    if (foreign_ib_core(machine)) {
        return {"kernel", problem, "ib_core is not that of " + name + ", as with MLNX_OFED",
                "uninstall what brought it, and reboot"};
    }
    if (modules_disabled(machine.root)) {
        return {"kernel", problem, "kernel.modules_disabled is set", "reboot without it"};
    }
    return {"kernel", ok, name};
}

Check check_headers(const Machine& machine, bool built) {
    const std::string folder = module_tree(machine) + "/build";
    if (path_exists(folder + "/Module.symvers")) {
        return {"headers", ok, folder};
    }
    return {"headers", built ? warning : problem,
            "none in " + folder + ", so no module can be built for this kernel",
            "apt install linux-headers-" + machine.release};
}

// Leaves what it finds in `set`.
Check check_files(Stack stack, const Places& places, ModuleSet& set) {
    const bool own = stack == Stack::hawser;
    const char* name = own ? "modules" : "stock";
    try {
        set = find_modules(stack, places);
        return {name, ok, set.front().path + " and the rest of its set"};
    } catch (const EnvironmentError& error) {
        return {name, problem, error.what(),
                own ? "install hawser-dkms, run make modules in a checkout, or give --from"
                    : "reinstall the kernel's package, or there is no way back"};
    }
}

Check check_signing(const Machine& machine, const ModuleSet& own) {
    const std::string demand = signature_demand(machine.root);
    const char* enrol =
        "enrol the key: for DKMS, mokutil --import /var/lib/dkms/mok.pub and reboot";
    if (demand.empty()) {
        return {"signing", ok,
                fmt::format("no signature is needed; Secure Boot is {}",
                            secure_boot(machine.root) ? "on" : "off")};
    }
    if (!own.empty() && std::ranges::all_of(own, &ModuleFile::is_signed)) {
        return {"signing", warning, demand + "; the modules are signed, but is the key trusted?",
                fmt::format("if loading fails, {}", enrol)};
    }
    return {"signing", problem, demand + ", and there are no signed modules",
            fmt::format("sign them with DKMS or the kernel's scripts/sign-file, and {}", enrol)};
}

Check check_devices(const Machine& machine) {
    const std::string folder = machine.root + "/sys/class/infiniband/";
    std::vector<std::string> ports;
    bool active = false;
    for (const std::string& device : list_directory(folder)) {
        for (const std::string& port : list_directory(folder + device + "/ports")) {
            // As "4: ACTIVE".
            const std::string line =
                try_read_file(folder + device + "/ports/" + port + "/state").value_or("unknown");
            const std::string state(trim(line.substr(line.find(':') + 1)));
            ports.push_back(fmt::format("{}/{} is {}", device, port, state));
            active |= state == "ACTIVE";
        }
    }
    if (ports.empty()) {
        return {"devices", warning, "there is no RDMA device",
                "load the adapter's driver, or rdma link add rxe0 type rxe netdev INTERFACE"};
    }
    if (!active) {
        return {"devices", warning, join(ports, ", "),
                "bring a link up; an InfiniBand port also needs a subnet manager"};
    }
    return {"devices", ok, join(ports, ", ")};
}

Check check_permissions(const Machine& machine) {
    const std::string folder = machine.root + "/dev/infiniband/";
    if (path_exists(machine.root + "/sys/module/rdma_ucm") && !path_exists(folder + "rdma_cm")) {
        return {"permissions", problem, folder + "rdma_cm does not exist",
                "mount devtmpfs on /dev, or pass /dev/infiniband into the container"};
    }
    for (const std::string& node : list_directory(folder)) {
        if ((node == "rdma_cm" || node.starts_with("uverbs")) &&
            access((folder + node).c_str(), R_OK | W_OK) != 0) {
            return {"permissions", problem, "this user cannot open " + folder + node,
                    "install rdma-core, whose udev rules open it to all, or run as root"};
        }
    }
    if (!may_load_modules(machine.root)) {
        return {"permissions", warning, "this user cannot change modules",
                "run hawser load, unload and stress as root"};
    }
    if (list_directory(machine.root + "/sys/kernel/debug").empty()) {
        return {"permissions", warning, "debugfs is not mounted, so Hawser's state is hidden",
                "mount -t debugfs debugfs /sys/kernel/debug"};
    }
    return {"permissions", ok, "this user can open the devices and change modules"};
}

Check check_stack(const Machine& machine) {
    const std::string modules = machine.root + "/sys/module";
    std::vector<std::string> owners;
    for (const char* name : cm_modules) {
        owners.push_back(fmt::format("{} {}", name, to_string(module_stack(name, modules))));
    }
    const std::string detail = join(owners, ", ");
    if (loaded_stack(modules) == Stack::mixed) {
        return {"stack", problem, "a mixed set: " + detail, "hawser load, or hawser unload"};
    }
    if (module_stack("rdma_ucm", modules) != Stack::hawser) {
        return {"stack", warning, detail, "hawser load"};
    }
    return {"stack", ok, detail};
}

} // namespace

std::vector<Check> examine(const Machine& machine) {
    ModuleSet own;
    ModuleSet stock;
    const Check own_files = check_files(Stack::hawser, machine.own, own);
    std::vector<Check> checks = {check_kernel(machine, !own.empty()),
                                 check_headers(machine, !own.empty()),
                                 own_files,
                                 check_files(Stack::stock, machine.stock, stock),
                                 check_signing(machine, own),
                                 check_devices(machine),
                                 check_permissions(machine),
                                 check_stack(machine)};
    for (const std::string& line : settings_in_effect(machine.root)) {
        checks.push_back({"settings", ok, line});
    }
    for (const UnknownSetting& setting : unknown_settings(own)) {
        checks.push_back({"options", warning, setting.problem, setting.remedy});
    }
    for (const inspect::Impairment& impairment : inspect::read_impairments(machine.root)) {
        checks.push_back({"impair", warning, "hawser impair is " + to_text(impairment),
                          fmt::format("end process {}", impairment.owner.pid)});
    }
    for (const Obstacle& obstacle :
         find_obstacles({cm_modules.begin(), cm_modules.end()}, machine.root)) {
        checks.push_back(
            {"in use", warning, describe(obstacle), "before a swap, " + remedy(obstacle)});
    }
    return checks;
}

bool has_problem(const std::vector<Check>& checks) {
    return std::ranges::find(checks, problem, &Check::health) != checks.end();
}

} // namespace hawser::swapping
