// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/stack.h"

#include <sys/utsname.h>

#include "lib/error.h"
#include "lib/fd.h"

namespace hawser {

std::string kernel_release() {
    utsname names{};
    check(uname(&names), "uname");
    return names.release;
}

Stack module_stack(const std::string& module, const std::string& root) {
    const std::string directory = root + "/" + module;
    if (!path_exists(directory)) {
        return Stack::none;
    }
    const auto version = try_read_file(directory + "/version");
    return version && version->starts_with("hawser-") ? Stack::hawser : Stack::stock;
}

Stack loaded_stack(const std::string& root) {
    Stack all = Stack::none;
    for (const char* module : {"ib_cm", "rdma_cm", "rdma_ucm"}) {
        const Stack one = module_stack(module, root);
        if (one != Stack::none) {
            all = all == Stack::none || all == one ? one : Stack::mixed;
        }
    }
    return all;
}

std::string_view to_string(Stack stack) {
    switch (stack) {
    case Stack::stock:
        return "stock";
    case Stack::hawser:
        return "hawser";
    case Stack::mixed:
        return "mixed";
    case Stack::none:
        break;
    }
    return "none";
}

} // namespace hawser
