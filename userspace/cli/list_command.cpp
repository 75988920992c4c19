// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser list: the command line.
#include <CLI/CLI.hpp>

#include "cli/filter_options.h"
#include "tools/inspect/json.h"
#include "tools/inspect/table.h"

namespace hawser {
namespace {

struct ListArguments {
    inspect::Filter filter;
    bool all = false;
    bool json = false;
};

// `Output` is a table or a JSON document.
template <typename Output>
void print_connections(const CLI::App& command, const ListArguments& arguments) {
    constexpr size_t lines_at_once = 1000;
    const bool all = arguments.all || !arguments.filter.states.empty();
    Output output;
    size_t count = 0;
    inspect::each_connection(arguments.filter, [&](const inspect::Connection& connection) {
        if (!all && connection.ended && connection.references == 0) {
            return;
        }
        output.add(connection);
        if (++count % lines_at_once == 0) {
            print_report(output.take());
        }
    });
    if (count == 0) {
        require_filtered_device(command);
    }
    print_report(output.take());
}

int run_list(const CLI::App& command, const ListArguments& arguments) {
    inspect::require_hawser("list");
    if (arguments.json) {
        print_connections<inspect::JsonList>(command, arguments);
        print_report(inspect::JsonList::end);
    } else {
        print_connections<inspect::Table>(command, arguments);
    }
    return exit_pass;
}

Action define_list(CLI::App& command) {
    const auto arguments = std::make_shared<ListArguments>();
    add_state_option(command, arguments->filter, "Only in these states");
    add_filter_options(command, arguments->filter);
    command.add_flag("--all", arguments->all, "Also destroyed ids that are still closing");
    command.add_flag("--json", arguments->json, "Print JSON");
    return [&command, arguments] { return run_list(command, *arguments); };
}

const Subcommand list_command("list", "Show the listeners and connections of this host",
                              define_list);

} // namespace
} // namespace hawser
