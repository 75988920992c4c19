// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser report: the command line.
#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "cli/result_options.h"
#include "lib/text.h"
#include "tools/report/page.h"
#include "tools/report/summary.h"

namespace hawser {
namespace {

struct Format {
    const char* name;
    const char* what;
    const char* default_output;
    std::string (*summary)(const report::Field& gathered); // Null for the page.
};

constexpr std::array<Format, 3> formats = {{
    {"html", "an HTML page", "hawser-report.html", nullptr},
    {"markdown", "a Markdown file", "results.md", report::summary_markdown},
    {"svg", "an SVG file", "cost.svg", report::cost_chart},
}};

struct ReportArguments {
    std::vector<std::string> files;
    Format format = formats.front();
    std::string output;
    std::string text;
};

Format parse_format(const std::string& text) {
    const auto format = std::ranges::find(formats, text, &Format::name);
    if (format == formats.end()) {
        throw std::invalid_argument("'" + text + "' is not html, markdown or svg");
    }
    return *format;
}

// This is part of parsing, because a file that holds no result is bad usage.
void render(ReportArguments& arguments) {
    const Format& format = arguments.format;
    if (arguments.output.empty()) {
        arguments.output = format.default_output;
    }
    // As after "--output *.json".
    if (arguments.output.ends_with(".json")) {
        throw CLI::ValidationError("--output", arguments.output + " is no name for " + format.what);
    }
    if (format.summary != nullptr && arguments.files.size() > 1) {
        throw CLI::ValidationError("--format", fmt::format("{} takes one file", format.name));
    }
    std::vector<report::Section> sections;
    for (const std::string& file : arguments.files) {
        if (std::error_code unused; std::filesystem::equivalent(file, arguments.output, unused)) {
            throw CLI::ValidationError("--output", "the report would replace " + file);
        }
        try {
            if (format.summary != nullptr) {
                arguments.text = format.summary(report::read_gathered(file));
                return;
            }
            std::ranges::move(report::read_sections(file), std::back_inserter(sections));
        } catch (const std::invalid_argument& error) {
            throw CLI::ValidationError(file, error.what());
        }
    }
    arguments.text = report::page(std::move(sections));
}

Action define_report(CLI::App& command) {
    const auto arguments = std::make_shared<ReportArguments>();
    command.add_option("FILE", arguments->files, "JSON results of hawser stress or hawser bench")
        ->required()
        ->type_name("");
    add_option(
        command, "--format", "NAME",
        "html; or, of make bench's bench.json, markdown for its tables or svg for its chart (html)",
        [arguments](const std::string& text) { arguments->format = parse_format(text); });
    add_path_option(command, "-o,--output", "FILE",
                    "The file to write (hawser-report.html, results.md or cost.svg)",
                    arguments->output);
    command.footer(
        "Exit codes: 0 page written, 2 bad usage or bad result, 3 cannot read or write.");
    command.callback([arguments] { render(*arguments); });
    return [arguments] {
        results::write_whole(arguments->output, arguments->text);
        fmt::print(stderr, "Wrote {}\n", shell_word(arguments->output));
        return exit_pass;
    };
}

const Subcommand report_command("report", "Turn results of stress and bench into one HTML page",
                                define_report);

} // namespace
} // namespace hawser
