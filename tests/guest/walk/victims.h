// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Other processes that walk on the same ports and devices, and are killed in mid-step.
#pragma once

#include "lib/child.h"
#include "walk/frontend.h"

namespace hawser::walk {

// A process with threads cannot safely fork, so a helper that has none does it.
class Victims {
public:
    // Call with no other thread running.
    Victims(const Frontend& frontend, uint64_t seed);
    Victims(const Victims&) = delete;
    Victims& operator=(const Victims&) = delete;
    ~Victims();

    // Starts one, kills it once it is busy, and returns when it has gone. Throws
    // std::runtime_error if it had a finding or ended in any other way.
    void kill_one();

private:
    Child parent_;
};

} // namespace hawser::walk
