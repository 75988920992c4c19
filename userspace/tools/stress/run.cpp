// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/run.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "lib/error.h"
#include "lib/objects.h"
#include "tools/stress/crew.h"
#include "tools/stress/environment.h"
#include "tools/stress/journal.h"
#include "tools/stress/progress.h"
#include "tools/stress/random.h"

namespace hawser::stress {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned longest_pause_ms = 40;

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

class Supervisor {
public:
    Supervisor(Report& report, const DeviceFactory& make_device)
        : report_(report), options_(report.options),
          crew_(report, *board_, make_device, [this] { show_progress(); }) {}

    void run();

private:
    void set_up();
    bool more_cycles() const;
    void run_cycle();
    void step(Phase phase, std::string_view what);
    void remove_target(const std::string& uverbs_file);
    void check_load(Api api);
    void audit(const Counts& baseline);
    void finish();
    void lap(double& total);
    void show_progress();

    Report& report_;
    const Options& options_;
    std::shared_ptr<Scoreboard> board_ = Scoreboard::create();
    Counts counts_at_start_ = object_counts();
    Counts counts_between_cycles_;
    Clock::time_point start_ = Clock::now();
    Clock::time_point lap_start_;
    bool started_ = false; // The first device has been added, so the machine can host the run.
    Progress progress_;
    Crew crew_;
};

void Supervisor::run() {
    try {
        set_up();
        do {
            run_cycle();
            report_.cycles++;
        } while (more_cycles());
    } catch (const Stop&) {
        if (!started_ && !report_.findings.empty() &&
            report_.findings.front().kind == Finding::Kind::error) {
            crew_.dismiss();
            throw EnvironmentError(report_.findings.front().message);
        }
    }
    finish();
}

void Supervisor::set_up() {
    crew_.tell_plugger(Phase::prepare);
    crew_.watch_spare_file(crew_.await_plugger("adding the spare device"));
    step(Phase::prepare, "starting the wildcard listeners");
    step(Phase::settle, "connecting on the spare device");
    counts_between_cycles_ = object_counts();
}

bool Supervisor::more_cycles() const {
    return (!options_.cycles || report_.cycles < *options_.cycles) &&
           (!options_.duration || Clock::now() - start_ < *options_.duration);
}

void Supervisor::step(Phase phase, std::string_view what) {
    crew_.tell_workers(phase);
    crew_.await_workers(what);
}

void Supervisor::run_cycle() {
    const uint32_t cycle = report_.cycles + 1;
    crew_.set_cycle(cycle);
    lap_start_ = Clock::now();

    crew_.tell_plugger(Phase::add);
    const std::string uverbs_file = crew_.await_plugger("adding the device");
    crew_.watch_target_file(uverbs_file);
    started_ = true;
    step(Phase::listen, "listening on the new device");
    lap(report_.seconds.add);

    step(Phase::connect, "making connections");
    lap(report_.seconds.connect);

    step(Phase::churn, "ending connections");
    const auto moment = Clock::now() + std::chrono::milliseconds(
                                           Random{options_.seed, cycle}.below(longest_pause_ms));
    crew_.await("pausing", [&] { return Clock::now() >= moment; });
    lap(report_.seconds.churn);

    report_.removals.push_back({seconds_since(start_), board_->established()});
    remove_target(uverbs_file);
    report_.removals.back().seconds = seconds_since(lap_start_);
    lap(report_.seconds.remove);

    step(Phase::verify, "moving data on the spare device");
    audit(counts_between_cycles_);
    lap(report_.seconds.audit);
}

// The kernel takes a device from its clients in turn, the connection manager before ib_uverbs,
// which deletes the device's file and then waits for it to be closed. So once the file is gone,
// an id that has not heard of the removal will not hear in time, and none can hear again.
void Supervisor::remove_target(const std::string& uverbs_file) {
    crew_.tell_plugger(Phase::remove);
    crew_.await("the connection manager was letting go of the device",
                [&] { return board_->removing && !path_exists(uverbs_file); });
    for (const Api api : options_.apis) {
        check_load(api);
    }
    step(Phase::release, "destroying the ids of the removed device");
    crew_.await_plugger("removing the device");
}

void Supervisor::check_load(Api api) {
    const Load& load = board_->of(api).load_at_removal;
    const Load least = report_.least_load.value_or(load);
    report_.least_load = {std::min(least.established, load.established),
                          std::min(least.exchanges, load.exchanges),
                          std::min(least.handshakes, load.handshakes)};
    if (load.established < static_cast<int>(options_.connections) || load.exchanges < 1 ||
        load.handshakes < 1) {
        crew_.record(Finding::Kind::error,
                     fmt::format("the removal began with only {} connections, {} messages and {} "
                                 "handshakes in flight on {}",
                                 load.established, load.exchanges, load.handshakes, name(api)));
        throw Stop();
    }
}

void Supervisor::audit(const Counts& baseline) {
    std::vector<std::string> excesses;
    if (!crew_.holds_in_time([&] {
            excesses = count_excesses(baseline, object_counts());
            return excesses.empty();
        })) {
        crew_.record(Finding::Kind::leak, "objects outlived their device", std::move(excesses));
        throw Stop();
    }
}

void Supervisor::finish() {
    report_.keep_histories();
    if (crew_.dismiss() && report_.verdict() == "pass") {
        try {
            audit(counts_at_start_);
        } catch (const Stop&) {
            // The report has the reason, and there is nothing left to stop.
        }
    }
    crew_.scan_kernel_log();

    report_.elapsed = seconds_since(start_);
    for (size_t api = 0; api < api_count; api++) {
        for (const Score& score : board_->teams.at(api).scores) {
            report_.by_api.at(api).add(score);
        }
    }
}

void Supervisor::lap(double& total) {
    total += seconds_since(lap_start_);
    lap_start_ = Clock::now();
}

void Supervisor::show_progress() {
    if (progress_.due()) {
        progress_.show(fmt::format(
            "{:.0f} s: {}{} cycles done, {} connections up", seconds_since(start_), report_.cycles,
            options_.cycles ? fmt::format(" of {}", *options_.cycles) : "", board_->established()));
    }
}

} // namespace

Report run(const Options& options, const DeviceFactory& make_device) {
    Report report;
    report.options = options;
    report.stack = check_environment(options.apis);
    report.objects_checked = report.stack != Stack::stock;
    utsname system{};
    check(uname(&system), "uname");
    report.kernel = system.release;

    fmt::print(stderr, "Seed {}: {} stack, {} connections, {} workers, API {}\n", options.seed,
               to_string(report.stack), options.connections, options.workers, options.api_name());
    journal::open();
    Supervisor(report, make_device).run();
    return report;
}

} // namespace hawser::stress
