// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the parts of one running dialogue share.
#pragma once

#include <functional>

#include "dialogues/agenda.h"
#include "dialogues/script.h"
#include "dialogues/transcript.h"
#include "lib/peer/peer.h"

namespace hawser::dialogues {

struct Scene {
    Time now() const { return timers.now(); }

    const Script& script;
    const peer::Peer& peer;
    // The kernel's address, and the passive side's port.
    peer::Endpoint host;
    uint16_t port;
    Agenda::Timers timers;
    Recorder recorder;
    // Each side calls this when a round is over for it.
    std::function<void(Side, size_t round)> ended;
};

// A REQ's private data is its round, after the IP header.
inline std::string round_mark(size_t round) {
    return {static_cast<char>(round)};
}

// An application makes a new QP for each request that it is shown.
inline uint32_t qp_number(const Conduct& conduct, size_t round, size_t request) {
    return static_cast<uint32_t>((conduct.reuses_qp ? 1 : 1 + round) << 16 | request);
}

} // namespace hawser::dialogues
