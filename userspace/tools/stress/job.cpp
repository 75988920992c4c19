// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <set>

#include "lib/error.h"
#include "lib/spawn.h"
#include "lib/tasks.h"
#include "lib/wait.h"

namespace hawser::stress {

// Written by the keeper.
struct Job::Shared {
    static constexpr int running = -1;

    std::atomic<int> status = running;
    std::atomic<int> crash = 0;
    std::atomic<size_t> written = 0;
    std::array<char, 65536> ring;

    void append(std::string_view text) {
        size_t end = written;
        for (const char byte : text) {
            ring.at(end++ % ring.size()) = byte;
        }
        written = end;
    }
};

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds grace_before_kill(500);
constexpr std::chrono::milliseconds head_start_of_parents(100);
constexpr std::chrono::milliseconds ending_tick(50);
constexpr int cannot_start = 127;

std::shared_ptr<Job::Shared> map_job_memory() {
    void* memory = mmap(nullptr, sizeof(Job::Shared), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw_errno("map shared memory");
    }
    return {new (memory) Job::Shared, [](Job::Shared* shared) { munmap(shared, sizeof(*shared)); }};
}

// Sends SIGTERM once to each process that is there at first, and to each that is orphaned later.
// Parents get a head start, or a dying shell could still reap its child, and hide a crash.
class Termination {
public:
    Termination() {
        const std::vector<pid_t> processes = descendants_of(getpid());
        first_ = {processes.begin(), processes.end()};
    }

    void proceed() {
        const bool everyone = Clock::now() > everyone_at_;
        std::set<pid_t> signalled;
        for (const pid_t process : descendants_of(getpid())) {
            if (signalled_.contains(process)) {
                signalled.insert(process);
            } else if ((everyone && first_.contains(process)) || parent_of(process) == getpid()) {
                kill(process, SIGTERM);
                signalled.insert(process);
            }
        }
        everyone_at_ = std::min(everyone_at_, Clock::now() + scaled(head_start_of_parents));
        signalled_ = std::move(signalled);
    }

private:
    std::set<pid_t> first_;
    std::set<pid_t> signalled_;
    Clock::time_point everyone_at_ = Clock::time_point::max();
};

// One read takes all that a pipe of the usual size holds.
void collect_output(Fd& pipe, Job::Shared& shared) {
    std::array<char, sizeof(shared.ring)> buffer;
    const ssize_t length = pipe ? read(pipe.get(), buffer.data(), buffer.size()) : -1;
    if (length > 0) {
        shared.append({buffer.data(), static_cast<size_t>(length)});
    } else if (length == 0) {
        pipe.reset();
    }
}

// False once no process is left.
bool reap(pid_t command, Fd& pipe, Job::Shared& shared) {
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (WIFSIGNALED(status) && crash_signal(shell_status(status)) && shared.crash == 0) {
            collect_output(pipe, shared);
            shared.crash = shell_status(status);
        }
        if (ended == command && shared.status == Job::Shared::running) {
            collect_output(pipe, shared);
            shared.status = shell_status(status);
        }
    }
    return ended == 0;
}

// As a subreaper, the keeper stays the ancestor even of a daemon.
void keep_job(const Link& link, const std::vector<std::string>& argv, Job::Shared& shared) {
    check(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    check(sigprocmask(SIG_BLOCK, &child_ended, nullptr), "sigprocmask");
    const Fd signals(check(signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));

    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "pipe");
    Fd pipe(ends[0]);
    set_nonblocking(pipe.get());
    const pid_t command = spawn(argv, Fd(ends[1]).get());

    std::optional<Termination> termination;
    std::optional<Clock::time_point> kill_at;
    Clock::time_point next_look;
    while (reap(command, pipe, shared)) {
        std::array<pollfd, 3> files = {{{kill_at ? -1 : link.fd(), POLLIN, 0},
                                        {pipe.get(), POLLIN, 0},
                                        {signals.get(), POLLIN, 0}}};
        poll(files.data(), files.size(), termination ? static_cast<int>(ending_tick.count()) : -1);
        signalfd_siginfo ignored{};
        while (read(signals.get(), &ignored, sizeof(ignored)) > 0) {
        }
        collect_output(pipe, shared);
        if (files[0].revents != 0) {
            if (!link.receive()) {
                kill_at = Clock::now() + scaled(grace_before_kill);
            }
            if (!termination) {
                termination.emplace();
            }
        }
        // No signal tells of an orphan whose parent was not the keeper's own child.
        if (termination && (files[2].revents != 0 || Clock::now() >= next_look)) {
            termination->proceed();
            if (kill_at && Clock::now() > *kill_at) {
                for (const pid_t process : descendants_of(getpid())) {
                    kill(process, SIGKILL);
                }
            }
            next_look = Clock::now() + ending_tick;
        }
    }
    collect_output(pipe, shared);
}

} // namespace

std::optional<int> crash_signal(int status) {
    for (const int number : {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS}) {
        if (status == 128 + number) {
            return number;
        }
    }
    return std::nullopt;
}

Job::Job(const std::vector<std::string>& argv, const Variables& variables)
    : shared_(map_job_memory()), keeper_("hawser-keeper", [&](const Link& link) {
          for (const auto& [name, value] : variables) {
              setenv(name.c_str(), value.c_str(), 1);
          }
          try {
              keep_job(link, argv, *shared_);
          } catch (const std::system_error& error) {
              shared_->append(error.what());
              shared_->status = cannot_start;
          }
      }) {}

std::optional<int> Job::status() const {
    const int status = shared_->status;
    return status == Shared::running ? std::nullopt : std::optional(status);
}

std::optional<int> Job::crash() const {
    const int status = shared_->crash;
    return status == 0 ? std::nullopt : std::optional(status);
}

std::string Job::output() const {
    const size_t end = shared_->written;
    std::string text;
    for (size_t at = end - std::min(end, shared_->ring.size()); at < end; at++) {
        text += shared_->ring.at(at % shared_->ring.size());
    }
    return text;
}

bool Job::owns(pid_t task) const {
    return descends_from(task, keeper_.pid());
}

void Job::terminate() {
    if (keeper_.link().fd() >= 0) {
        keeper_.link().send("terminate");
    }
}

void Job::kill() {
    keeper_.link().close();
}

} // namespace hawser::stress
