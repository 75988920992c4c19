// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/impair/run.h"

#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "lib/device.h"
#include "lib/error.h"
#include "lib/spawn.h"
#include "lib/text.h"

namespace hawser::impair {
namespace {

using Clock = std::chrono::steady_clock;

void check_devices(const std::optional<std::string>& chosen) {
    const std::string folder = "/sys/class/infiniband/";
    for (const std::string& name : list_directory(folder)) {
        // As "4: RNIC".
        if (!trim(try_read_file(folder + name + "/node_type").value_or("")).ends_with("RNIC")) {
            continue;
        }
        const std::string text = name + " is an iWARP device, which connects over TCP and has no "
                                        "CM messages to impair; use tc netem";
        if (chosen == name) {
            throw EnvironmentError(text);
        }
        if (!chosen) {
            fmt::print(stderr, "hawser: {}\n", printable(text));
        }
    }
    if (chosen && !device_index(*chosen)) {
        fmt::print(stderr, "hawser: there is no RDMA device named '{}' yet\n", printable(*chosen));
    }
}

Fd watch_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    // If this were ignored, the command's status would be lost.
    std::signal(SIGCHLD, SIG_DFL);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) {
        struct sigaction action {};
        check(sigaction(number, nullptr, &action), "sigaction");
        if (action.sa_handler != SIG_IGN) { // As under nohup.
            sigaddset(&signals, number);
        }
    }
    check(sigprocmask(SIG_BLOCK, &signals, nullptr), "sigprocmask");
    return Fd(check(signalfd(-1, &signals, SFD_CLOEXEC), "signalfd"));
}

// Waits for a signal. Returns its number and passes it on, or 0 if it only concerned a child.
int take_signal(const Fd& signals, pid_t child, Outcome& outcome) {
    signalfd_siginfo info{};
    check(read(signals.get(), &info, sizeof(info)), "read a signal");
    const int number = static_cast<int>(info.ssi_signo);
    if (number == SIGCHLD) {
        int status = 0;
        if (child != 0 && check(waitpid(child, &status, WNOHANG), "waitpid") == child) {
            outcome.exit_code = shell_status(status);
        }
        return 0;
    }
    // A terminal's Ctrl-C has reached the command already.
    if (child != 0 && !(number == SIGINT && info.ssi_code == SI_KERNEL)) {
        kill(child, number);
    }
    return number;
}

} // namespace

Outcome run(const Terms& terms, const std::vector<std::string>& command, int output) {
    inspect::require_hawser("impair");
    check_devices(terms.filter.device);
    const Fd signals = watch_signals();

    Rule rule(terms);
    const auto end = Clock::now() + terms.duration;
    fmt::print(stderr, "hawser: {}\n", to_text(rule.state()));
    const pid_t child = command.empty() ? 0 : spawn(command, output);

    Outcome outcome;
    while (outcome.signal == 0 && !outcome.exit_code && Clock::now() < end) {
        if (wait_readable(signals.get(), std::chrono::ceil<std::chrono::milliseconds>(
                                             std::max(end - Clock::now(), Clock::duration())))) {
            outcome.signal = take_signal(signals, child, outcome);
        }
    }
    const bool expired = Clock::now() >= end;
    outcome.impairment = rule.stop();
    outcome.ended_by = outcome.exit_code ? "command" : "signal";
    if (expired) {
        outcome.ended_by = "time_limit";
        if (child != 0 && !outcome.exit_code) {
            fmt::print(stderr,
                       "hawser: the time limit has passed; the command goes on unimpaired\n");
        }
    }
    while (child != 0 && !outcome.exit_code) {
        take_signal(signals, child, outcome);
    }
    return outcome;
}

} // namespace hawser::impair
