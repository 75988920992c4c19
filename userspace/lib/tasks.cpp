// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/tasks.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <functional>
#include <map>
#include <optional>

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser {
namespace {

std::vector<pid_t> pids_in(const std::string& directory) {
    std::vector<pid_t> pids;
    for (const std::string& name : list_directory(directory)) {
        if (name.find_first_not_of("0123456789") == std::string::npos) {
            pids.push_back(std::stoi(name));
        }
    }
    std::sort(pids.begin(), pids.end());
    return pids;
}

std::string folder(const std::string& parent, pid_t pid) {
    return parent + "/" + std::to_string(pid);
}

// A stat file reads "pid (name) state ...", and the name may hold any character.
std::optional<Task> read_task(const std::string& parent, pid_t pid) {
    const std::string stat = try_read_file(folder(parent, pid) + "/stat").value_or("");
    const size_t open = stat.find('(');
    const size_t close = stat.rfind(") ");
    if (close == std::string::npos || open > close || close + 2 >= stat.size()) {
        return std::nullopt;
    }
    return Task{pid, stat.substr(open + 1, close - open - 1), stat[close + 2], {}};
}

// Each line reads "[<address>] function+offset/size [module]".
std::vector<std::string> read_stack(const std::string& task) {
    std::vector<std::string> frames = split(try_read_file(task + "/stack").value_or(""), '\n');
    for (std::string& frame : frames) {
        frame.erase(0, frame.find(' ') + 1);
    }
    return frames;
}

constexpr std::string_view deleted_mark = " (deleted)";

// Takes a file's name as /proc shows it.
using NameFilter = std::function<bool(std::string_view)>;

bool has_open(const std::string& process, const NameFilter& wanted) {
    const std::string directory = process + "/fd/";
    std::array<char, PATH_MAX> target{};
    for (const std::string& fd : list_directory(directory)) {
        const ssize_t length = readlink((directory + fd).c_str(), target.data(), target.size());
        if (length > 0 && wanted({target.data(), static_cast<size_t>(length)})) {
            return true;
        }
    }
    return false;
}

bool has_mapped(const std::string& process, const NameFilter& wanted) {
    const auto lines = split(try_read_file(process + "/maps").value_or(""), '\n');
    return std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
        const size_t space = line.find(" /");
        return space != std::string::npos && wanted(line.substr(space + 1));
    });
}

std::vector<Task> holders_of(const NameFilter& wanted, const std::string& proc) {
    std::vector<Task> holders;
    for (const pid_t pid : pids_in(proc)) {
        if (has_open(folder(proc, pid), wanted) || has_mapped(folder(proc, pid), wanted)) {
            if (std::optional<Task> task = read_task(proc, pid)) {
                holders.push_back(std::move(*task));
            }
        }
    }
    return holders;
}

} // namespace

std::vector<Task> blocked_tasks(const std::vector<pid_t>& also, const std::string& proc) {
    std::vector<Task> tasks;
    for (const pid_t process : pids_in(proc)) {
        const bool wanted = std::find(also.begin(), also.end(), process) != also.end();
        const std::string threads = folder(proc, process) + "/task";
        for (const pid_t thread : pids_in(threads)) {
            std::optional<Task> task = read_task(threads, thread);
            if (task && (wanted || task->state == 'D')) {
                task->stack = read_stack(folder(threads, thread));
                tasks.push_back(std::move(*task));
            }
        }
    }
    return tasks;
}

std::vector<Task> file_holders(const std::string& path, const std::string& proc) {
    const std::string deleted = path + std::string(deleted_mark);
    return holders_of([&](std::string_view name) { return name == path || name == deleted; }, proc);
}

std::vector<Task> deleted_file_holders(const std::string& prefix, const std::string& proc) {
    const auto wanted = [&](std::string_view name) {
        return name.starts_with(prefix) && name.ends_with(deleted_mark);
    };
    return holders_of(wanted, proc);
}

std::vector<Task> holders_of_files(const std::vector<std::string>& prefixes,
                                   const std::string& proc) {
    const auto wanted = [&](std::string_view name) {
        return std::ranges::any_of(prefixes,
                                   [&](auto& prefix) { return name.starts_with(prefix); });
    };
    std::vector<Task> holders;
    for (const pid_t pid : pids_in(proc)) {
        if (const auto task =
                has_open(folder(proc, pid), wanted) ? read_task(proc, pid) : std::nullopt) {
            holders.push_back(*task);
        }
    }
    return holders;
}

// The state is followed by the parent.
pid_t parent_of(pid_t task, const std::string& proc) {
    const std::string stat = try_read_file(folder(proc, task) + "/stat").value_or("");
    const size_t close = stat.rfind(") ");
    return close == std::string::npos || close + 4 >= stat.size() ? 0 : atoi(&stat[close + 4]);
}

bool descends_from(pid_t task, pid_t ancestor, const std::string& proc) {
    do {
        task = parent_of(task, proc);
    } while (task != 0 && task != ancestor);
    return task != 0;
}

std::vector<pid_t> descendants_of(pid_t ancestor, const std::string& proc) {
    std::multimap<pid_t, pid_t> children;
    for (const pid_t pid : pids_in(proc)) {
        children.emplace(parent_of(pid, proc), pid);
    }
    std::vector<pid_t> found = {ancestor};
    for (size_t next = 0; next < found.size(); next++) {
        while (const auto child = children.extract(found[next])) {
            found.push_back(child.mapped());
        }
    }
    found.erase(found.begin());
    return found;
}

} // namespace hawser
