// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Replies as text that is the same whenever two stacks behave the same. Every byte is shown but
// those that the kernel picks at random: ephemeral ports, the flow labels made from them, and PSNs.
#pragma once

#include <array>
#include <string>

#include "lib/ucm.h"

namespace hawser::walk {

// Room for any reply, filled so that its length can be told afterwards.
class ReplyBuffer {
public:
    ReplyBuffer() { bytes_.fill(untouched); }

    uint64_t pointer() { return ucm::user_pointer(bytes_.data()); }

    template <typename T> T get(size_t offset = 0) const {
        T value;
        std::memcpy(&value, &bytes_.at(offset), sizeof(T));
        return value;
    }

    template <typename T> void set(const T& value, size_t offset = 0) {
        std::memcpy(&bytes_.at(offset), &value, sizeof(T));
    }

    size_t length() const;

    // The length, then each non-zero word with its offset.
    std::string text() const;

private:
    static constexpr uint8_t untouched = 0xa5;

    std::array<uint8_t, 512> bytes_;
};

// Each of these overwrites the random parts of one kind of reply.
void normalise_route(ReplyBuffer& reply);
void normalise_addresses(ReplyBuffer& reply);
void normalise_paths(ReplyBuffer& reply);
void normalise_qp_attributes(ReplyBuffer& reply);
void normalise_ud_event(ReplyBuffer& reply);

// "ok", or a name such as "EINVAL".
std::string error_text(int error);

} // namespace hawser::walk
