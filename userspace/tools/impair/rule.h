// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Having the kernel drop, delay or duplicate messages.
#pragma once

#include "lib/fd.h"
#include "tools/inspect/filter.h"
#include "tools/inspect/impairment.h"

namespace hawser::impair {

struct Terms {
    std::string action; // As in Impairment.
    std::chrono::milliseconds delay{};
    std::set<std::string> messages; // Empty for all.
    std::set<std::string> directions = {"sent", "received"};
    inspect::Filter filter; // Its network is the peer's.
    double probability = 1;
    uint32_t count = 0; // Or no limit.
    uint32_t seed = 0;
    std::chrono::milliseconds duration = std::chrono::minutes(10);
};

// Each of these throws std::invalid_argument, with a message that says what is accepted.
std::set<std::string> parse_messages(std::string_view text);
std::set<std::string> parse_directions(std::string_view text);
double parse_probability(std::string_view text);
std::chrono::milliseconds parse_time(std::string_view text);

// Is on from its construction until stop(), its time limit, or the end of this process.
class Rule {
public:
    explicit Rule(const Terms& terms);

    inspect::Impairment state() const;

    // Delivers what is delayed, and returns the final state. The modules can then be unloaded.
    inspect::Impairment stop();

private:
    void tell(const std::string& term) const;

    Fd file_;
};

} // namespace hawser::impair
