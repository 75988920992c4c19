// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser impair: the command line.
#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include <random>

#include "cli/subcommand.h"
#include "lib/units.h"
#include "tools/impair/run.h"
#include "tools/inspect/json.h"

namespace hawser {
namespace {

struct ImpairArguments {
    impair::Terms terms;
    bool json = false;
};

int run_impair(const ImpairArguments& arguments) {
    const impair::Outcome outcome =
        impair::run(arguments.terms, command_words(), arguments.json ? STDERR_FILENO : -1);
    if (arguments.json) {
        print_report(to_json(outcome.impairment, outcome.ended_by, outcome.exit_code));
    } else {
        fmt::print(stderr, "hawser: {}", summary(outcome.impairment));
    }
    return outcome.exit_code.value_or(exit_code(false, outcome.signal));
}

void add_impair_actions(CLI::App& command, impair::Terms& terms) {
    CLI::Option* drop = command.add_flag_callback(
        "--drop", [&terms] { terms.action = "dropped"; }, "Drop the messages");
    CLI::Option* delay = add_option(command, "--delay", "TIME", "Delay them by TIME, such as 500ms",
                                    [&terms](const std::string& text) {
                                        terms.delay = impair::parse_time(text);
                                        terms.action = "delayed";
                                    });
    command
        .add_flag_callback(
            "--duplicate", [&terms] { terms.action = "duplicated"; }, "Pass them on twice")
        ->excludes(drop->excludes(delay), delay);
    command.callback([&terms] {
        if (terms.action.empty()) {
            throw CLI::ValidationError("impair needs one of --drop, --delay TIME and --duplicate");
        }
    });
}

void add_impair_choices(CLI::App& command, impair::Terms& terms) {
    add_option(
        command, "--message", "KINDS", "Only these kinds, such as req,rep,rtu,dreq",
        [&terms](const std::string& text) { terms.messages = impair::parse_messages(text); });
    add_option(
        command, "--direction", "WAY", "Those that are sent, received or both (both)",
        [&terms](const std::string& text) { terms.directions = impair::parse_directions(text); });
    add_option(command, "--device", "NAME", "Only on this RDMA device",
               [&terms](const std::string& text) {
                   if (text.empty()) {
                       throw std::invalid_argument("needs a name");
                   }
                   terms.filter.device = text;
               });
    add_option(command, "--peer", "IP", "Only to or from this address or network (IP/BITS)",
               [&terms](const std::string& text) {
                   terms.filter.network = inspect::Network::parse(text);
               });
    add_option(command, "--port", "N", "Only of connections with this port at either end",
               [&terms](const std::string& text) {
                   terms.filter.port = parse_count(text, 1, UINT16_MAX);
               });
    add_option(
        command, "--probability", "P", "Hit each with this probability, such as 10% (100%)",
        [&terms](const std::string& text) { terms.probability = impair::parse_probability(text); });
    add_option(command, "--count", "N", "Hit no more than N", [&terms](const std::string& text) {
        terms.count = parse_count(text, 1, UINT32_MAX);
    });
    add_option(
        command, "--seed", "N", "Repeat the choices of a run with this seed (random)",
        [&terms](const std::string& text) { terms.seed = parse_count(text, 0, UINT32_MAX); });
}

Action define_impair(CLI::App& command) {
    const auto arguments = std::make_shared<ImpairArguments>();
    arguments->terms.seed = std::random_device()();
    add_impair_actions(command, arguments->terms);
    add_impair_choices(command, arguments->terms);
    add_option(
        command, "--duration", "TIME", "End after TIME at the latest (10m)",
        [=](const std::string& text) { arguments->terms.duration = impair::parse_time(text); });
    command.add_flag("--json", arguments->json,
                     "Print the summary as JSON, and the command's output on standard error");
    add_command_words(command, "After --, a command to run meanwhile, and its arguments");
    command.footer("It hits the messages of the whole host, and exits with the command's code.");
    return [arguments] { return run_impair(*arguments); };
}

const Subcommand impair_command("impair", "Drop, delay or duplicate chosen CM messages for a while",
                                define_impair);

} // namespace
} // namespace hawser
