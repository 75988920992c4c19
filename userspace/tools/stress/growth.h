// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Telling a leak from noise, in figures that are read once in each cycle.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hawser::stress {

struct Gauge {
    enum class Unit : uint8_t { count, bytes };

    int64_t value;
    int64_t step = 1; // A smaller rise is noise.
    Unit unit = Unit::count;
};

using Gauges = std::map<std::string, Gauge>;

// A gauge is suspect once it has beaten its own record, by its step, in several cycles in a row.
// Noise seldom sets a record, and what merely warms up soon stops.
class Growth {
public:
    static constexpr unsigned rises_of_a_leak = 6;

    void add(const Gauges& gauges);

    // Starts afresh with a gauge, at its next reading.
    void forget(const std::string& name) { series_.erase(name); }

    // Clears each suspect that has given back half of its rise, or is no longer there.
    void acquit(const Gauges& gauges);
    void acquit(const std::string& name) { series_.at(name).rises = 0; }

    std::vector<std::string> suspects() const;

    // Such as "the slab cache skbuff grew in each of 6 cycles, by 9000 KiB in all".
    std::string describe(const std::string& name) const;

private:
    struct Series {
        int64_t before; // The record when the rises began.
        int64_t record;
        Gauge::Unit unit;
        unsigned rises = 0;
    };

    std::map<std::string, Series> series_;
};

} // namespace hawser::stress
