// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/quiet.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "lib/error.h"
#include "lib/wait.h"

namespace hawser {

QuietKernel::QuietKernel() : load_(Fd::open("/proc/loadavg", O_RDONLY)) {
    for (long cpu = 1; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
        const std::string path = "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/online";
        if (try_read_file(path) == "1\n") {
            write_file(path, "0");
            switched_off_.push_back(path);
        }
    }
}

QuietKernel::~QuietKernel() {
    for (const std::string& path : switched_off_) {
        try {
            write_file(path, "1");
        } catch (const std::exception& error) {
            // Whatever ran next in this guest would lose its races without a sign.
            std::fprintf(stderr, "%s\n", error.what());
            std::abort();
        }
    }
}

// The file reads like "0.20 0.18 0.12 1/80 11206".
int QuietKernel::runnable_tasks() const {
    std::array<char, 128> buffer{};
    check(pread(load_.get(), buffer.data(), buffer.size() - 1, 0), "/proc/loadavg");
    const std::string_view text = buffer.data();
    return std::atoi(text.substr(text.rfind(' ', text.find('/'))).data());
}

void QuietKernel::settle() const {
    if (runnable_tasks() == 1) {
        return;
    }
    const auto deadline = std::chrono::steady_clock::now() + scaled(default_timeout);
    do {
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error("the guest stays busy");
        }
        sched_yield();
    } while (runnable_tasks() != 1);
}

} // namespace hawser
