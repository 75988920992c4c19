// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a run of hawser bench is asked to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/address.h"
#include "lib/stack.h"

namespace hawser::bench {

inline constexpr uint32_t most_ids = 1000000;

// The stacks at the two ends. They can differ only across two hosts.
struct Setup {
    Stack client;
    Stack server;

    // "stock", or "hawser/stock" for Hawser's client and a stock server.
    std::string name() const {
        const std::string first(to_string(client));
        return client == server ? first : first + "/" + std::string(to_string(server));
    }
    bool operator==(const Setup&) const = default;
};

struct Choice {
    std::string workload;
    uint32_t count;

    bool operator==(const Choice&) const = default;
};

// Where modprobe -d finds each stack.
struct Roots {
    std::string hawser;
    std::string stock;
};

struct Options {
    std::vector<Choice> choices;
    uint32_t rounds = 5;
    std::chrono::milliseconds limit = std::chrono::minutes(2);
    std::chrono::milliseconds quiet{700};
    std::vector<Setup> setups;     // The first is the baseline. None: whatever is loaded.
    std::optional<Roots> roots;    // Without them, no module is unloaded.
    std::optional<Address> server; // The other host, with the port of its control connection.
    bool mesh = false;
    std::optional<std::string> device; // Of a rank of the mesh.
};

} // namespace hawser::bench
