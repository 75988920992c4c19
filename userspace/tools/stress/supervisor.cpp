// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/supervisor.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "lib/error.h"
#include "lib/wait.h"
#include "tools/group/interrupt.h"
#include "tools/stress/worker.h"

namespace hawser::stress {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto message_tick = 250ms; // When a child's message ends the wait.
constexpr auto polling_tick = 10ms;
constexpr auto grace_after_hang = 2000ms;
constexpr auto grace_after_signal = 2000ms;
constexpr size_t longest_log_excerpt = 100;

// The children inherit the mask, so a signal to every process leaves them to clean up in order.
Fd catch_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        sigaddset(&signals, number);
    }
    check(sigprocmask(SIG_BLOCK, &signals, nullptr), "sigprocmask");
    return Fd(check(signalfd(-1, &signals, SFD_CLOEXEC), "signalfd"));
}

// The last message of a child that has exited, if one is unread.
std::vector<std::string> last_words(const Link& link) {
    std::vector<std::string> words;
    std::optional<std::string> message;
    while (wait_readable(link.fd(), 0ms) && (message = link.receive())) {
        words = {Reply::decode(*message).text};
    }
    return words;
}

} // namespace

Supervisor::Supervisor(Report& report, Scoreboard& board, unplug::NamedDevice* named,
                       std::function<void()> on_tick)
    : report_(report), board_(board), on_tick_(std::move(on_tick)),
      signals_(catch_signals()), hotplug_{Child("hawser-plugger", [&](const Link& link) {
          run_hotplug(link, named, board);
      })} {
    for (const Api api : report.options.apis) {
        for (unsigned index = 0; index < report.options.workers; index++) {
            const auto work = [&](const Link& link) {
                run_worker(link, report.options, api, index, board);
            };
            workers_.push_back({Child(worker_name + std::to_string(workers_.size()), work)});
        }
    }
}

void Supervisor::tell_hotplug(Phase phase) {
    hotplug_.busy = true;
    hotplug_.child.link().send(Order{phase, cycle_}.encode());
}

void Supervisor::tell_workers(Phase phase) {
    for (Member& worker : workers_) {
        worker.busy = true;
        worker.child.link().send(Order{phase, cycle_}.encode());
    }
}

std::string Supervisor::await_hotplug(std::string_view what) {
    if (!wait([&] { return !hotplug_.busy; }, message_tick)) {
        record_hang(what);
        throw Stop();
    }
    return hotplug_.answer;
}

void Supervisor::await_workers(std::string_view what) {
    const auto all_idle = [&] {
        return std::none_of(workers_.begin(), workers_.end(),
                            [](const Member& worker) { return worker.busy; });
    };
    if (!wait(all_idle, message_tick)) {
        record_hang(what);
        throw Stop();
    }
}

void Supervisor::await(std::string_view what, const std::function<bool()>& condition) {
    if (!wait(condition, polling_tick)) {
        record_hang(what);
        throw Stop();
    }
}

void Supervisor::pause(std::chrono::milliseconds time) {
    for (const auto end = Clock::now() + time; Clock::now() < end;) {
        attend(std::min(group::until(end), message_tick));
    }
}

bool Supervisor::wait(const std::function<bool()>& condition, std::chrono::milliseconds tick) {
    uint64_t progress = board_.progress();
    auto last_progress = Clock::now();
    while (!condition()) {
        if (Clock::now() - last_progress > report_.options.hang_timeout) {
            return false;
        }
        attend(tick);
        if (const uint64_t now = board_.progress(); now != progress) {
            progress = now;
            last_progress = Clock::now();
        }
    }
    return true;
}

void Supervisor::attend(std::chrono::milliseconds timeout) {
    listen(timeout);
    scan_kernel_log();
    if (!report_.findings.empty() || report_.signal != 0) {
        throw Stop();
    }
    on_tick_();
}

void Supervisor::listen(std::chrono::milliseconds timeout) {
    std::vector<Member*> members = {&hotplug_};
    for (Member& worker : workers_) {
        members.push_back(&worker);
    }
    std::vector<pollfd> files;
    files.reserve(members.size() + 1);
    for (Member* member : members) {
        files.push_back({dismissed_ ? -1 : member->child.link().fd(), POLLIN, 0});
    }
    files.push_back({signals_.get(), POLLIN, 0});
    check(TEMP_FAILURE_RETRY(poll(files.data(), files.size(), static_cast<int>(timeout.count()))),
          "poll");

    if (files.back().revents != 0) {
        read_signal();
    }
    for (size_t index = 0; index < members.size(); index++) {
        if (files[index].revents != 0) {
            hear(*members[index]);
        }
    }
}

void Supervisor::read_signal() {
    signalfd_siginfo info{};
    check(read(signals_.get(), &info, sizeof(info)), "read a signal");
    report_.signal = static_cast<int>(info.ssi_signo);
}

