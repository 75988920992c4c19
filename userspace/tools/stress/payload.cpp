// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/payload.h"

#include <algorithm>

#include "tools/stress/random.h"

namespace hawser::stress {

std::span<const char> Payload::write(std::span<char> buffer) const {
    constexpr size_t shortest = 16;
    Random random{token, static_cast<uint64_t>(sender), number};
    const auto message = buffer.first(shortest + random.below(longest_payload - shortest + 1));
    for (char& byte : message) {
        byte = static_cast<char>(random.next());
    }
    return message;
}

bool Payload::matches(std::span<const char> received) const {
    std::array<char, longest_payload> buffer{};
    const auto expected = write(buffer);
    return std::equal(expected.begin(), expected.end(), received.begin(), received.end());
}

} // namespace hawser::stress
