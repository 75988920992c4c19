// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"

namespace hawser::bench {
namespace {

// Each needs the next.
constexpr std::array cm_modules = {"rdma_ucm", "rdma_cm", "ib_cm"};

void modprobe_from(const std::string& root, const std::string& option) {
    check_command({"modprobe", option, "--dirname=" + root, cm_modules.front()});
}

// rmmod would stop halfway, and leave a stack that is of no use.
void check_unused() {
    for (const std::string module : cm_modules) {
        for (const std::string& user : list_directory("/sys/module/" + module + "/holders")) {
            if (std::ranges::find(cm_modules, user) == cm_modules.end()) {
                throw EnvironmentError(fmt::format("cannot swap stacks: {} uses {}", user, module));
            }
        }
    }
    if (trim(try_read_file("/sys/module/rdma_ucm/refcnt").value_or("0")) != "0") {
        throw EnvironmentError("cannot swap stacks: a program has /dev/infiniband/rdma_cm open");
    }
}

} // namespace

StackSwitch::StackSwitch(std::optional<Roots> roots)
    : roots_(std::move(roots)), original_(loaded_stack()) {
    if (module_stack("rdma_ucm") == Stack::none || original_ == Stack::mixed) {
        throw EnvironmentError("rdma_ucm is not loaded; load the stack that you want to measure");
    }
    if (roots_) {
        modprobe_from(roots_->hawser, "--dry-run");
        modprobe_from(roots_->stock, "--dry-run");
    }
}

StackSwitch::~StackSwitch() {
    try {
        load(original_);
    } catch (const std::exception& error) {
        fmt::print(stderr, "hawser: {}\n", printable(error.what()));
    }
}

void StackSwitch::load(Stack stack) const {
    if (module_stack("rdma_ucm") == stack) {
        return;
    }
    if (!roots_) {
        throw EnvironmentError(fmt::format("loading the {} stack needs --own-root and --stock-root",
                                           to_string(stack)));
    }
    check_unused();
    std::vector<std::string> rmmod = {"rmmod"};
    for (const char* module : cm_modules) {
        if (module_stack(module) != Stack::none) {
            rmmod.emplace_back(module);
        }
    }
    if (rmmod.size() > 1) {
        check_command(rmmod);
    }
    const std::string& root = stack == Stack::stock ? roots_->stock : roots_->hawser;
    modprobe_from(root, "--all");
    if (loaded_stack() != stack) {
        throw EnvironmentError(
            fmt::format("{} does not hold the {} stack", root, to_string(stack)));
    }
}

} // namespace hawser::bench
