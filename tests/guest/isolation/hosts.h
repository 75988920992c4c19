// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Two rxe devices on the ends of a veth. Each has its own receive queue and pacing, as two hosts
// do. The near one is under test, and the far one is its peer.
#pragma once

#include <optional>
#include <string>

#include "isolation/helper.h"
#include "lib/device.h"
#include "lib/peer/message.h"

namespace hawser::isolation {

inline const std::string near_ip = "198.51.100.1";
inline const std::string far_ip = "198.51.100.2";

// The top byte of a storm's QP numbers, on both sides, and of no others.
constexpr uint32_t storm_qps = 0x51;

class Hosts {
public:
    // A storm's messages of the kind `silenced`, a REQ, REP or DREQ, never reach the far host.
    explicit Hosts(std::optional<peer::Kind> silenced = std::nullopt);

    // How many messages of a kind the near host has sent, resends included.
    uint64_t sent(peer::Kind kind) const;

private:
    struct Veth {
        explicit Veth(bool relayed);
        Veth(const Veth&) = delete;
        Veth& operator=(const Veth&) = delete;
        ~Veth();
    };

    Veth veth_;
    SoftDevice near_;
    SoftDevice far_;
    std::optional<Helper> relay_;
};

} // namespace hawser::isolation
