// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "lib/error.h"
#include "lib/objects.h"
#include "tools/stress/environment.h"
#include "tools/stress/journal.h"
#include "tools/stress/progress.h"
#include "tools/stress/random.h"
#include "tools/stress/ranks.h"
#include "tools/stress/supervisor.h"

namespace hawser::stress {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned longest_pause_ms = 40;

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

// The ranks of a group go through each cycle together, and all remove their devices at once. Of the
// ranks on one machine, only the first adds and removes devices, and audits.
class Run {
public:
    Run(Report& report, unplug::NamedDevice* named, group::Group& group, bool barrier_while_away)
        : report_(report), options_(report.options), group_(group),
          first_on_machine_(group.place(group.rank()) == 0),
          barrier_while_away_(barrier_while_away),
          supervisor_(report, *board_, first_on_machine_ ? named : nullptr, [this] {
              show_progress();
              group_.keep_in_touch();
          }) {}

    void run();

private:
    bool attempt(const std::function<void()>& work);
    void tell_ranks();
    std::vector<group::Words> allgather(const std::string& words);
    void barrier() { allgather(""); }
    void set_up();
    bool more_cycles(uint32_t done) const;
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
    group::Group& group_;
    const bool first_on_machine_;
    const bool barrier_while_away_; // Else the way to the other ranks may go with the device.
    bool last_cycle_ = false;       // As rank 0 says.
    std::shared_ptr<Scoreboard> board_ = Scoreboard::create();
    Counts counts_at_start_ = object_counts();
    Counts counts_between_cycles_;
    Clock::time_point start_ = Clock::now();
    Clock::time_point lap_start_;
    bool started_ = false; // The first device has been added, so the machine can host the run.
    Progress progress_;
    Supervisor supervisor_;
};

void Run::run() {
    const bool completed = attempt([&] {
        set_up();
        do {
            run_cycle();
            report_.cycles++;
        } while (group_.size() > 1 ? !last_cycle_ : more_cycles(report_.cycles));
    });
    if (!completed && !started_ && !report_.findings.empty() &&
        report_.findings.front().kind == Finding::Kind::error) {
        supervisor_.dismiss();
        throw EnvironmentError(report_.findings.front().message);
    }
    finish();
}

// False if the run has to stop, in which case the report has the reason and the other ranks know.
bool Run::attempt(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const group::Stopped& stopped) {
        if (stopped.signal != 0) {
            report_.signal = stopped.signal;
        } else {
            report_.stopped_by_other = report_.findings.empty();
            supervisor_.record(Finding::Kind::error, stopped.what());
        }
    } catch (const Stop&) {
        // It is recorded.
    }
    report_.keep_histories();
    tell_ranks();
    return false;
}

void Run::tell_ranks() {
    if (report_.findings.empty()) {
        group_.stop("interrupted", report_.signal);
    } else {
        group_.stop(report_.findings.front().message);
    }
}

std::vector<group::Words> Run::allgather(const std::string& words) {
    return group_.allgather(words, [&] { supervisor_.attend(); });
}

void Run::set_up() {
    if (first_on_machine_) {
        supervisor_.tell_hotplug(Phase::prepare);
        supervisor_.watch_spare_file(supervisor_.await_hotplug("adding the spare device"));
    }
    barrier();
    step(Phase::prepare, "starting the wildcard listeners");
    step(Phase::settle, "connecting on the spare device");
    barrier();
    counts_between_cycles_ = object_counts();
}

bool Run::more_cycles(uint32_t done) const {
    return (!options_.cycles || done < *options_.cycles) &&
           (!options_.duration || Clock::now() - start_ < *options_.duration);
}

void Run::step(Phase phase, std::string_view what) {
    supervisor_.tell_workers(phase);
    supervisor_.await_workers(what);
}

void Run::run_cycle() {
    const uint32_t cycle = report_.cycles + 1;
    supervisor_.set_cycle(cycle);
    lap_start_ = Clock::now();

    board_->removing = false;
    if (first_on_machine_) {
        supervisor_.tell_hotplug(Phase::add);
        supervisor_.await_hotplug("adding the device");
    }
    barrier();
    const std::string uverbs_file = uverbs_path_of(layout().target).value_or("");
    supervisor_.watch_target_file(uverbs_file);
    started_ = true;
    step(Phase::listen, "listening on the new device");
    barrier();
    lap(report_.seconds.add);

    step(Phase::connect, "making connections");
    lap(report_.seconds.connect);

    step(Phase::churn, "ending connections");
    const auto moment = Clock::now() + std::chrono::milliseconds(
                                           Random{options_.seed, cycle}.below(longest_pause_ms));
    supervisor_.await("pausing", [&] { return Clock::now() >= moment; });
    if (group_.size() > 1) {
        // Each rank has to expect the removal before any begins it.
        last_cycle_ = !allgather(more_cycles(cycle) ? "" : "last").front().empty();
        board_->begin_removal();
        barrier();
    }
    lap(report_.seconds.churn);

    report_.removals.push_back({seconds_since(start_), board_->established()});
    remove_target(uverbs_file);
    report_.removals.back().seconds = seconds_since(lap_start_);
    lap(report_.seconds.remove);

    step(Phase::verify, "moving data on the spare device");
    audit(counts_between_cycles_);
    if (barrier_while_away_) {
        barrier();
    }
    lap(report_.seconds.audit);
}

