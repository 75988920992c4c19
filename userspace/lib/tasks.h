// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What /proc says about a hang: who is blocked, and who holds a file.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace hawser {

struct Task {
    pid_t pid;
    std::string name;               // Chosen by the task: pass it through printable().
    char state;                     // As ps shows it.
    std::vector<std::string> stack; // Kernel frames, innermost first.
};

// Every thread in uninterruptible sleep, and every thread of the processes in `also`.
std::vector<Task> blocked_tasks(const std::vector<pid_t>& also = {},
                                const std::string& proc = "/proc");

// The processes that have the file open or mapped, even if it has since been deleted.
std::vector<Task> file_holders(const std::string& path, const std::string& proc = "/proc");

// The same for any file whose path starts with `prefix`, and that has been deleted.
std::vector<Task> deleted_file_holders(const std::string& prefix,
                                       const std::string& proc = "/proc");

// The processes that have a file open whose path starts with one of `prefixes`.
std::vector<Task> holders_of_files(const std::vector<std::string>& prefixes,
                                   const std::string& proc = "/proc");

// 0 if there is none, or no such task.
pid_t parent_of(pid_t task, const std::string& proc = "/proc");

// Whether a process or a thread is a child of `ancestor`, or a child's child, and so on.
bool descends_from(pid_t task, pid_t ancestor, const std::string& proc = "/proc");
std::vector<pid_t> descendants_of(pid_t ancestor, const std::string& proc = "/proc");

} // namespace hawser
