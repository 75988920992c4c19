// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The outcome of a run, as a table and as JSON.
#pragma once

#include <string>
#include <vector>

#include "tools/bench/options.h"
#include "tools/bench/statistics.h"
#include "tools/results/record.h"

namespace hawser::bench {

// One phase of one workload.
struct Result {
    Choice choice;
    std::string phase;
    std::vector<std::vector<Sample>> by_setup; // In the order of Options::setups.
};

struct Report {
    Options options; // With at least one setup.
    std::string kernel;
    std::string server_kernel;
    unsigned cpus = 0;
    unsigned ranks = 1;
    double elapsed = 0;
    int signal = 0;
    std::vector<Result> results;
    std::vector<std::string> kernel_log; // The problems in it.

    void add(const Choice& choice, size_t setup, const Sample& sample);

    // Whether anything failed, met the limit, or made the kernel complain.
    bool has_finding() const;

    // "pass", "fail" or "interrupted".
    std::string verdict() const;
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
results::Record to_record(const Report& report);

} // namespace hawser::bench
