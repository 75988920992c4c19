// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser stress: the command line.
#include <CLI/CLI.hpp>

#include <random>

#include "cli/placement_options.h"
#include "cli/result_options.h"
#include "cli/subcommand.h"
#include "cli/workload_options.h"
#include "lib/units.h"
#include "lib/wait.h"
#include "tools/results/pending.h"
#include "tools/stress/run.h"

namespace hawser {
namespace {

constexpr uint32_t default_cycles = 10;
constexpr std::chrono::seconds default_hang_timeout(60);

struct Arguments {
    stress::Options options;
    ResultOptions results;
    bool json = false;
};

std::vector<stress::Api> parse_apis(const std::string& text) {
    std::vector<stress::Api> apis;
    for (const stress::Api api : {stress::Api::rdma_ucm, stress::Api::ib_ucm}) {
        if (text == name(api) || text == "both") {
            apis.push_back(api);
        }
    }
    if (apis.empty()) {
        throw std::invalid_argument("'" + text + "' is not rdma_ucm, ib_ucm or both");
    }
    return apis;
}

// A guest's replay can reach a run within a script only through the environment.
uint32_t default_seed() {
    const char* text = getenv("HAWSER_SEED");
    try {
        return text != nullptr ? parse_count(text, 0, UINT32_MAX) : std::random_device()();
    } catch (const std::invalid_argument& error) {
        throw EnvironmentError(std::string("HAWSER_SEED: ") + error.what());
    }
}

int run_stress(Arguments arguments) {
    stress::Options& options = arguments.options;
    if (!options.cycles && !options.duration) {
        options.cycles = default_cycles;
    }
    const auto scaled_timeout = scaled(default_hang_timeout);
    if (options.hang_timeout.count() == 0) {
        options.hang_timeout = scaled_timeout;
    }
    if (options.workload.timeout.count() == 0) {
        options.workload.timeout = options.hang_timeout;
    }

    arguments.results.check();
    const results::Pending pending(arguments.results.destination());
    stress::Checkpoint checkpoint;
    if (pending.wanted()) {
        checkpoint = [&](const stress::Report& so_far) { pending.update(to_json(so_far)); };
    }
    group::Group group;
    const stress::Report report = stress::run(options, group, checkpoint);
    if (speaks(options, group)) {
        arguments.results.deliver(to_record(report), arguments.json);
    } else if (!report.findings.empty()) {
        std::fputs(to_text(report).c_str(), stderr);
        if (!report.stopped_by_other) {
            arguments.results.keep_evidence(to_record(report));
        }
    }
    return exit_code(!report.findings.empty(), report.signal);
}

Action define_stress(CLI::App& command) {
    const auto arguments = std::make_shared<Arguments>();
    stress::Options* options = &arguments->options;

    add_option(
        command, "--cycles", "N", "Remove the device N times (10, without --duration)",
        [=](const std::string& text) { options->cycles = parse_count(text, 1, UINT32_MAX); });
    add_option(command, "--duration", "TIME", "Start no cycle after TIME, such as 90s or 2m",
               [=](const std::string& text) { options->duration = parse_duration(text); });
    add_option(command, "--connections", "N",
               "Connections that are up at each removal, such as 10k (100)",
               [=](const std::string& text) {
                   options->connections = parse_count(text, 1, stress::most_connections);
               });
    add_option(command, "--workers", "N", "Processes that listen and connect, or 0 for none (2)",
               [=](const std::string& text) {
                   options->workers = parse_count(text, 0, stress::most_workers);
               });
    add_option(command, "--api", "NAME",
               "rdma_ucm, ib_ucm, or both, each with its own workers and connections (rdma_ucm)",
               [=](const std::string& text) { options->apis = parse_apis(text); });
    add_option(command, "--seed", "N", "Repeat the choices of an earlier run (random)",
               [=](const std::string& text) { options->seed = parse_count(text, 0, UINT32_MAX); });
    add_option(command, "--hang-timeout", "TIME", "Report a hang after TIME without progress (60s)",
               [=](const std::string& text) { options->hang_timeout = parse_duration(text); });
    add_workload_options(command, *options);
    command.add_flag("--json", arguments->json, "Print the report as JSON");
    arguments->results.add_to(command);
    add_placement_options(command, *options);

    return [&command, arguments] {
        if (command.count("--seed") == 0) {
            arguments->options.seed = default_seed();
        }
        return run_stress(*arguments);
    };
}

const Subcommand
    stress_command("stress",
                   "Remove and add a device under live connections, and check every event",
                   define_stress);

} // namespace
} // namespace hawser
