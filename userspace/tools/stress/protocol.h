// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the supervisor and its children say to each other. Each order gets one reply.
#pragma once

#include <cstdint>
#include <string>

namespace hawser::stress {

enum class Phase : uint8_t {
    prepare,  // Hotplug: make the spare. Workers: listen on the wildcard and on the spare.
    settle,   // Workers: connect the bystanders.
    add,      // Hotplug: add the target.
    listen,   // Workers: listen on the target's two addresses.
    transfer, // Workers: the first checks each kind of transfer on the target.
    connect,  // Workers: make the lasting connections.
    churn,    // Workers: stall some connections, start and end others, and keep data moving.
    remove,   // Hotplug: remove the target. The workers churn on.
    release,  // Workers: check that each id has heard, destroy it, and close the uverbs file.
    verify,   // Workers: move data between the bystanders.
};

struct Order {
    Phase phase;
    uint32_t cycle;

    std::string encode() const { return static_cast<char>(phase) + std::to_string(cycle); }
    static Order decode(const std::string& message) {
        return {static_cast<Phase>(message.at(0)),
                static_cast<uint32_t>(std::stoul(message.substr(1)))};
    }
};

enum class Outcome : uint8_t { done, violation, error };

// A worker also sends one unasked, when something goes wrong between orders.
struct Reply {
    Outcome outcome;
    std::string text;

    std::string encode() const { return static_cast<char>(outcome) + text; }
    static Reply decode(const std::string& message) {
        return {static_cast<Outcome>(message.at(0)), message.substr(1)};
    }
};

} // namespace hawser::stress
