// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Measurements, and what is derived from several of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hawser::bench {

// What a machine spent from the start of a phase until it was quiet again.
struct Usage {
    double cpu = 0;      // Seconds, summed over its CPUs.
    double deferred = 0; // The part that came after the phase's last event.
    bool quiet = true;   // False if it never calmed down.
    int64_t memory = 0;  // Growth of the kernel's memory, in bytes.
    int64_t messages = 0;
    int64_t resent = 0;
};

// One phase of one workload, in one round.
struct Sample {
    std::string phase;
    uint32_t round = 0;
    bool finished = true; // False if it met the limit, so that its time is only a lower bound.
    uint32_t done = 0;
    uint32_t failed = 0;
    double elapsed = 0;
    std::optional<double> p50;
    std::optional<double> p99;
    Usage usage;

    double seconds() const { return elapsed + usage.deferred; }
};

struct Spread {
    double median;
    double least;
    double most;
};

// Nothing for no values.
std::optional<Spread> spread_of(std::vector<double> values);

// The smallest value that at least `percent` of the values do not exceed.
std::optional<double> percentile(std::vector<double> values, unsigned percent);

// The rounds of one stack. Counts are sums over the rounds, and the rest are medians.
struct Summary {
    std::optional<Spread> seconds;
    std::optional<double> p50;
    std::optional<double> p99;
    std::optional<double> cpu;
    std::optional<double> deferred;
    std::optional<double> memory_each; // Bytes for each item done, in the finished rounds.
    uint32_t unfinished = 0;
    uint32_t unquiet = 0;
    uint64_t failed = 0;
    int64_t messages = 0;
    int64_t resent = 0;
};

Summary summarise(const std::vector<Sample>& samples);

// How the true ratio relates to the measured one, given the rounds that met the limit.
enum class Bound { exact, at_least, at_most, unknown };

struct Ratio {
    Spread spread;
    Bound bound;
};

// The baseline's time over the other's, taken within each round that both have.
std::optional<Ratio> paired_ratio(const std::vector<Sample>& baseline,
                                  const std::vector<Sample>& other);

} // namespace hawser::bench
