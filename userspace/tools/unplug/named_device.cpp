// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/unplug/named_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/wait.h"

namespace hawser::unplug {
namespace {

constexpr std::chrono::seconds shortest_flap(1);

std::string rdma_entry(const std::string& device = {}) {
    return "/sys/class/infiniband/" + device;
}

std::string net_entry(const std::string& interface = {}) {
    return "/sys/class/net/" + interface;
}

std::function<void()> shell(const std::string& command, const std::string& device) {
    return [=] { check_command({"sh", "-c", "--", command, "sh", device}); };
}

} // namespace

NamedDevice::NamedDevice(const Request& request, std::chrono::milliseconds patience)
    : name_(request.device), method_(request.method), by_commands_(!request.remove_command.empty()),
      patience_(patience), flap_time_(shortest_flap + request.longer_flap),
      home_(first_rdma_address(name_)), soft_(soft_link(name_)),
      guid_(read_file(rdma_entry(name_) + "/node_guid")),
      has_uverbs_file_(uverbs_path_of(name_).has_value()) {
    steps_ = choose_steps(request);
    if (!by_commands_) {
        check_nothing_else_goes();
    }
}

bool NamedDevice::iwarp() const {
    return read_file(rdma_entry(name_) + "/node_type").find("RNIC") != std::string::npos;
}

std::string NamedDevice::driver() const {
    if (soft_) {
        return soft_->type;
    }
    for (const char* link : {"/device/driver", "/device"}) {
        std::error_code missing;
        const auto target = std::filesystem::read_symlink(rdma_entry(name_) + link, missing);
        if (!missing) {
            return target.filename();
        }
    }
    return "unknown";
}

Steps NamedDevice::choose_steps(const Request& request) {
    if (method_ == Method::none) {
        return {[] {}};
    }
    const std::string interface = soft_ ? soft_->netdev : home_.interface;
    if (!soft_ && (method_ == Method::link || method_ == Method::netdev)) {
        throw EnvironmentError(fmt::format("--removal {} is only for rxe and siw; for {}, choose "
                                           "unbind, unload, pci or flap, or give commands",
                                           unplug::name(method_), name_));
    }
    if (method_ == Method::link) {
        return {[name = name_] { remove_soft_device(name); }};
    }
    interfaces_.emplace_back(interface);
    if (method_ != Method::flap) {
        save_adapter(interface);
    }
    if (interface != home_.interface) {
        interfaces_.emplace_back(home_.interface);
    }
    if (by_commands_) {
        return {shell(request.remove_command, name_), shell(request.add_command, name_)};
    }
    switch (method_) {
    case Method::netdev:
        if (!interfaces_.front().can_create()) {
            throw EnvironmentError(interface + " could not be made again, as it is not a dummy, a "
                                               "macvlan or a VLAN; choose another --removal");
        }
        return {[=] { delete_link(interface); }};
    case Method::unload:
        return unload_steps(interface);
    case Method::unbind:
        return unbind_steps(interface);
    case Method::pci:
        return pci_steps(interface);
    default:
        return {[=] { set_link_up(interface, false); }};
    }
}

// Its other ports go and come with it.
void NamedDevice::save_adapter(const std::string& interface) {
    const std::string adapter = home_of(net_entry(interface));
    for (const std::string& other : list_directory(net_entry())) {
        if (other != interface && !adapter.empty() && home_of(net_entry(other)) == adapter) {
            interfaces_.emplace_back(other);
        }
    }
}

void NamedDevice::check_nothing_else_goes() const {
    const auto refuse = [&](const std::string& other) {
        throw EnvironmentError(
            fmt::format("--removal {} would also take {} away; remove that first",
                        unplug::name(method_), other));
    };
    for (const SavedInterface& interface : interfaces_) {
        const std::string adapter = home_of(net_entry(interface.name()));
        for (const std::string& file : list_directory(net_entry(interface.name()))) {
            if (constexpr std::string_view upper = "upper_"; file.starts_with(upper)) {
                refuse(file.substr(upper.size()));
            }
        }
        for (const std::string& other : list_directory(rdma_entry())) {
            const std::optional<SoftLink> link = soft_link(other);
            const bool beside = link ? link->netdev == interface.name()
                                     : !adapter.empty() && home_of(rdma_entry(other)) == adapter;
            if (beside && other != name_ && method_ != Method::flap) {
                refuse(other);
            }
        }
    }
}

bool NamedDevice::holds_in_time(const std::function<bool()>& condition) const {
    return wait_until(condition,
                      std::chrono::ceil<std::chrono::milliseconds>(patience_ / slowdown()));
}

void NamedDevice::remove() {
    if (method_ == Method::none) {
        return;
    }
    taken_ = true;
    steps_.take();
    if (method_ == Method::flap) {
        was_down_ = !by_commands_;
        std::this_thread::sleep_for(flap_time_);
        add();
        return;
    }
    if (!holds_in_time([&] { return !uverbs_path(); })) {
        throw EnvironmentError(name_ + " is still there after its removal");
    }
    // A software device follows its interface in the background, and waits for its users.
    while (!holds_in_time([&] { return !present(); })) {
    }
    gone_ = true;
}

void NamedDevice::add() {
    gone_ = false;
    if (taken_) {
        steps_.give();
        taken_ = false;
    }
    // Drivers and udev work in the background, so any step can be too early.
    std::string trouble;
    const auto is_back = [&] {
        try {
            put_back();
            return true;
        } catch (const std::runtime_error& error) {
            trouble = error.what();
            return false;
        }
    };
    if (!holds_in_time(is_back)) {
        throw EnvironmentError(fmt::format("{} did not come back: {}", name_, trouble));
    }
}

void NamedDevice::put_back() const {
    FirstError trouble;
    for (const SavedInterface& interface : interfaces_) {
        trouble.attempt([&] { interface.restore(); });
    }
    if (soft_ && !present()) {
        trouble.attempt([&] { add_soft_device(name_, *soft_); });
    }
    trouble.throw_if_any();

    const std::optional<std::string> owner = find_device_with(address());
    if (!owner || (*owner != name_ && read_file(rdma_entry(*owner) + "/node_guid") != guid_)) {
        throw EnvironmentError("it does not have the address " + address().host());
    }
    if (*owner != name_) {
        rename_device(*owner, name_);
    }
    if (has_uverbs_file_ && !path_exists(uverbs_path().value_or(""))) {
        throw EnvironmentError("it has no file in /dev/infiniband");
    }
}

void NamedDevice::restore() {
    FirstError trouble;
    if (std::exchange(taken_, false)) {
        // Unless it is gone, it may never have left, or this step's failure is known already.
        FirstError excused;
        (gone_ ? trouble : excused).attempt(steps_.give);
    }
    // Once rxe has tried to send on an interface that is down, it may never connect again.
    if (was_down_ && soft_ && soft_->type == "rxe" && present()) {
        remove_soft_device(name_);
    }
    trouble.attempt([&] { add(); });
    trouble.throw_if_any();
}

} // namespace hawser::unplug
