// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Finding bytes of a reply that should be zero, and could otherwise be the kernel's memory.
#pragma once

#include <string>

#include "lib/ucm.h"

namespace hawser::ucm {

// Sets each field to zero. What is left of a struct after that must be zero already.
template <typename... Fields> void blank(Fields&... fields) {
    (std::memset(&fields, 0, sizeof(fields)), ...);
}

// Throws std::runtime_error, with the offset, at the first byte that is not zero.
void require_zeros(const void* bytes, size_t size, const std::string& what);

// These throw likewise, for a byte that the event's type or the reply's mask does not use.
void require_zero_padding(rdma_ucm_event_resp event);
void require_zero_padding(ib_uverbs_qp_attr attributes);

} // namespace hawser::ucm
