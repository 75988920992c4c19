// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser load: the command line.
#include <CLI/CLI.hpp>

#include "cli/subcommand.h"
#include "tools/swap/settings.h"
#include "tools/swap/swap.h"

namespace hawser {
namespace {

struct LoadArguments {
    std::string from;
    bool ib_ucm = false;
    bool json = false;
};

int run_load(const LoadArguments& arguments) {
    using namespace swapping;
    check_privilege();
    const bool ib_ucm = arguments.ib_ucm || module_stack("ib_ucm") == Stack::hawser;
    const ModuleSet target = find_modules(Stack::hawser, own_places(arguments.from), ib_ucm);
    const std::vector<UnknownSetting> unknown = unknown_settings(target);

    ignore_interruptions();
    swapping::Report report = swap_to(target, own_places());
    for (const UnknownSetting& setting : unknown) {
        report.warnings.push_back(setting.problem + ": " + setting.remedy);
    }
    print_report(arguments.json ? to_json(report) : to_text(report));
    return report.passed() ? exit_pass : exit_finding;
}

Action define_load(CLI::App& command) {
    const auto arguments = std::make_shared<LoadArguments>();
    command
        .add_option("--from", arguments->from,
                    "Take the modules from DIR (this program's checkout, or the installed ones)")
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("DIR");
    command.add_flag("--ib-ucm", arguments->ib_ucm, "Load ib_ucm too");
    command.add_flag("--json", arguments->json, "Print the report as JSON");
    return [arguments] { return run_load(*arguments); };
}

const Subcommand load_command("load", "Replace the loaded connection managers with Hawser's",
                              define_load);

} // namespace
} // namespace hawser
