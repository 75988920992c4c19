// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/spawn.h"
#include "lib/text.h"

namespace hawser {

CommandResult run_command(const std::vector<std::string>& argv) {
    if (argv.empty()) {
        throw std::invalid_argument("a command needs a program name");
    }
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC), "pipe");
    const Fd reader(ends[0]);
    Fd writer(ends[1]);
    const pid_t pid = spawn(argv, writer.get());
    writer.reset();

    std::string output = read_to_end(reader.get());
    int status = 0;
    check(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "waitpid");
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(output)};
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
