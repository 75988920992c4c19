// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser: tests and stresses the RDMA connection managers that the kernel has loaded.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>

#include "cli/subcommand.h"
#include "lib/text.h"

namespace hawser {
namespace {

int complain(std::string_view message, int code) {
    std::fprintf(stderr, "hawser: %s\n", printable(message).c_str());
    return code;
}

int dispatch(int argc, char** argv) {
    CLI::App app("Tests and stresses the RDMA connection managers that the kernel has loaded.",
                 "hawser");
    app.footer("Exit codes: 0 pass, 1 finding, 2 bad usage, 3 unusable environment.");
    app.set_version_flag("--version", "hawser " HAWSER_VERSION);
    app.require_subcommand(0, 1);

    std::vector<std::pair<const CLI::App*, Action>> actions;
    for (const auto& [name, subcommand] : Subcommand::all()) {
        CLI::App* parser = app.add_subcommand(name, subcommand->summary);
        parser->set_version_flag("--version", "hawser " HAWSER_VERSION);
        actions.emplace_back(parser, subcommand->define(*parser));
    }

    if (argc > 1 && argv[1] == std::string_view("help")) {
        if (argc > 2 && !Subcommand::all().contains(argv[2])) {
            return complain("there is no subcommand '" + std::string(argv[2]) +
                                "'; see hawser help",
                            exit_usage);
        }
        print_report(argc > 2 ? app.get_subcommand(argv[2])->help("hawser") : app.help());
        return exit_pass;
    }

    char** const mark = std::find(argv, argv + argc, std::string_view("--"));
    if (mark != argv + argc && Subcommand::all().contains(argv[1]) &&
        app.get_subcommand(argv[1])->get_option_no_throw("COMMAND") != nullptr) {
        command_words().assign(mark + 1, argv + argc);
        if (command_words().empty()) {
            return complain("no command follows --", exit_usage);
        }
        argc = static_cast<int>(mark - argv);
    }

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        return complain(error.what(), exit_usage);
    }
    for (const auto& [parser, action] : actions) {
        if (parser->parsed()) {
            return action();
        }
    }
    return complain("name a subcommand; see hawser --help", exit_usage);
}

} // namespace
} // namespace hawser

int main(int argc, char** argv) {
    try {
        return hawser::dispatch(argc, argv);
    } catch (const std::exception& error) {
        return hawser::complain(error.what(), hawser::exit_environment);
    }
}
