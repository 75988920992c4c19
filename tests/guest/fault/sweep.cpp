// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fault/sweep.h"

#include <iostream>

#include "lib/fd.h"
#include "lib/text.h"
#include "lib/wait.h"
#include "support/parameter.h"

namespace hawser::fault {
namespace {

const std::string countdown = parameter_path("ib_cm", "fail_nth");

// No scenario comes near this, unless it retries without end.
constexpr unsigned most_faults = 1000;

struct StartOver {};

// While ib_cm is not loaded, the scenario has to give it the parameter itself.
void set_countdown(unsigned nth) {
    if (path_exists("/sys/module/ib_cm")) {
        write_file(countdown, std::to_string(nth));
    }
}

std::string ib_cm_file(const std::string& name) {
    return try_read_file(std::string(debugfs_root) + "/ib_cm/" + name).value_or("");
}

int64_t drops_for_want_of_resources() {
    Counts drops = parse_counts(ib_cm_file("counters"));
    return drops["tx_failed"] + drops["rx_no_resources"] + drops["rx_no_route"] +
           drops["rx_backlog_full"];
}

// A REJ need not be cached, a timer that gets no event tries again later, and a message with no
// memory to wait in is sent at once.
bool may_go_unnoticed(const std::string& site) {
    return site == "cm_rej_cache_add" || site == "cm_event_alloc" || site == "cm_flow_get" ||
           site == "cm_dreq_hold";
}

// Returns where the fault struck, if it did.
std::string run_once(const std::function<void(Trial&)>& scenario, unsigned nth, OnLoss on_loss,
                     const Counts& baseline) {
    Trial trial(nth, on_loss);
    bool finished = true;
    try {
        scenario(trial);
    } catch (const StartOver&) {
        finished = false;
    } catch (const std::exception& error) {
        throw std::runtime_error("[" + trial.site() + "] " + error.what());
    }

    std::string site = trial.site();
    if (!site.empty() && !may_go_unnoticed(site) && !wait_until([&] { return trial.noticed(); })) {
        throw std::runtime_error("[" + site + "] no call failed, and no drop was counted");
    }
    await_counts(baseline);
    if (!finished) {
        run_once(scenario, 0, OnLoss::await_resend, baseline);
    }
    return site;
}

} // namespace

Trial::~Trial() {
    try {
        stop();
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
}

void Trial::start() {
    drops_ = drops_for_want_of_resources();
    set_countdown(nth_);
}

void Trial::stop() {
    set_countdown(0);
}

const std::string& Trial::site() {
    constexpr std::string_view mark = "ib_cm: injecting a fault in ";
    for (const LogRecord& record : log_.read()) {
        if (record.text.starts_with(mark)) {
            site_ = record.text.substr(mark.size());
        }
    }
    return site_;
}

void Trial::blame(const std::string& failure) {
    if (site().empty() || blamed_) {
        throw std::runtime_error("the fault does not explain this: " + failure);
    }
    blamed_ = true;
}

void Trial::blame_errno(const std::system_error& error) {
    if (error.code().value() != ENOMEM && error.code().value() != EFAULT) {
        throw std::runtime_error(std::string("not the fault's errno: ") + error.what());
    }
    blame(error.what());
}

void Trial::start_over(const std::string& failure) {
    blame(failure);
    throw StartOver();
}

bool Trial::lost_a_message() const {
    return drops_for_want_of_resources() != drops_;
}

void Trial::await(const std::string& what, const std::function<bool()>& condition) {
    const bool met = wait_until([&] {
        if (condition()) {
            return true;
        }
        if (on_loss_ == OnLoss::start_over && !site().empty() && lost_a_message()) {
            throw StartOver();
        }
        return false;
    });
    if (!met) {
        throw std::runtime_error("waited in vain for " + what);
    }
}

void await_counts(const Counts& wanted) {
    std::vector<std::string> differences;
    const bool settled = wait_until([&] {
        differences = count_differences(wanted, object_counts());
        // Such an id counts as lingering, like the answers that are kept on purpose.
        if (ib_cm_file("ids").find(" DEAD<") != std::string::npos) {
            differences.emplace_back("an id of ib_cm has ended, and is still referenced");
        }
        return differences.empty();
    });
    if (!settled) {
        throw std::runtime_error(join(differences, "; "));
    }
}

Counts quiet_counts() {
    Counts counts;
    const bool quiet = wait_until([&] {
        counts = object_counts();
        return counts["ib_cm/send"] == 0 && counts["ib_cm/event"] == 0;
    });
    if (!quiet) {
        throw std::runtime_error("ib_cm does not come to rest");
    }
    return counts;
}

namespace {

Counts count_faults(const std::function<void(Trial&)>& scenario, OnLoss on_loss) {
    const Counts baseline = quiet_counts();
    Counts sites;
    unsigned faults = 0;
    try {
        for (; faults < most_faults; ++faults) {
            const std::string site = run_once(scenario, faults + 1, on_loss, baseline);
            if (site.empty()) {
                break;
            }
            ++sites[site];
        }
    } catch (const std::exception& error) {
        ADD_FAILURE() << "with fault " << faults + 1 << ": " << error.what();
        return sites;
    }
    EXPECT_GT(faults, 0U) << "the scenario has no fault point";
    EXPECT_LT(faults, most_faults);

    std::cout << faults << " faults:";
    for (const auto& [site, count] : sites) {
        std::cout << ' ' << site << '=' << count;
    }
    std::cout << std::endl;
    return sites;
}

} // namespace

Swept sweep(const std::function<void(Trial&)>& scenario, OnLoss on_loss) {
    count_faults(scenario, on_loss);
    return {scenario, on_loss};
}

int64_t Swept::faults_in(const std::string& function) const {
    const Parameter only("ib_cm", "fail_in", function);
    return count_faults(scenario, on_loss)[function];
}

} // namespace hawser::fault
