// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Which of the machine's own devices the user wants removed, and how.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace hawser::unplug {

enum class Method : uint8_t { link, netdev, unload, unbind, pci, flap, commands };

inline constexpr std::array method_names = {"link", "netdev", "unload",  "unbind",
                                            "pci",  "flap",   "commands"};

inline const char* name(Method method) {
    return method_names.at(static_cast<size_t>(method));
}

struct Request {
    std::string device;
    Method method = Method::link;

    // For sh, with the device's name as $1. A flap uses them too, if they are given.
    std::string remove_command{};
    std::string add_command{};
};

} // namespace hawser::unplug