// The kernel takes a device from its clients in turn, the connection manager before ib_uverbs,
// which deletes the device's file and then waits for it to be closed. So once the file is gone,
// an id that has not heard of the removal will not hear in time, and none can hear again.
void Run::remove_target(const std::string& uverbs_file) {
    if (first_on_machine_) {
        supervisor_.tell_hotplug(Phase::remove);
    }
    if (layout().flap) {
        supervisor_.await_hotplug("the port was going down and up");
    } else {
        supervisor_.await("the connection manager was letting go of the device",
                          [&] { return board_->removing && !path_exists(uverbs_file); });
    }
    if (barrier_while_away_) {
        barrier();
    }
    for (const Api api : options_.apis) {
        check_load(api);
    }
    step(Phase::release, "destroying the ids of the removed device");
    supervisor_.await_hotplug("removing the device");
}

void Run::check_load(Api api) {
    const Load& load = board_->of(api).load_at_removal;
    const Load least = report_.least_load.value_or(load);
    report_.least_load = {std::min(least.established, load.established),
                          std::min(least.exchanges, load.exchanges),
                          std::min(least.handshakes, load.handshakes)};
    if (load.established < static_cast<int>(options_.connections) || load.exchanges < 1 ||
        (load.handshakes < 1 && !layout().iwarp)) {
        supervisor_.record(
            Finding::Kind::error,
            fmt::format("the removal began with only {} connections, {} messages and {} "
                        "handshakes in flight on {}",
                        load.established, load.exchanges, load.handshakes, name(api)));
        throw Stop();
    }
}

void Run::audit(const Counts& baseline) {
    std::vector<std::string> excesses;
    if (first_on_machine_ && !supervisor_.holds_in_time([&] {
            Counts counts = object_counts();
            if (layout().flap) {
                counts.erase("ib_cm/lingering"); // These go with their device, or after 20 s.
            }
            excesses = count_excesses(baseline, counts);
            return excesses.empty();
        })) {
        supervisor_.record(Finding::Kind::leak, "objects outlived their device",
                           std::move(excesses));
        throw Stop();
    }
}

void Run::finish() {
    report_.keep_histories();
    if (supervisor_.dismiss() && report_.verdict() == "pass") {
        attempt([&] { audit(counts_at_start_); });
    }
    supervisor_.scan_kernel_log();

    report_.elapsed = seconds_since(start_);
    for (size_t api = 0; api < api_count; api++) {
        for (const Score& score : board_->teams.at(api).scores) {
            report_.by_api.at(api).add(score);
        }
    }
    if (report_.verdict() == "pass") {
        attempt([&] { add_up(group_, report_); });
    } else {
        tell_ranks();
    }
}

void Run::lap(double& total) {
    total += seconds_since(lap_start_);
    lap_start_ = Clock::now();
}

void Run::show_progress() {
    if (progress_.due() && speaks(options_, group_)) {
        progress_.show(fmt::format(
            "{:.0f} s: {}{} cycles done, {} connections up", seconds_since(start_), report_.cycles,
            options_.cycles ? fmt::format(" of {}", *options_.cycles) : "", board_->established()));
    }
}

std::optional<unplug::NamedDevice> survey(const Options& options) {
    if (!options.device) {
        return std::nullopt;
    }
    // A step that gives up is to say why before the watchdog fires.
    return std::optional<unplug::NamedDevice>(std::in_place, *options.device,
                                              options.hang_timeout * 3 / 4);
}

} // namespace

bool speaks(const Options& options, const group::Group& group) {
    return options.bootstrap.kind != group::Bootstrap::Kind::mpi || group.rank() == 0;
}

Report run(const Options& options, group::Group& group) {
    Report report;
    report.options = options;
    report.stack = check_environment(options);
    report.objects_checked = report.stack != Stack::stock;
    report.kernel = kernel_release();

    std::optional<unplug::NamedDevice> named = survey(options);
    if (named) {
        layout() = {named->name(),
                    named->iwarp(),
                    options.device->method == unplug::Method::flap,
                    0,
                    {Seat{named->address()}}};
        // Lets libibverbs free the objects of a hardware device that has gone.
        setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 0);
    }
    const bool barrier_while_away = options.bootstrap.kind != group::Bootstrap::Kind::alone &&
                                    take_seats(group, report.options);
    report.rank = group.rank();
    report.ranks = group.size();

    if (speaks(options, group)) {
        fmt::print(stderr, "Seed {}: {} stack, {} connections, {} workers, API {}\n",
                   report.options.seed, to_string(report.stack), report.options.connections,
                   report.options.workers, options.api_name());
    }
    journal::open();
    Run(report, named ? &*named : nullptr, group, barrier_while_away).run();
    return report;
}

} // namespace hawser::stress
