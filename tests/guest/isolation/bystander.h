// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One step of one connection between the two hosts, which has nothing to do with the storm.
#pragma once

#include <optional>

#include "isolation/application.h"

namespace hawser::isolation {

// What the near side does.
enum class Deed { connect, accept, disconnect };

class Bystander {
public:
    // Prepares all that comes before the deed. No two bystanders may have the same `number`. It
    // plays the far side itself, unless that is the application which listens on `far_port`.
    Bystander(Deed deed, uint16_t number, std::optional<uint16_t> far_port = std::nullopt);

    // Returns once the deed is done, and throws if it fails.
    void act();

private:
    void handshake();

    Deed deed_;
    uint32_t qpn_;
    ucm::Channel client_;
    ucm::Channel server_;
    std::optional<ucm::Id> listener_;
    ucm::Id active_;
    ucm::Id passive_;
};

} // namespace hawser::isolation
