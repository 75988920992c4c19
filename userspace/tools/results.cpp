// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/results.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <cerrno>

#include "lib/text.h"

namespace hawser {
namespace {

// A replay writes over no result, and is given its seed anew.
std::vector<std::string> replay_of(const CLI::App& command) {
    std::vector<std::string> words = {program_invocation_name, command.get_name()};
    if (const char* slowdown = getenv("HAWSER_SLOWDOWN")) {
        words.insert(words.begin(), {"env", fmt::format("HAWSER_SLOWDOWN={}", slowdown)});
    }
    for (const CLI::Option* option : command.get_options()) {
        const std::string name = option->get_name();
        if (name == "--junit" || name == "--output" || name == "--seed") {
            continue;
        }
        for (const std::string& value : option->results()) {
            if (option->get_items_expected_max() > 0) {
                words.insert(words.end(), {name, value});
            } else {
                words.push_back(value == "true" ? name : fmt::format("{}={}", name, value));
            }
        }
    }
    return words;
}

} // namespace

std::vector<CLI::Option*> ResultOptions::add_to(CLI::App& command) {
    command_ = &command;
    return {
        add_path_option(command, "--junit", "FILE", "Write the result as JUnit XML",
                        destination_.junit),
        add_path_option(command, "--output", "DIR",
                        "Keep the result as JSON in DIR, and there too the folder of a failure",
                        destination_.directory),
    };
}

// The files come first, since the terminal of a long run may be gone.
void ResultOptions::deliver(const results::Record& record, bool as_json) const {
    const std::string& report = as_json ? record.json : record.text;
    results::Destination destination = destination_;
    destination.replay = replay_of(*command_);
    std::optional<std::string> folder;
    try {
        folder = save(destination, record);
    } catch (const std::exception&) {
        print_report(report);
        throw;
    }
    print_report(report);
    if (folder) {
        fmt::print(stderr, "The evidence, and replay.sh to run it again, are in {}\n",
                   shell_word(*folder));
    }
}

CLI::Option* add_path_option(CLI::App& command, const std::string& name, const std::string& type,
                             const std::string& help, std::string& path) {
    return add_option(command, name, type, help, [&path](const std::string& text) {
        if (text.empty() || text.starts_with('-')) {
            throw std::invalid_argument("needs a path, not '" + text + "'");
        }
        path = text;
    });
}

} // namespace hawser
