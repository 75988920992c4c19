// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What is going to happen to a connection. The client draws a plan from the seed and sends it as
// private data, so that each end knows which events the other can cause.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/stress/layout.h"
#include "tools/stress/model.h"

namespace hawser::stress {

enum class Side : uint8_t { client, server };

enum class Action : uint8_t {
    keep,  // Stays established, and carries data, until its device goes.
    stall, // Stops at the stage, and waits there for the removal.
    reject,
    disconnect,
    destroy,
};

// One end does something on reaching a state.
struct Script {
    Action action;
    Side actor;
    State stage;

    bool operator==(const Script&) const = default;
};

struct Plan {
    uint64_t token; // Names the connection, and seeds its data.
    uint32_t cycle;
    Destination destination;
    Script script;
    uint8_t delay_ms;   // From the stage to the action. The connection goes on meanwhile.
    bool binds_first;   // The client binds before it resolves.
    bool keeps_ended;   // The ids are kept for the removal after the connection has ended.
    bool quick_to_go;   // The ids are destroyed at their DEVICE_REMOVAL, not after everyone's.
    bool asks_for_time; // The server first sends an MRA. Only ib_ucm can.

    bool operator==(const Plan&) const = default;

    // Whether the client disconnects as soon as it is established.
    bool client_hangs_up() const;

    // What an ib_ucm client asks for.
    uint64_t service_id() const;

    // Where the client of a stall comes to rest.
    State client_rest() const;

    Circumstances circumstances(Side side, bool removing) const;

    // Such as "0123456789abcdef to 198.51.100.201:20100 (server: reject at requested)".
    std::string describe() const;

    std::string encode() const;

    // Ignores padding after the plan. Empty if the data is not a plan.
    static std::optional<Plan> decode(std::string_view data);
};

// Draws the plans of one worker in one cycle.
struct Planner {
    uint64_t seed;
    uint32_t cycle;
    unsigned worker;
    unsigned workers;
    Api api = Api::rdma_ucm;

    // This worker's share of `total` lasting connections. Among all the workers' shares, every
    // listener on the target gets one, and so does every other rank, even if that makes more than
    // `total`.
    std::vector<Plan> lasting(unsigned total) const;

    // Its share of the stalls, of which there is one of each kind.
    std::vector<Plan> stalls() const;

    // Lasting connections on the spare device.
    std::vector<Plan> bystanders() const;

    // The nth of its connections that end by themselves.
    Plan fleeting(uint64_t index) const;
};

} // namespace hawser::stress
