// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/wait.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "lib/error.h"

namespace hawser {

using namespace std::chrono_literals;

double slowdown() {
    const char* text = std::getenv("HAWSER_SLOWDOWN");
    if (text == nullptr || *text == '\0') {
        return 1;
    }
    char* end = nullptr;
    const double factor = std::strtod(text, &end);
    if (*end != '\0' || !(factor >= 1 && factor <= 1000)) {
        throw EnvironmentError("HAWSER_SLOWDOWN must be a number from 1 to 1000");
    }
    return factor;
}

std::chrono::milliseconds scaled(std::chrono::milliseconds timeout) {
    return std::chrono::ceil<std::chrono::milliseconds>(timeout * slowdown());
}

bool wait_until(const std::function<bool()>& condition, std::chrono::milliseconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + scaled(timeout);
    for (auto pause = 1ms;; pause = std::min(pause * 2, 50ms)) {
        // The condition gets a last look after the deadline, in case this thread was starved.
        const bool late = std::chrono::steady_clock::now() >= deadline;
        if (condition()) {
            return true;
        }
        if (late) {
            return false;
        }
        std::this_thread::sleep_for(pause);
    }
}

} // namespace hawser
