// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "lib/error.h"
#include "lib/objects.h"
#include "tools/stress/audit.h"
#include "tools/stress/diagnosis.h"
#include "tools/stress/environment.h"
#include "tools/stress/journal.h"
#include "tools/stress/progress.h"
#include "tools/stress/random.h"
#include "tools/stress/ranks.h"
#include "tools/stress/supervisor.h"
#include "tools/stress/workloads.h"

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
    Run(Report& report, unplug::NamedDevice* named, group::Group& group, bool barrier_while_away,
        const Checkpoint& checkpoint)
        : report_(report), options_(report.options), group_(group),
          first_on_machine_(group.place(group.rank()) == 0),
          barrier_while_away_(barrier_while_away), checkpoint_(checkpoint),
          supervisor_(report, *board_, first_on_machine_ ? named : nullptr, [this] {
              show_progress();
              workloads_.watch();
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
    void add_target();
    void load_target();
    void remove_target();
    void check_load(Api api);
    void check_qp1();
    void note_recovery();
    void wind_down();
    void diagnose();
    void add_up_scores();
    void save_checkpoint();
    void finish();
    void lap(double& total);
    void show_progress();

    Report& report_;
    const Options& options_;
    group::Group& group_;
    const bool first_on_machine_;
    const bool barrier_while_away_; // Else the way to the other ranks may go with the device.
    const Checkpoint& checkpoint_;
    bool last_cycle_ = false; // As rank 0 says.
    std::shared_ptr<Scoreboard> board_ = Scoreboard::create();
    Counts counts_at_start_ = object_counts();
    Counts counts_between_cycles_;
    Clock::time_point start_ = Clock::now();
    Clock::time_point lap_start_;
    Clock::time_point target_back_;
    std::string uverbs_file_; // The target's, if it has one.
    bool started_ = false;    // The workers can use the target, so the machine can host the run.
    Progress progress_;
    Supervisor supervisor_;
    Workloads workloads_{report_, supervisor_};
    Audit audit_{report_, supervisor_};
};

void Run::run() {
    const bool completed = attempt([&] {
        set_up();
        do {
            run_cycle();
            report_.cycles++;
        } while (group_.size() > 1 ? !last_cycle_ : more_cycles(report_.cycles));
        wind_down();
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
    if (!report_.findings.empty()) {
        report_.keep_histories();
        diagnose();
        save_checkpoint();
    }
    tell_ranks();
    return false;
}

void Run::diagnose() {
    if (!started_ || report_.stopped_by_other) {
        return;
    }
    std::vector<Finding>& findings = report_.findings;
    const Finding::Kind kind = findings.front().kind;
    if (kind == Finding::Kind::hang && supervisor_.hotplug_busy()) {
        explain_hang(findings.front(), workloads_);
    } else if (kind != Finding::Kind::device && kind != Finding::Kind::kernel_log &&
               !supervisor_.hotplug_busy()) {
        if (const std::optional<Finding> cause = find_dead_qp1(supervisor_.cycle())) {
            findings.insert(findings.begin(), *cause);
        }
    }
    report_.histories["why.txt"] = ask_why();
}

void Run::save_checkpoint() {
    if (checkpoint_) {
        add_up_scores();
        checkpoint_(report_);
    }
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
    save_checkpoint();
    if (first_on_machine_) {
        supervisor_.tell_hotplug(Phase::prepare);
        supervisor_.watch_spare_file(supervisor_.await_hotplug("adding the spare device"));
    }
    barrier();
    step(Phase::prepare, "starting the wildcard listeners");
    step(Phase::settle, "connecting on the spare device");
    barrier();
    counts_between_cycles_ = object_counts();
    supervisor_.set_cycle(1);
    lap_start_ = Clock::now();
    add_target();
}

bool Run::more_cycles(uint32_t done) const {
    return (!options_.cycles || done < *options_.cycles) &&
           (!options_.duration || Clock::now() - start_ < *options_.duration);
}

void Run::step(Phase phase, std::string_view what) {
    supervisor_.tell_workers(phase);
    supervisor_.await_workers(what);
}

// A cycle ends with the device's return, so that the last one's is judged too.
void Run::run_cycle() {
    supervisor_.set_cycle(report_.cycles + 1);
    save_checkpoint();
    load_target();

    remove_target();
    report_.removals.back().seconds = seconds_since(lap_start_);
    lap(report_.seconds.remove);

    step(Phase::verify, "moving data on the spare device");
    if (first_on_machine_) {
        // These go with their device, or after 20 s.
        audit_.check_objects(counts_between_cycles_,
                             layout().flap ? Lingering::ignore : Lingering::compare);
        audit_.check_growth();
    }
    if (barrier_while_away_) {
        barrier();
    }
    lap(report_.seconds.audit);

    if (!layout().flap) {
        supervisor_.pause(options_.pause);
    }
    lap_start_ = Clock::now();
    add_target();
    if (layout().flap) {
        check_qp1();
    }
    workloads_.await_check();
    if (!options_.workload.check.empty()) {
        note_recovery();
    }
    lap(report_.seconds.add);
}

void Run::add_target() {
    board_->removing = false;
    if (first_on_machine_) {
        supervisor_.tell_hotplug(Phase::add);
        supervisor_.await_hotplug("adding the device");
    }
    barrier();
    target_back_ = Clock::now();
    uverbs_file_ = uverbs_path_of(layout().target).value_or("");
    supervisor_.watch_target_file(uverbs_file_);
}

void Run::check_qp1() {
    if (const std::optional<Finding> finding = find_dead_qp1(supervisor_.cycle())) {
        report_.findings.push_back(*finding);
        throw Stop();
    }
}

void Run::note_recovery() {
    if (!report_.removals.empty() && !report_.removals.back().recovery) {
        report_.removals.back().recovery = seconds_since(target_back_);
    }
}

// Returns at the moment for the removal, which it has entered in the report.
void Run::load_target() {
    const uint32_t cycle = supervisor_.cycle();
    step(Phase::listen, "listening on the new device");
    started_ = true;
    workloads_.await_ready();
    if (!report_.workloads.empty()) {
        note_recovery();
    }
    if (first_on_machine_) {
        step(Phase::transfer, "checking each kind of transfer");
    }
    barrier();
    lap(report_.seconds.add);

    step(Phase::connect, "making connections");
    lap(report_.seconds.connect);

    step(Phase::churn, "ending connections");
    supervisor_.pause(
        std::chrono::milliseconds(Random{options_.seed, cycle}.below(longest_pause_ms)));
    const std::optional<unsigned> met = workloads_.await_connections();
    if (group_.size() > 1) {
        // Each rank has to expect the removal before any begins it.
        last_cycle_ = !allgather(more_cycles(cycle) ? "" : "last").front().empty();
        board_->begin_removal();
        barrier();
    }
    lap(report_.seconds.churn);
    report_.removals.push_back({seconds_since(start_), board_->established(), {}, met});
}

// The workload has to get over the last removal too.
void Run::wind_down() {
    workloads_.await_ready();
    if (!report_.workloads.empty()) {
        note_recovery();
    }
    workloads_.excuse_exits();
    barrier();
    workloads_.stop();
}

// The kernel takes a device from its clients in turn, the connection manager before ib_uverbs,
// which deletes the device's file and then waits for it to be closed. So once the file is gone,
// an id that has not heard of the removal will not hear in time, and none can hear again.
void Run::remove_target() {
    if (first_on_machine_) {
        supervisor_.tell_hotplug(Phase::remove);
    }
    if (layout().flap) {
        supervisor_.pause(options_.pause);
        supervisor_.await_hotplug("the port was going down and up");
    } else if (options_.workers == 0) {
        supervisor_.await_hotplug("removing the device");
    } else {
        supervisor_.await("the connection manager was letting go of the device",
                          [&] { return board_->removing && !path_exists(uverbs_file_); });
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
    if (options_.workers == 0) {
        return;
    }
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

void Run::add_up_scores() {
    report_.elapsed = seconds_since(start_);
    report_.by_api = {};
    report_.transfers = 0;
    for (size_t api = 0; api < api_count; api++) {
        for (const Score& score : board_->teams.at(api).scores) {
            report_.by_api.at(api).add(score);
            report_.transfers += score.transfers;
        }
    }
}

void Run::finish() {
    workloads_.abandon();
    if (supervisor_.dismiss() && report_.verdict() == "pass" && first_on_machine_) {
        attempt([&] {
            audit_.check_objects(counts_at_start_,
                                 options_.device ? Lingering::ignore : Lingering::compare);
        });
    }
    supervisor_.scan_kernel_log();

    add_up_scores();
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

Report run(const Options& options, group::Group& group, const Checkpoint& checkpoint) {
    Report report;
    report.options = options;
    report.stack = check_environment(options);
    report.kernel = kernel_release();

    std::optional<unplug::NamedDevice> named = survey(options);
    if (named) {
        layout() = {named->name(),
                    named->iwarp(),
                    named->driver() == "siw",
                    options.removal() == unplug::Method::flap ||
                        options.removal() == unplug::Method::none,
                    0,
                    {Seat{named->address()}}};
        report.driver = named->driver();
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
    Run(report, named ? &*named : nullptr, group, barrier_while_away, checkpoint).run();
    return report;
}

} // namespace hawser::stress
