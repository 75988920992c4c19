// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser doctor: the command line.
#include <CLI/CLI.hpp>

#include "cli/subcommand.h"
#include "tools/swap/doctor.h"

namespace hawser {
namespace {

struct DoctorArguments {
    std::string from;
    bool json = false;
};

int run_doctor(const DoctorArguments& arguments) {
    using namespace swapping;
    const auto checks =
        examine({"", kernel_release(), own_places(arguments.from), installed_places()});
    print_report(arguments.json ? to_json(checks) : to_text(checks));
    return has_problem(checks) ? exit_finding : exit_pass;
}

Action define_doctor(CLI::App& command) {
    const auto arguments = std::make_shared<DoctorArguments>();
    command.add_option("--from", arguments->from, "Look for Hawser's modules in DIR, as load does")
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("DIR");
    command.add_flag("--json", arguments->json, "Print the report as JSON");
    return [arguments] { return run_doctor(*arguments); };
}

const Subcommand doctor_command("doctor",
                                "Check that this machine is ready, and say how to mend it if not",
                                define_doctor);

} // namespace
} // namespace hawser
