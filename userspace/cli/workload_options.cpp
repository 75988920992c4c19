// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "cli/workload_options.h"

#include <CLI/CLI.hpp>

#include "lib/text.h"
#include "lib/units.h"

namespace hawser {

std::string parse_command(const std::string& text) {
    if (trim(text).empty()) {
        throw std::invalid_argument("the command is empty");
    }
    if (text.starts_with("--")) {
        throw std::invalid_argument("needs a command, not '" + text + "'");
    }
    return text;
}

void add_workload_options(CLI::App& command, stress::Options& options) {
    using Text = const std::string&;
    stress::WorkloadOptions* workload = &options.workload;

    const auto take_commands = [=](const CLI::results_t& texts) {
        try {
            std::ranges::transform(texts, std::back_inserter(workload->commands), parse_command);
        } catch (const std::invalid_argument& error) {
            throw CLI::ValidationError("--workload", error.what());
        }
        return true;
    };
    CLI::Option* commands =
        command
            .add_option("--workload", take_commands,
                        "For sh, your own load, started again whenever it has ended; repeatable")
            ->type_name("COMMAND")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    add_option(command, "--ready", "COMMAND", "Must succeed before each removal",
               [=](Text text) { workload->ready = parse_command(text); });
    add_option(command, "--check", "COMMAND", "Must succeed once the device is back",
               [=](Text text) { workload->check = parse_command(text); });
    add_option(command, "--check-timeout", "TIME",
               "For --ready, --check, and a workload's connecting and ending (--hang-timeout)",
               [=](Text text) { workload->timeout = parse_duration(text); });
    command.add_flag("--may-fail", workload->may_fail, "A workload may exit with any code")
        ->needs(commands);
    add_option(command, "--pause", "TIME", "Keep the device away for TIME in each cycle",
               [&options](Text text) { options.pause = parse_duration(text); });
}

} // namespace hawser
