// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/spawn.h"
#include "lib/text.h"

namespace hawser {
namespace {

constexpr int exit_tick_ms = 10;

// One read takes all that a pipe of the usual size holds. False once it has no writer left.
bool read_output(const Fd& pipe, int timeout_ms, std::string& output) {
    pollfd file = {pipe.get(), POLLIN, 0};
    if (check(TEMP_FAILURE_RETRY(poll(&file, 1, timeout_ms)), "poll") == 0) {
        return true;
    }
    std::array<char, 65536> buffer;
    const ssize_t length = check(read(pipe.get(), buffer.data(), buffer.size()), "read the output");
    output.append(buffer.data(), length);
    return (file.revents & POLLHUP) == 0 || static_cast<size_t>(length) == buffer.size();
}

// A daemon that the command has started would die of a pipe with no reader, and fill a file. So it
// gets a reader that discards all, and lasts as long as it does.
void discard_output(const Fd& pipe) {
    const pid_t shell = spawn({"sh", "-c", "cd /; cat <&1 >/dev/null 2>&1 &"}, pipe.get());
    check(TEMP_FAILURE_RETRY(waitpid(shell, nullptr, 0)), "waitpid");
}

} // namespace

CommandResult run_command(const std::vector<std::string>& argv) {
    if (argv.empty()) {
        throw std::invalid_argument("a command needs a program name");
    }
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "pipe");
    const Fd pipe(ends[0]);
    const pid_t pid = spawn(argv, Fd(ends[1]).get());

    std::string output;
    int status = 0;
    bool open = true;
    while (check(TEMP_FAILURE_RETRY(waitpid(pid, &status, open ? WNOHANG : 0)), "waitpid") == 0) {
        open = read_output(pipe, exit_tick_ms, output);
    }
    if (open && read_output(pipe, 0, output)) {
        discard_output(pipe);
    }
    return {shell_status(status), std::move(output)};
}

std::string check_command(const std::vector<std::string>& argv) {
    CommandResult result = run_command(argv);
    if (result.status != 0) {
        throw std::runtime_error(join(argv, " ") + " exited with " + std::to_string(result.status) +
                                 ": " + std::string(trim(result.output)));
    }
    return std::move(result.output);
}

void load_module(const std::string& name) {
    if (path_exists("/sys/module/" + name)) {
        return;
    }
    try {
        check_command({"modprobe", "--", name});
    } catch (const std::runtime_error& error) {
        throw EnvironmentError("cannot load " + name + ": " + error.what());
    }
}

} // namespace hawser
