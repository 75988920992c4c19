// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The result of a stress run, and its two printed forms.
#pragma once

#include <string>
#include <vector>

#include "lib/stack.h"
#include "lib/tasks.h"
#include "tools/results/record.h"
#include "tools/stress/options.h"
#include "tools/stress/scoreboard.h"

namespace hawser::stress {

// Its strings are raw. The printers escape them.
struct Finding {
    enum class Kind : uint8_t { violation, hang, kernel_log, leak, error, workload, device };

    Kind kind;
    uint32_t cycle; // 0 before the first.
    std::string message;
    std::vector<std::string> details{};
    std::vector<Task> blocked{};      // For a hang.
    std::vector<Task> holders{};      // For a hang: who has the uverbs file open.
    std::optional<size_t> workload{}; // The index of the one that is at fault, if that is known.
};

// Where the cycles' time went.
struct Seconds {
    double add = 0;
    double connect = 0;
    double churn = 0;
    double remove = 0;
    double audit = 0;
};

// One for each cycle that got so far.
struct Removal {
    double start;                    // In seconds since the run began.
    int connections;                 // Those that were up.
    std::optional<double> seconds{}; // Nothing if the run stopped first.
    std::optional<unsigned> workload_connections{};
    std::optional<double> recovery{}; // From the device's return until the workload was well.
};

struct WorkloadResult {
    std::string command;
    unsigned starts = 0;
    std::map<int, unsigned> exit_codes{}; // How often it ended with each.
    std::vector<std::string> output{};    // The last lines.
};

// The sum of some workers' scores.
struct Totals {
    std::array<uint64_t, tally_count> tallies{};
    std::array<uint64_t, state_count> removed_in{};

    uint64_t operator[](Tally which) const { return tallies.at(static_cast<size_t>(which)); }

    // Takes a Score or Totals.
    template <typename Other> void add(const Other& other) {
        for (size_t tally = 0; tally < tally_count; tally++) {
            tallies.at(tally) += other.tallies.at(tally);
        }
        for (size_t state = 0; state < state_count; state++) {
            removed_in.at(state) += other.removed_in.at(state);
        }
    }
};

struct Report {
    Options options;
    Stack stack = Stack::none;
    std::string kernel;
    std::string driver = "rxe";
    bool objects_checked = false;
    std::vector<std::string> objects_waived_for; // Who may have owned the first excess.
    bool growth_checked = false;         // There were enough cycles to tell a leak from noise.
    bool memory_checked = true;          // Or only the growth of counts.
    bool all_references_checked = false; // Also those that each new user of the managers takes.
    unsigned rank = 0;
    unsigned ranks = 1;

    uint32_t cycles = 0; // Those that were completed.
    double elapsed = 0;
    Seconds seconds;
    std::optional<Load> least_load; // The least of each figure, over removals and APIs.
    std::array<Totals, api_count> by_api{};
    uint64_t transfers = 0;
    std::vector<Removal> removals;
    std::vector<WorkloadResult> workloads;

    std::vector<Finding> findings;
    bool stopped_by_other = false;                // The first finding is only that of another rank.
    int signal = 0;                               // The one that interrupted the run.
    std::map<std::string, std::string> histories; // The ids', by file name.

    // Takes them once there is a finding. Call before cleaning up, which would crowd them out.
    void keep_histories();

    const Totals& totals(Api api) const { return by_api.at(static_cast<size_t>(api)); }
    Totals totals() const;

    // "pass", "fail" or "interrupted".
    std::string_view verdict() const;
};

std::string_view name(Finding::Kind kind);

std::string to_text(const Report& report);
std::string to_json(const Report& report);
results::Record to_record(Report report);

} // namespace hawser::stress
