// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A storm from one process on the near host to one on the far host, and bystanders in its midst.
#pragma once

#include <string>
#include <vector>

#include "isolation/bystander.h"

namespace hawser::isolation {

// `churn` has no end: the peer keeps that many short connections going, and the near side accepts.
enum class Storm { connects, accepts, closes, churn };

// How the storm's peer behaves.
enum class Peer {
    prompt,
    slow,    // It answers each event 0.15 s late.
    stopped, // Its connection manager is alive, but the application never reads.
    silent,  // The storm's messages never reach it.
};

// What a bystander shares with the storm, apart from the two hosts.
enum class Kinship { none, process, service };

struct Role {
    Kinship kinship;
    Deed deed;
};

struct Plan {
    Storm storm;
    Peer peer;
    int size;
    std::vector<Role> roles;
    // Each role is played this often, as long as at least half of the storm is unanswered.
    int rounds = 1;
    // Whether to run a Yardstick.
    bool count_ticks = false;
};

// The worst of a role's rounds.
struct Outcome {
    int rounds = 0;
    // The storm's calls that had been made and not answered as its first round began.
    int backlog = 0;
    double ms = 0;
    int ticks = 0;
    char error[80] = {};
};

struct Report {
    // In the order of the roles.
    std::vector<Outcome> outcomes;
    // How many of the storm's messages the peer had answered in the end.
    int answered;
};

// Call with no other thread running. Throws if the storm cannot be raised.
Report weather(const Plan& plan);

} // namespace hawser::isolation
