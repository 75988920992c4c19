// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Which ids and failures someone wants to see.
#pragma once

#include <array>
#include <set>

#include "tools/inspect/subject.h"

namespace hawser::inspect {

class Network {
public:
    // Takes "192.0.2.1", "192.0.2.0/24" or the like of IPv6. Throws std::invalid_argument.
    static Network parse(const std::string& text);

    bool contains(const std::string& host) const;

    // As one of IPv6, to which those of IPv4 are mapped.
    std::string text() const;

private:
    std::array<uint8_t, 16> bytes_{};
    size_t bits_ = 0;
};

// What is not set matches everything. The names are as typed, and not yet printable.
struct Filter {
    std::optional<std::string> device;
    std::optional<Network> network; // Of either end, like the port.
    std::optional<uint16_t> port;
    std::optional<std::string> owner; // A pid, or the name of a process or module.
    std::set<std::string> states;

    // Goes by all but the states.
    bool matches(const Subject& subject) const;
    bool matches_state(const std::string& state) const;

    // For the kernel, which can then skip most ids that do not match.
    std::vector<std::string> query() const;
};

// Takes any case, and "listening" or "time-wait" as ss does. Throws std::invalid_argument unless a
// connection can be in that state.
std::string parse_state(std::string_view text);

} // namespace hawser::inspect