void Supervisor::hear(Member& member) {
    const std::optional<std::string> message = member.child.link().receive();
    if (!message) {
        scan_kernel_log(); // An oops kills the process in which it happens, and is the cause.
        record(Finding::Kind::error, member.child.name() + " ended unasked");
        return;
    }
    Reply reply = Reply::decode(*message);
    if (reply.outcome == Outcome::done) {
        member.busy = false;
        member.answer = std::move(reply.text);
    } else {
        record(reply.outcome == Outcome::violation ? Finding::Kind::violation
                                                   : Finding::Kind::error,
               std::move(reply.text));
    }
}

void Supervisor::scan_kernel_log() {
    std::vector<LogRecord> records = log_.read();
    const auto first = std::find_if(records.begin(), records.end(), is_problem) - records.begin();
    if (first == std::ssize(records)) {
        return;
    }
    // The rest of the kernel's report may still be on its way.
    std::this_thread::sleep_for(scaled(200ms));
    for (LogRecord& later : log_.read()) {
        records.push_back(std::move(later));
    }
    std::vector<std::string> excerpt;
    for (size_t index = first + 1; index < records.size() && excerpt.size() < longest_log_excerpt;
         index++) {
        excerpt.push_back(records[index].text);
    }
    record(Finding::Kind::kernel_log, records[first].text, std::move(excerpt));
}

void Supervisor::record(Finding::Kind kind, std::string message, std::vector<std::string> details) {
    report_.findings.push_back({kind, cycle_, std::move(message), std::move(details)});
}

void Supervisor::record_hang(std::string_view what) {
    hung_ = true;
    std::vector<pid_t> waited_for;
    for (const Member& worker : workers_) {
        if (worker.busy) {
            waited_for.push_back(worker.child.pid());
        }
    }
    if (hotplug_.busy) {
        waited_for.push_back(hotplug_.child.pid());
    }
    const std::chrono::duration<double> timeout = report_.options.hang_timeout;
    record(Finding::Kind::hang,
           fmt::format("no progress for {:g} s while {}", timeout.count(), what));
    report_.findings.back().blocked = blocked_tasks(waited_for);
    if (hotplug_.busy) {
        record_holders(target_file_);
    }
}

void Supervisor::record_holders(const std::string& file) {
    if (file.empty()) {
        return;
    }
    for (Task& holder : file_holders(file)) {
        report_.findings.back().holders.push_back(std::move(holder));
    }
}

bool Supervisor::out_of_patience() const {
    return leave_by_ && Clock::now() > *leave_by_;
}

// Waits for a child whose link is closed to exit.
bool Supervisor::see_out(Member& member, bool hurry_after_signal) {
    member.busy = true;
    const auto deadline = Clock::now() + (hung_ ? grace_after_hang : report_.options.hang_timeout);
    while (!member.child.status()) {
        if (report_.signal != 0 && !leave_by_) {
            leave_by_ = Clock::now() + scaled(grace_after_signal);
        }
        if (Clock::now() > deadline || (hurry_after_signal && out_of_patience())) {
            return false;
        }
        if (wait_readable(signals_.get(), polling_tick)) {
            read_signal();
        }
    }
    member.busy = false;
    const int status = *member.child.status();
    if (WIFSIGNALED(status)) {
        record(Finding::Kind::error,
               fmt::format("{} was ended by signal {}", member.child.name(), WTERMSIG(status)));
    }
    return true;
}

bool Supervisor::dismiss_workers() {
    for (Member& worker : workers_) {
        worker.child.link().close();
    }
    bool all_gone = true;
    for (Member& worker : workers_) {
        if (!see_out(worker, true)) {
            if (!hung_ && !out_of_patience()) {
                record_hang("a worker was destroying its ids");
            }
            worker.child.kill();
            all_gone = false;
        }
    }
    return all_gone;
}

// A hotplug process that is stuck, or behind workers with very many ids, is left alive: it cleans
// up when whatever holds it up lets go.
bool Supervisor::dismiss_hotplug() {
    const std::optional<unplug::Request>& device = report_.options.device;
    // The user's own device is worth waiting for, once nothing of the run's is in its way.
    const bool hurry = !device || out_of_patience();
    hotplug_.child.link().stop_sending();
    if (see_out(hotplug_, hurry)) {
        if (device && hotplug_.child.status() != 0) {
            record(Finding::Kind::error, device->device + " could not be restored",
                   last_words(hotplug_.child.link()));
        }
        return true;
    }
    const std::string note =
        fmt::format("{} (pid {}) stays, and {} when it can", hotplug_.child.name(),
                    hotplug_.child.pid(), device ? "restores the device" : "removes the devices");
    if (hurry && out_of_patience()) {
        fmt::print(stderr, "{}\n", note);
        return false;
    }
    if (!hung_) {
        record_hang("removing the devices at the end");
        record_holders(spare_file_);
    }
    report_.findings.back().details.push_back(note);
    return false;
}

bool Supervisor::dismiss() {
    dismissed_ = true;
    const bool workers_gone = dismiss_workers();
    return dismiss_hotplug() && workers_gone;
}

} // namespace hawser::stress
