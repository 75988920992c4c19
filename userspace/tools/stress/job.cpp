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

#include "lib/error.h"
#include "lib/spawn.h"
#include "lib/tasks.h"
#include "lib/wait.h"

namespace hawser::stress {

// Written by the keeper.
struct Job::Shared {
    static constexpr int running = -1;

    std::atomic<int> status = running;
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
constexpr int killing_tick_ms = 50;
constexpr int cannot_start = 127;

std::shared_ptr<Job::Shared> map_job_memory() {
    void* memory = mmap(nullptr, sizeof(Job::Shared), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw_errno("map shared memory");
    }
    return {new (memory) Job::Shared, [](Job::Shared* shared) { munmap(shared, sizeof(*shared)); }};
}

void signal_descendants(int number) {
    for (const pid_t process : descendants_of(getpid())) {
        kill(process, number);
    }
}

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

    std::optional<Clock::time_point> kill_at;
    while (reap(command, pipe, shared)) {
        std::array<pollfd, 3> files = {{{kill_at ? -1 : link.fd(), POLLIN, 0},
                                        {pipe.get(), POLLIN, 0},
                                        {signals.get(), POLLIN, 0}}};
        poll(files.data(), files.size(), kill_at ? killing_tick_ms : -1);
        signalfd_siginfo ignored{};
        while (read(signals.get(), &ignored, sizeof(ignored)) > 0) {
        }
        collect_output(pipe, shared);
        if (files[0].revents != 0) {
            if (!link.receive()) {
                kill_at = Clock::now() + scaled(grace_before_kill);
            }
            signal_descendants(SIGTERM);
        } else if (kill_at && Clock::now() > *kill_at) {
            signal_descendants(SIGKILL);
        }
    }
    collect_output(pipe, shared);
}

} // namespace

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
