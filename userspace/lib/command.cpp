// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/command.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/spawn.h"
#include "lib/text.h"

namespace hawser {

CommandResult run_command(const std::vector<std::string>& argv) {
    if (argv.empty()) {
        throw std::invalid_argument("a command needs a program name");
    }
    // Not a pipe, which a daemon that the command starts would keep open, or die of.
    const Fd file(check(memfd_create("output", MFD_CLOEXEC), "memfd_create"));
    check(fcntl(file.get(), F_SETFL, O_APPEND), "fcntl");
    const pid_t pid = spawn(argv, file.get());
    int status = 0;
    check(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "waitpid");

    std::string output(check(lseek(file.get(), 0, SEEK_END), "lseek"), '\0');
    output.resize(check(pread(file.get(), output.data(), output.size(), 0), "read the output"));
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
