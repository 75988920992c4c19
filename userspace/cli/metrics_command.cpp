// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser metrics: the command line.
#include <CLI/CLI.hpp>

#include <thread>

#include "cli/result_options.h"
#include "lib/units.h"
#include "tools/inspect/metrics.h"

namespace hawser {
namespace {

struct MetricsArguments {
    std::string output;
    std::optional<std::chrono::milliseconds> interval;
};

// A module that is half loaded fails one reading, and that must not end a service.
std::string read_metrics_patiently() {
    try {
        return inspect::read_metrics();
    } catch (const std::exception&) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        return inspect::read_metrics();
    }
}

int run_metrics(const MetricsArguments& arguments) {
    if (arguments.output.empty()) {
        print_report(inspect::read_metrics());
        return exit_pass;
    }
    inspect::replace_file(arguments.output, inspect::read_metrics());
    while (arguments.interval) {
        std::this_thread::sleep_for(*arguments.interval);
        inspect::replace_file(arguments.output, read_metrics_patiently());
    }
    return exit_pass;
}

Action define_metrics(CLI::App& command) {
    const auto arguments = std::make_shared<MetricsArguments>();
    CLI::Option* output =
        add_path_option(command, "-o,--output", "FILE",
                        "Replace FILE, such as hawser.prom for node_exporter's textfile collector",
                        arguments->output);
    add_option(command, "--interval", "TIME", "Do so every TIME, such as 15s, until a signal",
               [=](const std::string& text) { arguments->interval = parse_duration(text); })
        ->needs(output);
    return [arguments] { return run_metrics(*arguments); };
}

const Subcommand metrics_command("metrics", "Print this host's counts for Prometheus",
                                 define_metrics);

} // namespace
} // namespace hawser
