// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/stacks.h"

#include <fmt/core.h>

#include "lib/error.h"
#include "lib/text.h"
#include "tools/swap/swap.h"

namespace hawser::bench {
namespace {

// The usual folders first, and then any other of the tree.
swapping::Places places_under(const std::string& root) {
    swapping::Places places = swapping::installed_places(root);
    places.push_back(root + "/lib/modules/" + kernel_release());
    return places;
}

} // namespace

StackSwitch::StackSwitch(const std::optional<Roots>& roots) : original_(loaded_stack()) {
    if (module_stack("rdma_ucm") == Stack::none || original_ == Stack::mixed) {
        throw EnvironmentError("rdma_ucm is not loaded; load the stack that you want to measure");
    }
    if (roots) {
        const swapping::Places stock = places_under(roots->stock);
        places_ = places_under(roots->hawser);
        own_ =
            swapping::find_modules(Stack::hawser, places_, module_stack("ib_ucm") == Stack::hawser);
        stock_ = swapping::find_modules(Stack::stock, stock);
        places_.insert(places_.end(), stock.begin(), stock.end());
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
    if (places_.empty()) {
        throw EnvironmentError(fmt::format("loading the {} stack needs --own-root and --stock-root",
                                           to_string(stack)));
    }
    const swapping::Report report = swap_to(stack == Stack::stock ? stock_ : own_, places_);
    if (!report.passed()) {
        throw EnvironmentError("cannot swap stacks: " + (report.obstacles.empty()
                                                             ? report.errors.front()
                                                             : describe(report.obstacles.front())));
    }
}

} // namespace hawser::bench
