// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A command that runs in the background, with all the processes that it starts.
#pragma once

#include <memory>
#include <vector>

#include "lib/child.h"

namespace hawser::stress {

// The signal in a shell's status, if it is one such as SIGSEGV or SIGABRT.
std::optional<int> crash_signal(int status);

// A keeper process collects the output, and ends the command's processes once this object or its
// process has gone: by SIGTERM, and a moment later by SIGKILL.
class Job {
public:
    using Variables = std::vector<std::pair<std::string, std::string>>;

    explicit Job(const std::vector<std::string>& argv, const Variables& variables = {});

    // The command's exit code, or 128 plus the signal that ended it, as a shell would give it.
    std::optional<int> status() const;

    // The status of the first to crash, of the command and the processes that outlived their
    // parent.
    std::optional<int> crash() const;

    // The end of what it has written to either output.
    std::string output() const;

    // Whether a process or thread is one of its own.
    bool owns(pid_t task) const;

    // Whether none of its processes is left.
    bool gone() { return keeper_.status().has_value(); }

    void terminate(); // Sends SIGTERM to all its processes.
    void kill();      // As the destructor does.

    struct Shared;

private:
    std::shared_ptr<Shared> shared_;
    Child keeper_;
};

} // namespace hawser::stress
