// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/ranks.h"

#include <fmt/core.h>

#include "lib/text.h"
#include "lib/units.h"

namespace hawser::stress {
namespace {

constexpr const char* own_device = "-";

// What must be the same for the ranks of one machine.
struct Setting {
    std::string address;
    std::string method;
    std::string transport;

    bool operator==(const Setting&) const = default;
};

void follow_leader(group::Group& group, Options& options) {
    const group::Words words = group.allgather(
        fmt::format("{} {} {}", options.seed, options.connections, options.workers))[0];
    if (words.size() != 3) {
        throw EnvironmentError("rank 0 sent bad settings");
    }
    options.seed = parse_count(words[0], 0, UINT32_MAX);
    options.connections = parse_count(words[1], 1, most_connections);
    options.workers = parse_count(words[2], 0, most_workers);
    if (group.rank() != 0) {
        options.cycles.reset();
    }
}

std::vector<Setting> gather_settings(group::Group& group, const Options& options) {
    const std::optional<Address>& address = layout().seats.front().named;
    std::vector<Setting> settings;
    for (const group::Words& words :
         group.allgather(fmt::format("{} {} {}", address ? address->host() : own_device,
                                     name(options.removal()), layout().iwarp ? "iwarp" : "ib"))) {
        if (words.size() != 3) {
            throw EnvironmentError(fmt::format("rank {} sent bad settings", settings.size()));
        }
        settings.push_back({words[0], words[1], words[2]});
    }
    return settings;
}

} // namespace

bool take_seats(group::Group& group, Options& options) {
    group.join(group::enter(options.bootstrap), "hawser-stress-2", 2 * options.hang_timeout);
    follow_leader(group, options);
    const std::vector<Setting> settings = gather_settings(group, options);

    bool shared = false;
    bool removes = false;
    bool network_stays = true;
    layout().rank = group.rank();
    layout().seats.clear();
    for (unsigned rank = 0; rank < group.size(); rank++) {
        const Setting& setting = settings[rank];
        const auto refuse = [&](std::string_view why) {
            throw EnvironmentError(fmt::format("rank {} {}", rank, why));
        };
        if (setting != settings[group.first_beside(rank)]) {
            refuse("needs the same --device and --removal as the other ranks of its machine");
        }
        if (group.first_beside(rank) != 0 &&
            (setting.address == own_device || settings[0].address == own_device)) {
            refuse("is on another machine than rank 0, so all need --device");
        }
        if (setting.transport != settings[0].transport) {
            refuse("and rank 0 have devices of different kinds");
        }
        const bool keeps_device = setting.method == name(unplug::Method::none);
        if (keeps_device && options.workers > 0) {
            refuse("has --removal none, so the run needs --workers 0");
        }
        removes |= !keeps_device;
        const unsigned first_worker = group.place(rank) * options.workers;
        if (first_worker + options.workers > most_workers_on_a_machine) {
            refuse("is one too many for its machine's ports");
        }
        Seat& seat = layout().seats.emplace_back(Seat{{}, first_worker});
        if (setting.address != own_device) {
            seat.named.emplace(setting.address);
        }
        shared |= group.place(rank) != 0;
        network_stays &= keeps_device || setting.method == name(unplug::Method::link);
    }
    if (!removes) {
        throw EnvironmentError("every rank has --removal none, so nothing would be tested");
    }
    return shared || network_stays;
}

void add_up(group::Group& group, Report& report) {
    Totals& totals = report.by_api.at(static_cast<size_t>(Api::rdma_ucm));
    const auto sum = [&](auto& counts) {
        std::string line;
        for (uint64_t& count : counts) {
            line += fmt::format("{} ", std::exchange(count, 0));
        }
        for (const group::Words& words : group.allgather(line)) {
            for (size_t index = 0; index < counts.size(); index++) {
                counts[index] += parse_count(words.at(index), 0, uint64_t{1} << 50);
            }
        }
    };
    Totals all = totals;
    sum(all.tallies);
    sum(all.removed_in);
    totals = all;
}

} // namespace hawser::stress
