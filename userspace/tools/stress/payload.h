// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The bytes of a message, which follow from its connection, its direction and its number.
#pragma once

#include <span>

#include "tools/stress/plan.h"

namespace hawser::stress {

inline constexpr size_t longest_payload = 256;

struct Payload {
    uint64_t token;
    Side sender;
    uint64_t number;

    // Fills the start of `buffer`, which holds longest_payload bytes, and returns that part.
    std::span<const char> write(std::span<char> buffer) const;

    bool matches(std::span<const char> received) const;
};

} // namespace hawser::stress
