// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "cli/placement_options.h"

#include <CLI/CLI.hpp>

#include "cli/workload_options.h"
#include "lib/units.h"

namespace hawser {
namespace {

using BootstrapKind = group::Bootstrap::Kind;

struct Where {
    unplug::Request request;
    bool yes = false;
    bool mpi = false;
    uint16_t port = group::default_control_port;
};

unplug::Method parse_method(const std::string& text) {
    const auto found = std::ranges::find(unplug::method_names, text);
    if (found == unplug::method_names.end()) {
        throw std::invalid_argument(
            "'" + text + "' is not link, netdev, unload, unbind, pci, flap, commands or none");
    }
    return static_cast<unplug::Method>(found - unplug::method_names.begin());
}

unplug::Request complete_request(const CLI::App& command, const Where& where) {
    unplug::Request request = where.request;
    if (!where.yes && request.method != unplug::Method::none) {
        throw CLI::ValidationError("--device",
                                   "the run will remove '" + request.device +
                                       "' and cut off all that uses it or its interface; add --yes "
                                       "to allow that");
    }
    const bool commands = !request.remove_command.empty();
    if (commands && command.count("--removal") == 0) {
        request.method = unplug::Method::commands;
    }
    if (request.method != unplug::Method::flap &&
        commands != (request.method == unplug::Method::commands)) {
        throw CLI::ValidationError("--removal", std::string(name(request.method)) +
                                                    (commands ? " takes no" : " needs") +
                                                    " --remove-command and --add-command");
    }
    return request;
}

// Checks what depends on more than one option.
void complete_where(const CLI::App& command, const Where& where, stress::Options& options) {
    if (command.count("--device") != 0) {
        options.device = complete_request(command, where);
        options.device->longer_flap = options.pause;
    }
    if (where.mpi) {
        options.bootstrap.kind = BootstrapKind::mpi;
    }
    if (options.removal() == unplug::Method::none &&
        options.bootstrap.kind == BootstrapKind::alone) {
        throw CLI::ValidationError("--removal", "none needs --serve, --connect or --mpi");
    }
    if (auto& server = options.bootstrap.server) {
        server = server->with_port(where.port);
    } else if (command.count("--port") != 0) {
        throw CLI::ValidationError("--port", "it needs --serve or --connect");
    }
    if ((options.device || options.bootstrap.kind != BootstrapKind::alone) &&
        options.apis != std::vector{stress::Api::rdma_ucm}) {
        throw CLI::ValidationError("--api",
                                   "ib_ucm runs on one rank and the run's own devices only");
    }
}

} // namespace

void add_placement_options(CLI::App& command, stress::Options& options) {
    using Text = const std::string&;
    const auto where = std::make_shared<Where>();
    group::Bootstrap* bootstrap = &options.bootstrap;

    CLI::Option* device = add_option(
        command, "--device", "NAME",
        "Remove this RDMA device, and restore it afterwards (an rxe device of the run's own)",
        [=](Text text) { where->request.device = text; });
    command.add_flag("--yes", where->yes, "Allow the removal of --device")->needs(device);
    add_option(command, "--removal", "METHOD",
               "link, netdev, unload, unbind, pci, flap, commands, or none if only the other host "
               "removes (link)",
               [=](Text text) { where->request.method = parse_method(text); })
        ->needs(device);
    CLI::Option* remove = add_option(
        command, "--remove-command", "COMMAND", "For sh, to remove the device, whose name is $1",
        [=](Text text) { where->request.remove_command = parse_command(text); });
    CLI::Option* add =
        add_option(command, "--add-command", "COMMAND", "Likewise, to bring it back",
                   [=](Text text) { where->request.add_command = parse_command(text); });
    remove->needs(device, add);
    add->needs(remove);

    CLI::Option* serve =
        add_option(command, "--serve", "ADDRESS",
                   "Wait on this address for another host, and run as it says", [=](Text text) {
                       *bootstrap = {BootstrapKind::serve, group::parse_host(text)};
                   });
    CLI::Option* connect =
        add_option(command, "--connect", "ADDRESS", "Run together with the host that serves there",
                   [=](Text text) {
                       *bootstrap = {BootstrapKind::connect, group::parse_host(text)};
                   });
    add_option(command, "--port", "N", "The TCP port of the control connection (20199)",
               [=](Text text) { where->port = parse_count(text, 1, UINT16_MAX); });
    command.add_flag("--mpi", where->mpi, "Be a rank of an all-to-all mesh, under mpirun")
        ->excludes(serve, connect);
    connect->needs(device)->excludes(serve);
    serve->needs(device);
    for (const char* of_client :
         {"--cycles", "--duration", "--connections", "--workers", "--seed"}) {
        serve->excludes(of_client);
    }

    command.callback([&command, where, &options] { complete_where(command, *where, options); });
}

} // namespace hawser
