// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/id_owners.h"

#include <fmt/core.h>

#include "lib/fd.h"
#include "lib/tasks.h"
#include "lib/text.h"
#include "tools/stress/layout.h"

namespace hawser::stress {
namespace {

std::string field_of(const std::string& line, const std::string& key) {
    const size_t at = ("\t" + line).find("\t" + key + "=");
    if (at == std::string::npos) {
        return {};
    }
    const size_t start = at + key.size() + 1;
    return line.substr(start, line.find('\t', start) - start);
}

// A handler reads "function [module]".
std::string module_of(const std::string& handler) {
    const size_t open = handler.find('[');
    return open == std::string::npos ? "" : handler.substr(open + 1, handler.size() - open - 2);
}

int64_t& entry_of_process(IdOwners& owners, const std::string& pid, const std::string& proc) {
    const std::optional<std::string> comm = try_read_file(proc + "/" + pid + "/comm");
    if (!comm) {
        return owners.rest[fmt::format("pid {}, which has ended", pid)];
    }
    return (comm->starts_with(worker_name)
                ? owners.rest
                : owners.others)[fmt::format("{} (pid {})", trim(*comm), pid)];
}

} // namespace

IdOwners find_id_owners(const std::string& root, const std::string& proc) {
    IdOwners owners;
    for (const Task& task :
         holders_of_files({"/dev/infiniband/rdma_cm", "/dev/infiniband/ucm"}, proc)) {
        entry_of_process(owners, std::to_string(task.pid), proc);
    }
    for (const char* file : {"/rdma_cm/connections", "/ib_cm/connections"}) {
        for (const std::string& line : split(try_read_file(root + file).value_or(""), '\n')) {
            const std::string module = module_of(field_of(line, "handler"));
            if (!field_of(line, "proxy_of").empty() || field_of(line, "ended") == "1" ||
                module == "rdma_cm" || module == "ib_ucm") {
                continue;
            }
            if (!module.empty()) {
                owners.others["the module " + module]++;
            } else if (const std::string pid = field_of(line, "pid"); !pid.empty()) {
                entry_of_process(owners, pid, proc)++;
            }
        }
    }
    return owners;
}

} // namespace hawser::stress
