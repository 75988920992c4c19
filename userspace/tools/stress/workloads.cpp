// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/workloads.h"

#include <fmt/core.h>

#include <cstring>

#include "lib/device_resources.h"
#include "lib/text.h"
#include "lib/wait.h"

namespace hawser::stress {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto between_attempts = 200ms;
constexpr auto attempt_tick = 10ms;
constexpr ptrdiff_t kept_lines = 30;
constexpr size_t longest_line = 400;

std::vector<std::string> last_lines(const std::string& output,
                                    std::vector<std::string> lines = {}) {
    for (const std::string& line : split(output, '\n')) {
        lines.push_back(line.substr(0, longest_line));
    }
    lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), kept_lines));
    return lines;
}

std::string ending_text(int status) {
    const std::optional<int> signal = crash_signal(status);
    return signal ? fmt::format("crashed with SIG{}", sigabbrev_np(*signal))
                  : fmt::format("exited with {}", status);
}

double in_seconds(std::chrono::duration<double> time) {
    return time.count();
}

} // namespace

Workloads::Workloads(Report& report, Supervisor& supervisor)
    : report_(report), options_(report.options.workload), supervisor_(supervisor),
      running_(options_.commands.size()) {
    for (const std::string& command : options_.commands) {
        report_.workloads.push_back({command});
    }
}

Job Workloads::start(const std::string& command) const {
    return Job({"sh", "-c", "--", command, "sh", layout().target},
               {{"HAWSER_DEVICE", layout().target},
                {"HAWSER_DEVICE_ADDRESS", layout().target_address().host()},
                {"HAWSER_CYCLE", std::to_string(supervisor_.cycle())}});
}

void Workloads::fail(std::string message, std::vector<std::string> details,
                     std::optional<size_t> index) {
    supervisor_.record(Finding::Kind::workload, std::move(message), std::move(details));
    report_.findings.back().workload = index;
    throw Stop();
}

void Workloads::note_end(size_t index) {
    Job& job = ended_.emplace_back(index, std::move(*running_[index])).second;
    running_[index].reset();
    WorkloadResult& result = report_.workloads[index];
    result.output = last_lines(job.output(), std::move(result.output));
    if (const std::optional<int> status = job.status()) {
        result.exit_codes[*status]++;
    }
}

void Workloads::check_crash(size_t index, const Job& job) {
    if (const std::optional<int> status = job.crash()) {
        fail(fmt::format("workload {} {}", index + 1, ending_text(*status)),
             last_lines(job.output()), index);
    }
}

void Workloads::watch() {
    for (const auto& [index, job] : ended_) {
        check_crash(index, job);
    }
    for (size_t index = 0; index < running_.size(); index++) {
        if (!running_[index]) {
            continue;
        }
        const std::optional<int> status = running_[index]->status();
        check_crash(index, *running_[index]);
        if (!status) {
            continue;
        }
        note_end(index);
        if (crash_signal(*status) || (*status != 0 && !options_.may_fail && !exits_excused_)) {
            fail(fmt::format("workload {} {}", index + 1, ending_text(*status)),
                 last_lines(ended_.back().second.output()), index);
        }
    }
}

void Workloads::revive() {
    watch();
    for (auto& [index, job] : ended_) {
        job.kill();
    }
    ended_.remove_if([&](auto& entry) {
        const bool gone = entry.second.gone();
        check_crash(entry.first, entry.second);
        return gone;
    });
    for (size_t index = 0; index < running_.size(); index++) {
        const auto is_its = [&](const auto& entry) { return entry.first == index; };
        if (!running_[index] && std::ranges::none_of(ended_, is_its)) {
            running_[index] = start(options_.commands[index]);
            report_.workloads[index].starts++;
        }
    }
}

Clock::time_point Workloads::deadline() const {
    return Clock::now() + options_.timeout;
}

bool Workloads::holds_before(Clock::time_point deadline, std::chrono::milliseconds tick,
                             const std::function<bool()>& condition) {
    for (;;) {
        const bool late = Clock::now() >= deadline;
        if (condition()) {
            return true;
        }
        if (late) {
            return false;
        }
        supervisor_.attend(tick);
    }
}

