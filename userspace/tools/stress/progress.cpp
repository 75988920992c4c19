// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>

namespace hawser::stress {
namespace {

constexpr const char* erase_line = "\r\033[K";

} // namespace

using namespace std::chrono_literals;

Progress::Progress()
    : terminal_(isatty(STDERR_FILENO) != 0), next_(std::chrono::steady_clock::now() + interval()) {}

Progress::~Progress() {
    if (terminal_) {
        std::fputs(erase_line, stderr);
    }
}

std::chrono::milliseconds Progress::interval() const {
    return terminal_ ? 250ms : 10s;
}

void Progress::show(std::string_view line) {
    const std::string text = terminal_ ? erase_line + std::string(line) : std::string(line) + "\n";
    std::fputs(text.c_str(), stderr);
    next_ = std::chrono::steady_clock::now() + interval();
}

} // namespace hawser::stress
