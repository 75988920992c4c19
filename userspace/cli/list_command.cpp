// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser list: the command line.
#include <CLI/CLI.hpp>

#include <set>

#include "cli/filter_options.h"
#include "tools/inspect/json.h"

namespace hawser {
namespace {

struct ListArguments {
    inspect::Filter filter;
    std::set<std::string> states;
    bool all = false;
    bool json = false;

    bool wants(const inspect::Connection& connection) const {
        const bool leftover = connection.ended && connection.references == 0;
        return filter.matches(connection) &&
               (states.empty() ? all || !leftover : states.contains(connection.state));
    }
};

int run_list(const CLI::App& command, const ListArguments& arguments) {
    inspect::require_hawser("list");
    std::vector<inspect::Connection> connections = inspect::read_connections();
    std::erase_if(connections, [&](const auto& one) { return !arguments.wants(one); });
    if (connections.empty()) {
        require_filtered_device(command);
    }
    print_report(arguments.json ? to_json(connections) : to_table(connections));
    return exit_pass;
}

Action define_list(CLI::App& command) {
    const auto arguments = std::make_shared<ListArguments>();
    add_option(command, "--state", "NAMES", "Only in these states, such as listen,established",
               [=](const std::string& text) {
                   for (const std::string& state : split(text, ',')) {
                       arguments->states.insert(inspect::parse_state(state));
                   }
               });
    add_filter_options(command, arguments->filter);
    command.add_flag("--all", arguments->all, "Also destroyed ids that are still closing");
    command.add_flag("--json", arguments->json, "Print JSON");
    return [&command, arguments] { return run_list(command, *arguments); };
}

const Subcommand list_command("list", "Show the listeners and connections of this host",
                              define_list);

} // namespace
} // namespace hawser
