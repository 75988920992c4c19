// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/hotplug.h"

#include "lib/error.h"
#include "tools/stress/protocol.h"

namespace hawser::stress {
namespace {

std::string uverbs_file(const RemovableDevice& device) {
    std::optional<std::string> path = device.uverbs_path();
    if (!path || !path_exists(*path)) {
        throw EnvironmentError(device.name() + " has no file in /dev/infiniband");
    }
    return std::move(*path);
}

std::unique_ptr<RemovableDevice> make_rxe_device(const std::string& name,
                                                 const std::vector<Host>& hosts) {
    std::vector<std::string> cidrs;
    cidrs.reserve(hosts.size());
    for (const Host host : hosts) {
        cidrs.push_back(std::string(host_address(host)) + "/29");
    }
    return std::make_unique<SoftDevice>(name, name, cidrs);
}

} // namespace

void run_hotplug(const Link& link, unplug::NamedDevice* named, Scoreboard& board) {
    std::unique_ptr<RemovableDevice> spare;
    std::unique_ptr<RemovableDevice> own_target;
    RemovableDevice* target = named;

    const auto obey = [&](Phase phase) -> std::string {
        if (phase == Phase::prepare) {
            spare = make_rxe_device(spare_name, {Host::spare});
            return uverbs_file(*spare);
        }
        if (phase == Phase::remove) {
            board.begin_removal();
            target->remove();
            return {};
        }
        if (target != nullptr) {
            target->add();
        } else {
            own_target = make_rxe_device(target_name, {Host::target_first, Host::target_second});
            target = own_target.get();
        }
        return {};
    };

    while (const std::optional<std::string> message = link.receive()) {
        try {
            link.send(Reply{Outcome::done, obey(Order::decode(*message).phase)}.encode());
        } catch (const std::exception& error) {
            link.send(Reply{Outcome::error, error.what()}.encode());
        }
    }
    try {
        if (named != nullptr) {
            named->restore();
        }
    } catch (const std::exception& error) {
        link.send(Reply{Outcome::error, error.what()}.encode());
        throw;
    }
}

} // namespace hawser::stress
