// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/diagnosis.h"

#include <fmt/core.h>

#include "lib/device_resources.h"
#include "lib/wait.h"

namespace hawser::stress {

std::optional<Finding> find_dead_qp1(uint32_t cycle) {
    const std::optional<unsigned> port = port_with_dead_qp1(layout().target);
    if (!port) {
        return std::nullopt;
    }
    return Finding{Finding::Kind::device, cycle,
                   fmt::format("QP1 of {} port {} is in the error state, so the port can make no "
                               "connection until the device is added anew",
                               layout().target, *port)};
}

void explain_hang(Finding& hang, const Workloads& workloads) {
    for (const Task& holder : hang.holders) {
        if (const std::optional<size_t> index = workloads.owner_of(holder.pid)) {
            hang.kind = Finding::Kind::workload;
            hang.workload = index;
            hang.message = fmt::format("workload {} blocks the removal, by keeping the device "
                                       "open: {}",
                                       *index + 1, hang.message);
            return;
        }
    }
    // ib_core sleeps in this function itself only to wait for the last reference.
    for (const Task& task : hang.blocked) {
        if (!task.stack.empty() && task.stack.front().starts_with("disable_device+")) {
            hang.message = "a reference on the device has leaked: " + hang.message;
            return;
        }
    }
}

std::string ask_why() {
    Job why({"/proc/self/exe", "why"});
    const bool answered = wait_until([&] { return why.gone(); }, std::chrono::seconds(5));
    return why.output() + (answered ? "" : "hawser why did not finish.\n");
}

} // namespace hawser::stress
