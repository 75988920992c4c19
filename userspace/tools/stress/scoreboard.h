// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The memory that the processes of a run share.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "tools/stress/layout.h"
#include "tools/stress/model.h"

namespace hawser::stress {

// What is going on at one moment on the target device, counting each connection once.
struct Load {
    int established = 0; // Connections that are up and have carried data both ways.
    int exchanges = 0;   // Messages that have been sent and not yet answered.
    int handshakes = 0;  // Requests that have been sent and have no outcome yet.
};

enum class Tally : uint8_t {
    established,
    rejected,
    disconnected,
    destroyed,
    messages,
    events,
    wildcard_requests,
    address_requests,
    unaccepted,
};
inline constexpr size_t tally_count = static_cast<size_t>(Tally::unaccepted) + 1;

// Written by one worker.
struct Score {
    std::atomic<int> established;
    std::atomic<int> exchanges;
    std::atomic<int> handshakes;

    // Grows with the work that a phase waits for, and with no other: the watchdog reads it.
    std::atomic<uint64_t> progress;

    std::atomic<uint64_t> transfers; // Those of check_transfers().
    std::array<std::atomic<uint64_t>, tally_count> tallies;
    std::array<std::atomic<uint64_t>, state_count> removed_in;

    void count(Tally tally) { tallies.at(static_cast<size_t>(tally))++; }
    void count_removal(State state) { removed_in.at(static_cast<size_t>(state))++; }
};

// The workers of one API.
struct Team {
    std::array<Score, most_workers> scores;

    // Written by begin_removal().
    Load load_at_removal;

    Load load() const;
};

struct Scoreboard {
    std::array<Team, api_count> teams;

    // Set just before the target is removed, and cleared before it is added.
    std::atomic<bool> removing;

    Team& of(Api api) { return teams.at(static_cast<size_t>(api)); }

    // Notes the load and sets `removing`, unless it is set.
    void begin_removal();

    int established() const;
    uint64_t progress() const;

    // A zeroed scoreboard that children share once they are forked.
    static std::shared_ptr<Scoreboard> create();
};

} // namespace hawser::stress
