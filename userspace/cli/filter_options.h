// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The options with which list, watch and why narrow what they show.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/subcommand.h"
#include "lib/device.h"
#include "lib/text.h"
#include "lib/units.h"
#include "tools/inspect/filter.h"

namespace hawser {

// `filter` must stay where it is until the options are parsed.
inline void add_filter_options(CLI::App& command, inspect::Filter& filter) {
    add_option(command, "--device", "NAME", "Only on this RDMA device",
               [&filter](const std::string& text) { filter.device = text; });
    add_option(
        command, "--address", "IP", "Only with this address or network (IP/BITS) at either end",
        [&filter](const std::string& text) { filter.network = inspect::Network::parse(text); });
    add_option(
        command, "--port", "N", "Only with this port at either end",
        [&filter](const std::string& text) { filter.port = parse_count(text, 0, UINT16_MAX); });
    add_option(command, "--owner", "WHO", "Only of this pid, process name or kernel module",
               [&filter](const std::string& text) { filter.owner = text; });
}

inline void add_state_option(CLI::App& command, inspect::Filter& filter, const std::string& help) {
    add_option(command, "--state", "NAMES", help + ", such as listen,established",
               [&filter](const std::string& text) {
                   for (const std::string& state : split(text, ',')) {
                       filter.states.insert(inspect::parse_state(state));
                   }
               });
}

// For when nothing matched. A device that has gone is no mistake while something still names it.
inline void require_filtered_device(const CLI::App& command) {
    for (const std::string& name : command.get_option("--device")->results()) {
        require_device(name);
    }
}

} // namespace hawser
