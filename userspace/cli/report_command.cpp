// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser report: the command line.
#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <filesystem>

#include "cli/result_options.h"
#include "lib/text.h"
#include "tools/report/page.h"

namespace hawser {
namespace {

struct ReportArguments {
    std::vector<std::string> files;
    std::string output = "hawser-report.html";
    std::vector<report::Section> sections;
};

// This is part of parsing, because a file that holds no result is bad usage.
void read_results(ReportArguments& arguments) {
    // As after "--output *.json".
    if (arguments.output.ends_with(".json")) {
        throw CLI::ValidationError("--output", arguments.output + " is no name for an HTML page");
    }
    for (const std::string& file : arguments.files) {
        if (std::error_code unused; std::filesystem::equivalent(file, arguments.output, unused)) {
            throw CLI::ValidationError("--output", "the page would replace " + file);
        }
        try {
            std::ranges::move(report::read_sections(file), std::back_inserter(arguments.sections));
        } catch (const std::invalid_argument& error) {
            throw CLI::ValidationError(file, error.what());
        }
    }
}

Action define_report(CLI::App& command) {
    const auto arguments = std::make_shared<ReportArguments>();
    command.add_option("FILE", arguments->files, "JSON results of hawser stress or hawser bench")
        ->required()
        ->type_name("");
    add_path_option(command, "--output", "FILE", "The page to write (hawser-report.html)",
                    arguments->output);
    command.footer(
        "Exit codes: 0 page written, 2 bad usage or bad result, 3 cannot read or write.");
    command.callback([arguments] { read_results(*arguments); });
    return [arguments] {
        results::write_whole(arguments->output, report::page(arguments->sections));
        fmt::print(stderr, "Wrote {}\n", shell_word(arguments->output));
        return exit_pass;
    };
}

const Subcommand report_command("report", "Turn results of stress and bench into one HTML page",
                                define_report);

} // namespace
} // namespace hawser
