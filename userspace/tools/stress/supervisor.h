// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The child processes of a run: giving them orders, and waiting for them under a watchdog.
#pragma once

#include <list>

#include "lib/kernel_log.h"
#include "tools/stress/hotplug.h"
#include "tools/stress/protocol.h"
#include "tools/stress/report.h"

namespace hawser::stress {

// Thrown when the run cannot go on. The reason is in the report, as a finding or a signal.
class Stop : public std::exception {};

class Supervisor {
public:
    // `on_tick` is called now and then during a wait. Blocks SIGINT, SIGTERM and SIGHUP for good.
    Supervisor(Report& report, Scoreboard& board, unplug::NamedDevice* named,
               std::function<void()> on_tick);

    // Findings are put down to this cycle.
    void set_cycle(uint32_t cycle) { cycle_ = cycle; }
    uint32_t cycle() const { return cycle_; }

    void tell_hotplug(Phase phase);
    void tell_workers(Phase phase);

    // Each wait throws Stop on a finding, on a signal, and when the workers have made no progress
    // for the hang timeout. `what` completes "no progress while ...".
    std::string await_hotplug(std::string_view what);
    void await_workers(std::string_view what);
    void await(std::string_view what, const std::function<bool()>& condition);

    // Lets time pass, and throws Stop likewise.
    void pause(std::chrono::milliseconds time);

    // Hears the children, the signals and the kernel log once, and throws Stop likewise.
    void attend(std::chrono::milliseconds timeout = {});

    bool hotplug_busy() const { return hotplug_.busy; }

    // A hang report names the holders of the spare's file only when the spare is being removed.
    void watch_target_file(std::string path) { target_file_ = std::move(path); }
    void watch_spare_file(std::string path) { spare_file_ = std::move(path); }

    // Ends the children, which removes the devices. Records what goes wrong, and does not throw
    // Stop. False if some child is stuck, or is left to finish alone after a signal.
    bool dismiss();

    // Records a finding if the kernel has logged a problem.
    void scan_kernel_log();

    void record(Finding::Kind kind, std::string message, std::vector<std::string> details = {});

private:
    struct Member {
        Child child;
        bool busy = false;
        std::string answer{};
    };

    bool wait(const std::function<bool()>& condition, std::chrono::milliseconds tick);
    void listen(std::chrono::milliseconds timeout);
    void hear(Member& member);
    void record_hang(std::string_view what);
    void record_holders(const std::string& file);
    void read_signal();
    bool see_out(Member& member, bool hurry_after_signal);
    bool out_of_patience() const;
    bool dismiss_workers();
    bool dismiss_hotplug();

    Report& report_;
    Scoreboard& board_;
    std::function<void()> on_tick_;
    KernelLog log_;
    Fd signals_;
    Member hotplug_;
    std::list<Member> workers_;
    uint32_t cycle_ = 0;
    std::string target_file_;
    std::string spare_file_;
    bool hung_ = false;
    bool dismissed_ = false;
    std::optional<std::chrono::steady_clock::time_point> leave_by_; // Set by a signal.
};

} // namespace hawser::stress
