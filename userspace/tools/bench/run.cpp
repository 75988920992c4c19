// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/run.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "lib/kernel_log.h"
#include "tools/bench/mesh.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

void show_progress(const Choice& choice, const Setup& setup, const Sample& sample) {
    fmt::print(stderr, "{}:{} {}, round {}, {}: {}{:.3f} s{}\n", choice.workload, choice.count,
               sample.phase, sample.round, setup.name(), sample.finished ? "" : "unfinished after ",
               sample.seconds(),
               sample.failed > 0 ? fmt::format(", {} failed", sample.failed) : "");
}

std::optional<Fabric::Shape> fabric_for(Hosts hosts) {
    if (hosts == Hosts::one || hosts == Hosts::any) {
        return std::nullopt;
    }
    return hosts == Hosts::star ? Fabric::Shape::star : Fabric::Shape::mesh;
}

// All rounds of one workload come together, so that the two times of a ratio are close in time.
// Each round reverses the order of the one before, which cancels drift and saves a swap.
void run_rounds(Rig& rig, Report& report) {
    const std::vector<Setup>& setups = report.options.setups;
    bool warm = false;
    bool reversed = false;
    for (const Choice& choice : report.options.choices) {
        const Workload& workload = workload_named(choice.workload);
        rig.provide_fabric(fabric_for(workload.hosts));
        for (uint32_t round = 1; round <= report.options.rounds; round++, reversed = !reversed) {
            for (size_t turn = 0; turn < setups.size(); turn++) {
                const size_t index = reversed ? setups.size() - 1 - turn : turn;
                check_interrupt();
                if (!std::exchange(warm, true) || rig.setup() != setups[index]) {
                    rig.load(setups[index]);
                    warm_up(rig);
                } else if (round > 1) {
                    rig.renew();
                    warm_up(rig);
                }
                for (Sample& sample : workload.run(rig, choice.count)) {
                    add_up(rig.group(), sample);
                    sample.round = round;
                    if (rig.group().rank() == 0) {
                        show_progress(choice, setups[index], sample);
                    }
                    report.add(choice, index, sample);
                }
            }
        }
    }
}

} // namespace

Report run(const Options& options, group::Group& group) {
    const auto start = Clock::now();
    Report report;
    report.options = options;
    report.kernel = kernel_release();
    report.cpus = sysconf(_SC_NPROCESSORS_ONLN);
    std::optional<KernelLog> log;
    if (geteuid() == 0) {
        log.emplace();
    }

    catch_signals();
    try {
        Rig rig(options, group);
        report.ranks = group.size();
        report.server_kernel = rig.server().kernel();
        if (options.setups.empty()) {
            report.options.setups = {rig.setup()};
        }
        run_rounds(rig, report);
        if (log) {
            report.kernel_log = log->problems();
        }
        share_problems(group, report.kernel_log);
    } catch (const Interrupted&) {
        // The report has what was measured so far.
    } catch (const std::exception& error) {
        group.stop(error.what());
        // A terminal's interrupt also ends whatever program the run was waiting for.
        if (caught_signal() == 0) {
            throw;
        }
    }
    report.signal = caught_signal();
    report.elapsed = seconds_since(start);
    if (log) {
        std::ranges::copy(log->problems(), std::back_inserter(report.kernel_log));
    }
    return report;
}

int run_server(const Address& address, const std::optional<Roots>& roots) {
    catch_signals();
    try {
        const StackSwitch stacks(roots);
        device_with(address);
        Control control = Control::accept(address);
        serve(control, address.with_port(first_port), stacks);
    } catch (const Interrupted&) {
        // The signal is the result.
    }
    return caught_signal();
}

} // namespace hawser::bench
