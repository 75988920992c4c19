// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/removal.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/device.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "tools/inspect/causes.h"

namespace hawser::inspect {
namespace {

// ib_core's disable_device() calls each client's remove, and then waits for the last reference.
// For a task in there, returns the client's frame, or an empty one if all have returned.
std::optional<std::string> awaited_client(const Task& task) {
    const auto removal = std::ranges::find_if(task.stack, [](const std::string& frame) {
        return frame.starts_with("disable_device") || frame.starts_with("__ib_unregister_device");
    });
    if (removal == task.stack.end()) {
        return std::nullopt;
    }
    const auto client =
        std::find_if(std::make_reverse_iterator(removal), task.stack.rend(), [](auto& frame) {
            const std::string module = Owner::of_symbol(frame).name;
            return !module.empty() && module != "ib_core";
        });
    if (client != task.stack.rend()) {
        return *client;
    }
    // Anywhere else, it is ib_core's own work.
    return removal == task.stack.begin() && removal->starts_with("disable_device")
               ? ""
               : task.stack.front();
}

std::string capitalised(const Owner& owner) {
    if (owner.pid != 0) {
        return "Process " + owner.text();
    }
    return owner.name.empty() ? "The kernel" : "Module " + owner.name;
}

// One for each owner of ids on a device that is going, and another if it is in a callback.
void add_ids(std::vector<Blocker>& blockers, const std::vector<Connection>& live) {
    std::map<std::tuple<std::string, std::string, bool>, std::vector<const Connection*>> groups;
    for (const Connection& one : live) {
        // ib_cm waits only for callbacks, and not for those on rdma_cm's behalf.
        if (one.removing && (one.layer == "rdma_cm" || one.in_callback)) {
            groups[{one.device, one.owner.text(), one.in_callback}].push_back(&one);
        }
    }
    for (const auto& [key, ids] : groups) {
        const Connection& first = *ids.front();
        const std::string which = fmt::format("{} on it ({}{})", counted(std::ssize(ids), "id"),
                                              ids.size() > 1 ? "such as " : "", first.local.text());
        blockers.push_back(
            {first.in_callback ? "callback" : "id",
             {first.device},
             first.owner,
             fmt::format("{} has not {} {}.", capitalised(first.owner),
                         first.in_callback ? "returned from a callback of" : "destroyed", which)});
    }
}

void add_holders(std::vector<Blocker>& blockers, const RemovalEvidence& evidence) {
    for (const Task& holder : evidence.holders) {
        const Owner owner{holder.pid, printable(holder.name)};
        const bool stopped = holder.state == 'T' || holder.state == 't';
        blockers.push_back(
            {stopped ? "stopped_process" : "process", evidence.devices, owner,
             fmt::format("{} {}has the device's uverbs file open, and ib_uverbs waits until it is "
                         "closed. {} the process.",
                         capitalised(owner), stopped ? "is stopped and " : "",
                         stopped ? "Continue or end" : "End")});
    }
}

} // namespace

std::vector<Blocker> read_blockers() {
    RemovalEvidence evidence;
    std::vector<Connection> live;
    for (const std::string& name : list_directory("/sys/class/infiniband")) {
        if (!device_index(name)) {
            evidence.devices.push_back(printable(name));
            Filter on_it;
            on_it.device = name;
            std::ranges::move(read_connections(on_it), std::back_inserter(live));
        }
    }
    if (!evidence.devices.empty()) {
        evidence.blocked = blocked_tasks();
        evidence.holders = deleted_file_holders("/dev/infiniband/uverbs");
    }
    return find_blockers(evidence, live);
}

std::vector<Blocker> find_blockers(const RemovalEvidence& evidence,
                                   const std::vector<Connection>& live) {
    std::vector<Blocker> blockers;
    add_ids(blockers, live);
    const bool ids_explain = !blockers.empty();

    std::set<std::string> frames;
    for (const Task& task : evidence.blocked) {
        if (const auto frame = awaited_client(task)) {
            frames.insert(printable(*frame));
        }
    }
    for (const std::string& frame : frames) {
        const Owner module = Owner::of_symbol(frame);
        if (frame.empty()) {
            blockers.push_back({"reference",
                                evidence.devices,
                                {},
                                "Every client has let go, but kernel code still holds a reference "
                                "on the device. ib_core does not record whose it is."});
        } else if (module.name == "ib_uverbs" && !evidence.holders.empty()) {
            add_holders(blockers, evidence);
        } else if (!ids_explain || (module.name != "rdma_cm" && module.name != "ib_cm")) {
            blockers.push_back({"module", evidence.devices, module,
                                fmt::format("{} has not returned from {}().", capitalised(module),
                                            frame.substr(0, frame.find('+')))});
        }
    }
    return blockers;
}

std::string to_text(const Blocker& blocker) {
    return fmt::format("now  the removal of {} is blocked\n{}", join(blocker.devices, " or "),
                       paragraph(blocker.text));
}

} // namespace hawser::inspect
