// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/audit.h"

#include <fmt/core.h>

#include "tools/stress/kernel_gauges.h"

namespace hawser::stress {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void list_owners(std::vector<std::string>& lines, const Counts& owners) {
    for (const auto& [owner, ids] : owners) {
        lines.push_back(ids > 0 ? fmt::format("{} owns {} listed ids", owner, ids)
                                : fmt::format("{} has a connection manager's file open", owner));
    }
}

} // namespace

// The conditions are costly, so it asks ever more seldom.
bool Audit::settles(const std::function<bool()>& condition) {
    const auto deadline = Clock::now() + report_.options.hang_timeout;
    for (auto pause = 10ms; !condition(); pause = std::min(2 * pause, 1000ms)) {
        if (Clock::now() > deadline) {
            return false;
        }
        supervisor_.pause(pause);
    }
    return true;
}

void Audit::check_objects(const Counts& baseline, Lingering lingering) {
    std::vector<std::string> lines;
    IdOwners owners;
    const bool settled = settles([&] {
        Counts counts = object_counts();
        if (lingering == Lingering::ignore) {
            counts.erase("ib_cm/lingering");
        }
        lines = count_excesses(baseline, counts);
        // The counts do not say whose an object is, so among others only growth can tell.
        return lines.empty() || !(owners = find_id_owners()).others.empty();
    });
    report_.objects_checked = report_.stack != Stack::stock;
    if (settled) {
        if (!lines.empty() && report_.objects_waived_for.empty()) {
            for (const auto& [owner, ids] : owners.others) {
                report_.objects_waived_for.push_back(owner);
            }
        }
        return;
    }
    const std::string module = lines.front().substr(0, lines.front().find('/'));
    list_owners(lines, owners.rest);
    supervisor_.record(Finding::Kind::leak,
                       fmt::format("objects of {} outlived their device, and no other program or "
                                   "module owns them",
                                   module),
                       std::move(lines));
    throw Stop();
}

Gauges Audit::read_gauges(const IdOwners& owners) const {
    Gauges gauges = module_gauges();
    if (quarantine_ != true) {
        gauges.merge(memory_gauges());
    }
    for (const auto& [name, count] : object_counts()) {
        // Closed connections leave these behind for a while.
        if (!name.ends_with("/lingering")) {
            gauges.emplace(std::string(object_gauge_prefix) + name, Gauge{count});
        }
    }
    for (const auto& [owner, ids] : owners.others) {
        gauges.emplace("the number of ids of " + owner, Gauge{ids});
    }
    return gauges;
}

void Audit::check_growth() {
    IdOwners owners = find_id_owners();
    Gauges gauges = read_gauges(owners);
    if (owners.others.size() > most_others_) {
        most_others_ = owners.others.size();
        readings_since_new_user_ = 0;
        allow_for_new_users(growth_, previous_, gauges);
    }
    growth_.add(gauges);
    previous_ = std::move(gauges);
    report_.growth_checked = ++readings_ > Growth::rises_of_a_leak;
    if (++readings_since_new_user_ > Growth::rises_of_a_leak) {
        report_.all_references_checked = true;
    }
    for (const std::string& name : growth_.suspects()) {
        if (is_reclaimable(name)) {
            growth_.acquit(name);
        }
    }
    if (growth_.suspects().empty()) {
        return;
    }

    if (!quarantine_) {
        quarantine_ = kernel_quarantines_memory();
        report_.memory_checked = !*quarantine_;
    }
    release_cached_memory(growth_.suspects());
    if (settles([&] {
            growth_.acquit(read_gauges(owners = find_id_owners()));
            return growth_.suspects().empty();
        })) {
        return;
    }
    std::vector<std::string> names = growth_.suspects();
    // An owner says most.
    std::stable_partition(names.begin(), names.end(), [](const std::string& name) {
        return name.starts_with("the number of ids");
    });
    std::vector<std::string> lines;
    for (const std::string& name : std::span(names).subspan(1)) {
        lines.push_back(growth_.describe(name));
    }
    list_owners(lines, owners.others);
    supervisor_.record(Finding::Kind::leak, growth_.describe(names.front()), std::move(lines));
    throw Stop();
}

} // namespace hawser::stress
