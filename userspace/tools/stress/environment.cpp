// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/environment.h"

#include <fmt/core.h>
#include <net/if.h>
#include <unistd.h>

#include "lib/device.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/interfaces.h"
#include "lib/objects.h"

namespace hawser::stress {
namespace {

void check_names_are_free() {
    for (const char* name : {target_name, spare_name}) {
        if (if_nametoindex(name) != 0 || device_index(name)) {
            throw EnvironmentError(fmt::format(
                "an interface or RDMA device named {} exists; is another run in progress?", name));
        }
    }
}

void check_addresses_are_free() {
    for (const Host host : {Host::target_first, Host::target_second, Host::spare}) {
        if (const auto owner = interface_with(Address(host_address(host)))) {
            throw EnvironmentError(fmt::format("the run needs the address {}, which {} has",
                                               host_address(host), *owner));
        }
    }
}

// Only the initial network namespace has this setting.
void check_network_namespace() {
    if (!path_exists("/proc/sys/net/core/netdev_budget")) {
        throw EnvironmentError("the run needs rxe, which receives only in the initial network "
                               "namespace; run it outside this one");
    }
}

// Loading a module here could silently pick another stack than the one that was meant.
void check_api(Api api) {
    const bool loaded = module_stack(name(api)) != Stack::none;
    if (api == Api::ib_ucm) {
        if (!loaded) {
            throw EnvironmentError("ib_ucm is not loaded; only Hawser has it, so load Hawser's "
                                   "modules and run modprobe ib_ucm");
        }
    } else if (!loaded) {
        throw EnvironmentError("rdma_ucm is not loaded; load the stack that you want to test");
    } else if (!path_exists("/dev/infiniband/rdma_cm")) {
        throw EnvironmentError("/dev/infiniband/rdma_cm does not exist");
    }
}

} // namespace

Stack check_environment(const Options& options) {
    if (geteuid() != 0) {
        throw EnvironmentError("stress adds and removes devices, so it must run as root");
    }
    for (const Api api : options.apis) {
        check_api(api);
    }
    const Stack stack = loaded_stack();
    if (stack != Stack::stock && object_counts().empty()) {
        throw EnvironmentError(fmt::format("no object counts in {}; mount debugfs", debugfs_root));
    }
    check_network_namespace();
    check_names_are_free();
    check_addresses_are_free();
    return stack;
}

} // namespace hawser::stress
