// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// librdmacm's own benchmark, unmodified.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/spawn.h"
#include "lib/text.h"
#include "lib/wait.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

// A program that is killed if it outlasts this object.
class Program {
public:
    explicit Program(const std::vector<std::string>& argv)
        : output_(check(memfd_create("output", MFD_CLOEXEC), "memfd_create")),
          pid_(spawn(argv, output_.get())) {}
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    ~Program() {
        if (pid_ != 0) {
            kill(pid_, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
        }
    }

    pid_t pid() const { return pid_; }

    // False if the alarm rang first.
    bool wait(const Alarm& alarm) {
        while (pid_ != 0 && !alarm.rang()) {
            if (waitpid(pid_, nullptr, 0) == pid_) {
                pid_ = 0;
            }
        }
        return pid_ == 0;
    }

    std::string output() const { return read_file(fmt::format("/proc/self/fd/{}", output_.get())); }

private:
    Fd output_;
    pid_t pid_;
};

bool is_listening(const Program& server) {
    const std::string ids = check_command({"rdma", "resource", "show", "cm_id", "state", "LISTEN"});
    return ids.find(fmt::format("pid {} ", server.pid())) != std::string::npos;
}

// At its end cmtime closes the channel that its own thread reads, and that thread may say so.
bool is_failure(const std::string& line) {
    return (line.find("error") != line.npos || line.find("fail") != line.npos) &&
           !line.ends_with("in process_server_events: Bad file descriptor");
}

// cmtime ends with a heading, then a line of "step : total ms ..." for each step. Before that it
// names each failure, but it exits with 0 all the same.
void read_output(const std::string& output, Sample& sample) {
    double total_ms = 0;
    bool in_table = false;
    for (const std::string& line : split(output, '\n')) {
        const size_t colon = line.find(':');
        if (in_table && colon != std::string::npos && !line.starts_with("failure")) {
            total_ms += std::strtod(line.c_str() + colon + 1, nullptr);
        } else if (is_failure(line)) {
            fmt::print(stderr, "cmtime: {}\n", printable(line));
            sample.failed++;
        }
        in_table |= line.starts_with("step");
    }
    if (!(total_ms > 0)) {
        throw EnvironmentError("cmtime gave no times: " + output.substr(0, 200));
    }
    sample.elapsed = total_ms / 1000;
    sample.done -= std::min(sample.done, sample.failed);
}

} // namespace

Samples run_cmtime(Rig& rig, uint32_t count) {
    const std::string host = rig.server_address().host();
    const std::string port = std::to_string(first_port);
    const Program server({"cmtime", "-b", host, "-p", port});
    if (!wait_until([&] { return caught_signal() != 0 || is_listening(server); })) {
        throw EnvironmentError("cmtime does not listen: " + server.output());
    }

    Phase phase(rig, "steps");
    Program client({"cmtime", "-s", host, "-p", port, "-c", std::to_string(count), "-t",
                    std::to_string(resolve_timeout_ms)});
    const bool ended = client.wait(phase.alarm());
    Sample sample = phase.finish({ended ? count : 0, 0, {}}, ended, Aftermath::time_wait);
    if (ended) {
        read_output(client.output(), sample);
    }
    return {sample};
}

} // namespace hawser::bench
