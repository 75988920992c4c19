// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Which of the machine's own devices the user wants removed, and how.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>

namespace hawser::unplug {

enum class Method : uint8_t { link, netdev, unload, unbind, pci, flap, commands, none };

inline constexpr std::array method_names = {"link", "netdev", "unload",   "unbind",
                                            "pci",  "flap",   "commands", "none"};

inline const char* name(Method method) {
    return method_names.at(static_cast<size_t>(method));
}

struct Request {
    std::string device;
    Method method = Method::link;

    // For sh, with the device's name as $1. A flap uses them too, if they are given.
    std::string remove_command{};
    std::string add_command{};

    std::chrono::milliseconds longer_flap{}; // Beyond its one second.
};

} // namespace hawser::unplug
