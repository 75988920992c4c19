// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Knowing, without a sleep or a model, that the kernel has finished what a stimulus set off.
#pragma once

#include <string>
#include <vector>

#include "lib/fd.h"

namespace hawser {

// Leaves the guest one CPU for as long as it lives. The count of runnable tasks is then exact: once
// the caller is the only one, no worker has anything left to do until a timer expires.
class QuietKernel {
public:
    QuietKernel();
    QuietKernel(const QuietKernel&) = delete;
    QuietKernel& operator=(const QuietKernel&) = delete;
    ~QuietKernel();

    // Yields until no other task is runnable. Throws std::runtime_error if that does not happen.
    void settle() const;

private:
    int runnable_tasks() const;

    Fd load_;
    std::vector<std::string> switched_off_;
};

} // namespace hawser
