// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/swap/obstacles.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/fd.h"
#include "lib/objects.h"
#include "lib/tasks.h"

namespace hawser::swapping {
namespace {

using Kind = Obstacle::Kind;

// The files through which a process can hold the module.
std::vector<std::string> files_of(const std::string& module, const std::string& root) {
    std::vector<std::string> files;
    for (const std::string& node : list_directory(root + "/dev/infiniband")) {
        if ((module == "rdma_ucm" && node == "rdma_cm") ||
            (module == "ib_ucm" && node.starts_with("ucm"))) {
            files.push_back("/dev/infiniband/" + node);
        }
    }
    const std::string debugfs = fmt::format("{}/{}/", debugfs_root, module);
    for (const std::string& file : list_directory(root + debugfs)) {
        files.push_back(debugfs + file);
    }
    return files;
}

std::vector<Obstacle> other_users(const std::string& module, const std::string& root) {
    std::vector<Obstacle> found;
    for (const std::string& file : files_of(module, root)) {
        for (const Task& task : file_holders(file, root + "/proc")) {
            found.push_back({Kind::process, module, task.name, task.pid, file});
        }
    }
    const std::string configfs = "/sys/kernel/config/" + module + "/";
    for (const std::string& device : list_directory(root + configfs)) {
        found.push_back({Kind::configfs, module, configfs + device});
    }
    return found;
}

} // namespace

std::vector<Obstacle> find_obstacles(const std::vector<std::string>& modules,
                                     const std::string& root) {
    std::vector<Obstacle> found;
    for (const std::string& module : modules) {
        const size_t known = found.size();
        const std::string folder = root + "/sys/module/" + module;
        const std::vector<std::string> holders = list_directory(folder + "/holders");
        for (const std::string& holder : holders) {
            if (std::ranges::find(modules, holder) == modules.end()) {
                found.push_back({Kind::module, module, holder});
            }
        }
        if (std::stol(try_read_file(folder + "/refcnt").value_or("0")) > std::ssize(holders)) {
            std::ranges::move(other_users(module, root), std::back_inserter(found));
            // A module that uses symbol_get() has several references.
            if (found.size() == known) {
                found.push_back({Kind::reference, module, ""});
            }
        }
    }
    return found;
}

std::string describe(const Obstacle& obstacle) {
    switch (obstacle.kind) {
    case Kind::module:
        return fmt::format("module {} uses {}", obstacle.name, obstacle.module);
    case Kind::process:
        return fmt::format("process {} ({}) has {} open", obstacle.pid, obstacle.name,
                           obstacle.file);
    case Kind::configfs:
        return fmt::format("the folder {} holds {}", obstacle.name, obstacle.module);
    case Kind::reference:
        break;
    }
    return obstacle.module + " has a user that cannot be seen from here";
}

std::string remedy(const Obstacle& obstacle) {
    switch (obstacle.kind) {
    case Kind::module:
        return "stop what uses it, then rmmod " + obstacle.name;
    case Kind::process:
        return fmt::format("end process {}", obstacle.pid);
    case Kind::configfs:
        return "note its settings, then rmdir it";
    case Kind::reference:
        break;
    }
    return "look, as root, for a process in another container or for a tracer";
}

} // namespace hawser::swapping
