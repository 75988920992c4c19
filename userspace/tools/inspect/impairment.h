// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The rules of hawser impair, as the kernel reports them.
#pragma once

#include <array>

#include "tools/inspect/subject.h"

namespace hawser::inspect {

inline constexpr std::array<std::string_view, 11> message_kinds = {
    "req", "mra", "rej", "rep", "rtu", "dreq", "drep", "sidr_req", "sidr_rep", "lap", "apr"};

// The kernel's number for a probability of 1.
inline constexpr double certain_chance = 1e6;

struct Impairment {
    // One for each kind and direction that the rule covers.
    struct Tally {
        std::string direction;
        std::string message;
        int64_t matched = 0;
        int64_t hit = 0;
    };

    Owner owner;
    std::string action; // "dropped", "delayed" or "duplicated"
    std::chrono::milliseconds delay{};
    double probability = 1;
    int64_t count = 0; // Or no limit.
    int64_t seed = 0;
    std::string device; // Empty for any, like the peer.
    std::string peer;
    std::optional<uint16_t> port;
    std::chrono::milliseconds left{};
    std::vector<Tally> tallies;
    int64_t matched = 0;
    int64_t hit = 0;
    int64_t spared = 0; // Chosen, but there was no room to keep them.

    static Impairment of(const Record& record);
};

// Those that are on. None if debugfs cannot be read. `root` stands in for /.
std::vector<Impairment> read_impairments(const std::string& root = "");

// "dropping 10% of sent rep messages on port 7471 with seed 3, for up to 9m"
std::string to_text(const Impairment& impairment);

// Lines that say what it has hit.
std::string summary(const Impairment& impairment);

} // namespace hawser::inspect
