// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Adding up a stress run, and judging it.
#include "tools/stress/report.h"

namespace hawser::stress {

Totals Report::totals() const {
    Totals sum;
    for (const Totals& part : by_api) {
        sum.add(part);
    }
    return sum;
}

std::string_view Report::verdict() const {
    if (!findings.empty()) {
        return "fail";
    }
    return signal != 0 ? "interrupted" : "pass";
}

std::string_view name(Finding::Kind kind) {
    constexpr std::array names = {"violation", "hang",     "kernel_log", "leak",
                                  "error",     "workload", "device"};
    return names.at(static_cast<size_t>(kind));
}

} // namespace hawser::stress
