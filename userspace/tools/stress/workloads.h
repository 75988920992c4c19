// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The user's own load: starting it, asking whether it is well, and judging how it ends.
#pragma once

#include <list>

#include "tools/stress/job.h"
#include "tools/stress/supervisor.h"

namespace hawser::stress {

// A method that finds something wrong records it and throws Stop, unless it says otherwise.
class Workloads {
public:
    Workloads(Report& report, Supervisor& supervisor);

    // Notes those that have ended. To be called during every wait.
    void watch();

    // These start the workloads that are not running, and wait for up to --check-timeout.
    void await_check();
    void await_ready();

    // Their connections on the device, once there is one. Nothing if there is no workload.
    std::optional<unsigned> await_connections();

    // From now on only a crash counts, since a workload may lose its peer to the run's end.
    void excuse_exits();

    // Ends them at the end of a good run.
    void stop();

    // Ends what is left, and completes the report. Does not throw Stop.
    void abandon();

    // The index of the workload to which a process belongs.
    std::optional<size_t> owner_of(pid_t process) const;

private:
    Job start(const std::string& command) const;
    void revive();
    void note_end(size_t index);
    void check_crash(size_t index, const Job& job);
    bool all_gone();
    bool holds_before(std::chrono::steady_clock::time_point deadline,
                      std::chrono::milliseconds tick, const std::function<bool()>& condition);
    std::chrono::steady_clock::time_point deadline() const;
    void await_success(std::string_view option, const std::string& command);
    unsigned count_connections() const;
    [[noreturn]] void fail(std::string message, std::vector<std::string> details = {},
                           std::optional<size_t> index = {});

    Report& report_;
    const WorkloadOptions& options_;
    Supervisor& supervisor_;
    std::vector<std::optional<Job>> running_; // As the report's workloads.
    std::list<std::pair<size_t, Job>> ended_; // What these left behind goes before their restart.
    std::list<Job> probes_;                   // Of --ready and --check, while they have a process.
    bool exits_excused_ = false;
};

} // namespace hawser::stress