void Workloads::await_success(std::string_view option, const std::string& command) {
    const Clock::time_point end = deadline();
    std::string outcome = "it did not return";
    std::string output;
    do {
        revive();
        probes_.remove_if([](Job& probe) { return probe.gone(); });
        const Job& probe = probes_.emplace_back(start(command));
        // The probe may be waiting for a workload that has ended meanwhile.
        if (!holds_before(end, attempt_tick, [&] {
                revive();
                return probe.status().has_value();
            })) {
            output += probe.output();
            break;
        }
        if (probe.status() == 0) {
            watch();
            return;
        }
        outcome = "it last " + ending_text(*probe.status());
        output = probe.output();
        supervisor_.pause(between_attempts);
    } while (Clock::now() < end);
    fail(fmt::format("{} did not succeed within {:g} s: {}", option, in_seconds(options_.timeout),
                     outcome),
         last_lines(output));
}

void Workloads::await_check() {
    if (!options_.check.empty()) {
        await_success("--check", options_.check);
    }
}

void Workloads::await_ready() {
    revive();
    if (!options_.ready.empty()) {
        await_success("--ready", options_.ready);
    }
    await_connections();
}

std::optional<size_t> Workloads::owner_of(pid_t process) const {
    for (size_t index = 0; index < running_.size(); index++) {
        if (running_[index] && running_[index]->owns(process)) {
            return index;
        }
    }
    for (const auto& [index, job] : ended_) {
        if (job.owns(process)) {
            return index;
        }
    }
    return std::nullopt;
}

// The kernel does not say for whom it has made a connection, so all of those count.
unsigned Workloads::count_connections() const {
    std::map<pid_t, unsigned> by_maker;
    for (const pid_t maker : connection_makers(layout().target, layout().iwarp)) {
        by_maker[maker]++;
    }
    unsigned total = 0;
    for (const auto& [maker, count] : by_maker) {
        total += maker == 0 || owner_of(maker) ? count : 0;
    }
    return total;
}

std::optional<unsigned> Workloads::await_connections() {
    if (running_.empty()) {
        return std::nullopt;
    }
    unsigned count = 0;
    if (!holds_before(deadline(), between_attempts / 4, [&] {
            revive();
            return (count = count_connections()) > 0;
        })) {
        fail(fmt::format("the workload had no connection on {} for {:g} s, so {}", layout().target,
                         in_seconds(options_.timeout),
                         report_.cycles == 0 ? "a removal would have met none"
                                             : "it has not recovered from the removal"));
    }
    return count;
}

void Workloads::excuse_exits() {
    watch();
    exits_excused_ = true;
}

bool Workloads::all_gone() {
    return std::ranges::all_of(running_, [](auto& job) { return !job || job->gone(); }) &&
           std::ranges::all_of(ended_, [](auto& entry) { return entry.second.gone(); }) &&
           std::ranges::all_of(probes_, &Job::gone);
}

void Workloads::stop() {
    for (std::optional<Job>& job : running_) {
        if (job) {
            job->terminate();
        }
    }
    for (auto& [index, job] : ended_) {
        job.kill();
    }
    std::ranges::for_each(probes_, &Job::kill);
    if (!holds_before(deadline(), attempt_tick, [&] { return all_gone(); })) {
        fail(fmt::format("the workload hangs: it was still there {:g} s after SIGTERM",
                         in_seconds(options_.timeout)));
    }
    watch();
}

// A process that waits in the kernel for the device goes only once that is back.
void Workloads::abandon() {
    for (size_t index = 0; index < running_.size(); index++) {
        if (running_[index]) {
            note_end(index);
        }
    }
    for (auto& [index, job] : ended_) {
        job.kill();
    }
    std::ranges::for_each(probes_, &Job::kill);
    static_cast<void>(wait_until([&] { return all_gone(); }, 1s));
}

} // namespace hawser::stress
