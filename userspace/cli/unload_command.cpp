// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser unload: the command line.
#include <CLI/CLI.hpp>

#include "cli/subcommand.h"
#include "tools/swap/swap.h"

namespace hawser {
namespace {

int run_unload(bool json) {
    using namespace swapping;
    check_privilege();
    const ModuleSet target = find_modules(Stack::stock, installed_places());

    ignore_interruptions();
    const swapping::Report report = swap_to(target, own_places());
    print_report(json ? to_json(report) : to_text(report));
    return report.passed() ? exit_pass : exit_finding;
}

Action define_unload(CLI::App& command) {
    const auto json = std::make_shared<bool>(false);
    command.add_flag("--json", *json, "Print the report as JSON");
    return [json] { return run_unload(*json); };
}

const Subcommand unload_command("unload", "Bring the stock connection managers back",
                                define_unload);

} // namespace
} // namespace hawser
