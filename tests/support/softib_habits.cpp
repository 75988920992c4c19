// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/softib_habits.h"

#include <cstdlib>
#include <utility>

#include "lib/peer/link.h"
#include "lib/text.h"

namespace hawser::softib {
namespace {

Habits any_adapter_and(Habits habits) {
    habits.insert({"late_sends", "sparse_completion"});
    return habits;
}

Habits any_roce_adapter_and(Habits habits) {
    habits.insert("dirty_grh");
    return any_adapter_and(std::move(habits));
}

} // namespace

const std::map<std::string, Habits>& roce_drivers() {
    static const std::map<std::string, Habits> drivers = {
        {"mlx5", any_roce_adapter_and({"both_versions", "strict_ah", "dead_removal"})},
        {"mlx4", any_roce_adapter_and({"both_versions", "no_header_type", "always_vlan",
                                       "ah_needs_gid", "dead_removal"})},
        {"mlx4_sriov", any_roce_adapter_and({"both_versions", "no_header_type", "always_vlan",
                                             "ah_needs_gid", "dead_removal", "id_mapping"})},
        {"bnxt_re", any_roce_adapter_and({"both_versions", "frame_length", "slow_create_ah",
                                          "slow_destroy_ah", "send_needs_gid"})},
        {"irdma",
         any_roce_adapter_and({"slow_create_ah", "ah_needs_gid", "no_ack_delay", "down_removal"})},
        {"hns", any_roce_adapter_and({"both_versions", "no_header_type", "few_gids", "strict_ah",
                                      "ah_needs_gid", "dead_removal"})},
        {"qedr", any_roce_adapter_and({"both_versions", "bare_length", "no_header_type",
                                       "send_needs_gid", "down_removal"})},
        {"ocrdma", any_roce_adapter_and({"only_v1", "no_header_type", "few_gids", "few_ahs",
                                         "ah_needs_gid", "down_removal"})},
    };
    return drivers;
}

const std::map<std::string, Habits>& infiniband_drivers() {
    static const std::map<std::string, Habits> drivers = {
        {"mlx5_ib_vf", any_adapter_and({"grh_required", "strict_ah", "dead_removal"})},
        {"mlx4_ib_sriov", any_adapter_and({"id_mapping", "dead_removal"})},
        {"hfi1", {"late_sends", "omni_path", "strict_ah", "no_ack_delay"}},
    };
    return drivers;
}

std::optional<Habits> chosen_habits() {
    const char* text = std::getenv("HAWSER_HABITS");
    if (text == nullptr || trim(text).empty()) {
        return std::nullopt;
    }
    Habits habits;
    for (const std::string& piece : split(text, ',')) {
        const std::string name(trim(piece));
        if (const auto driver = roce_drivers().find(name); driver != roce_drivers().end()) {
            habits.insert(driver->second.begin(), driver->second.end());
        } else if (name != "none") {
            habits.insert(name);
        }
    }
    return habits;
}

bool chosen_habit(const std::string& habit) {
    return chosen_habits().value_or(Habits()).contains(habit);
}

LinkAdapter::LinkAdapter(Habits habits) : habits_(std::move(habits)) {
    const auto add = [this](const std::string& name, const std::string& netdev) {
        return std::make_unique<Device>(fabric_, name, netdev, habits_);
    };
    peer::Link::use({add, habits_.contains("only_v1") ? peer::Roce::v1 : peer::Roce::v2});
}

LinkAdapter::~LinkAdapter() {
    peer::Link::use({});
}

bool LinkAdapter::has_waited() {
    const Counts now = fabric_.counters();
    const bool waited = waits_ != now.at("waits");
    waits_ = now.at("waiting") == 0 ? std::optional(now.at("waits")) : std::nullopt;
    return waited;
}

} // namespace hawser::softib
