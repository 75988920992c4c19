// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser bench: the command line.
#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>

#include "cli/result_options.h"
#include "cli/subcommand.h"
#include "lib/text.h"
#include "lib/units.h"
#include "tools/bench/run.h"
#include "tools/bench/workloads.h"

namespace hawser {
namespace {

constexpr uint32_t most_rounds = 1000;

struct BenchArguments {
    bench::Options options;
    std::vector<std::string> workloads;
    std::optional<uint32_t> count;
    bench::Roots roots;
    std::optional<Address> serve;
    uint16_t port = group::default_control_port;
    ResultOptions results;
    bool json = false;
};

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item, const std::string& name) {
    if (std::find(items.begin(), items.end(), item) != items.end()) {
        throw std::invalid_argument("'" + name + "' is named twice");
    }
    items.push_back(item);
}

std::vector<std::string> parse_list(const std::string& text) {
    std::vector<std::string> items = split(text, ',');
    if (items.empty()) {
        throw std::invalid_argument("the list is empty");
    }
    return items;
}

bench::Setup parse_setup(const std::string& text) {
    for (const Stack client : {Stack::stock, Stack::hawser}) {
        for (const Stack server : {Stack::stock, Stack::hawser}) {
            if (const bench::Setup setup{client, server}; text == setup.name()) {
                return setup;
            }
        }
    }
    throw std::invalid_argument("'" + text +
                                "' is not stock, hawser, hawser/stock or stock/hawser");
}

std::vector<bench::Choice> choose(const BenchArguments& arguments) {
    const bool two_hosts = arguments.options.server || arguments.options.mesh;
    std::vector<std::string> items = arguments.workloads;
    if (const bool all = items == std::vector<std::string>{"all"}; all || items.empty()) {
        items.clear();
        for (const bench::Workload& workload : bench::workloads()) {
            const bool fits = workload.hosts == bench::Hosts::any ||
                              (workload.hosts == bench::Hosts::one && !two_hosts);
            if ((all || workload.standard) && fits) {
                items.emplace_back(workload.name);
            }
        }
    }
    std::vector<bench::Choice> choices;
    for (const std::string& item : items) {
        const size_t colon = item.find(':');
        const std::string name = item.substr(0, colon);
        const bench::Workload& workload = bench::workload_named(name);
        if (two_hosts && workload.hosts != bench::Hosts::any) {
            throw std::invalid_argument(name + " runs on one host only");
        }
        const uint32_t count =
            colon != std::string::npos
                ? parse_count(item.substr(colon + 1), 1, workload.most)
                : std::min(arguments.count.value_or(workload.count), workload.most);
        add_once(choices, {name, count}, item);
    }
    return choices;
}

// Checks what depends on more than one option.
void complete(BenchArguments& arguments) {
    bench::Options& options = arguments.options;
    if (!arguments.roots.hawser.empty()) {
        options.roots = arguments.roots;
    }
    if (options.server) {
        options.server = options.server->with_port(arguments.port);
    }
    for (const bench::Setup& setup : options.setups) {
        if (setup.client != setup.server && !options.server) {
            throw CLI::ValidationError("--stacks", setup.name() + " needs --connect");
        }
        if (setup.client != options.setups.front().client && !options.roots) {
            throw CLI::ValidationError("--stacks", "swapping needs --own-root and --stock-root");
        }
    }
    try {
        options.choices = choose(arguments);
    } catch (const std::invalid_argument& error) {
        throw CLI::ValidationError("--workloads", error.what());
    }
}

std::string workload_help() {
    std::string text = "Workloads, with their default counts; * runs by default:\n";
    for (const bench::Workload& workload : bench::workloads()) {
        text += fmt::format("  {} {:<13}{:>6}  {}\n", workload.standard ? '*' : ' ', workload.name,
                            workload.count, workload.summary);
    }
    return text;
}

int run_bench(const BenchArguments& arguments) {
    if (arguments.serve) {
        const Address address = arguments.serve->with_port(arguments.port);
        return exit_code(false, bench::run_server(address, arguments.options.roots));
    }
    arguments.results.check();
    group::Group group;
    const bench::Report report = bench::run(arguments.options, group);
    if (group.rank() == 0) {
        arguments.results.deliver(to_record(report), arguments.json);
    }
    return exit_code(report.has_finding(), report.signal);
}

Action define_bench(CLI::App& command) {
    using Text = const std::string&;
    const auto arguments = std::make_shared<BenchArguments>();
    bench::Options* options = &arguments->options;

    std::vector<CLI::Option*> of_client = {
        add_option(command, "--workloads", "LIST", "Such as serial,burst:4k, or all; see below",
                   [=](Text text) { arguments->workloads = parse_list(text); }),
        add_option(command, "--count", "N", "For each workload that is given no count, such as 16k",
                   [=](Text text) { arguments->count = parse_count(text, 1, bench::most_ids); }),
        add_option(command, "--rounds", "N", "Measure everything N times (5)",
                   [=](Text text) { options->rounds = parse_count(text, 1, most_rounds); }),
        add_option(command, "--limit", "TIME", "Give a phase up after TIME (2m)",
                   [=](Text text) { options->limit = parse_duration(text); }),
        add_option(command, "--quiet-time", "TIME",
                   "Deferred work is over once the machine has been idle for TIME (700ms)",
                   [=](Text text) { options->quiet = parse_duration(text); }),
        add_option(command, "--stacks", "LIST",
                   "Compare these, such as stock,hawser; CLIENT/SERVER across two hosts (the "
                   "loaded stack alone)",
                   [=](Text text) {
                       for (Text item : parse_list(text)) {
                           add_once(options->setups, parse_setup(item), item);
                       }
                   }),
        add_option(command, "--connect", "ADDRESS", "Be the client of a server on another host",
                   [=](Text text) { options->server = group::parse_host(text); }),
        command.add_flag("--json", arguments->json, "Print the report as JSON"),
    };
    std::ranges::copy(arguments->results.add_to(command), std::back_inserter(of_client));
    CLI::Option* serve =
        add_option(command, "--serve", "ADDRESS", "Serve one client, on this address alone",
                   [=](Text text) { arguments->serve = group::parse_host(text); });
    for (CLI::Option* option : of_client) {
        serve->excludes(option);
    }
    add_option(command, "--port", "N", "The TCP port of the control connection (20199)",
               [=](Text text) { arguments->port = parse_count(text, 1, UINT16_MAX); });
    CLI::Option* own_root =
        add_option(command, "--own-root", "DIR", "Allow swaps; DIR/lib/modules has Hawser's stack",
                   [=](Text text) { arguments->roots.hawser = text; });
    CLI::Option* stock_root =
        add_option(command, "--stock-root", "DIR", "Likewise for the stock one, usually /",
                   [=](Text text) { arguments->roots.stock = text; });
    CLI::Option* mpi =
        command.add_flag("--mpi", options->mesh, "Be a rank of an all-to-all mesh, under mpirun");
    for (const char* other : {"--serve", "--connect", "--port", "--stacks", "--own-root"}) {
        mpi->excludes(other);
    }
    add_option(command, "--device", "NAME",
               "The rank's RDMA device (the first with an IPv4 address)",
               [=](Text text) { options->device = text; })
        ->needs(mpi);
    own_root->needs(stock_root);
    stock_root->needs(own_root);

    command.footer(workload_help() + "\n" + command.get_footer());
    command.callback([arguments] { complete(*arguments); });
    return [arguments] { return run_bench(*arguments); };
}

const Subcommand bench_command("bench",
                               "Measure connections, or compare Hawser's stack with the stock one",
                               define_bench);

} // namespace
} // namespace hawser
