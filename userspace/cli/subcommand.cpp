// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "cli/subcommand.h"

#include <CLI/CLI.hpp>

#include <cstdio>

#include "lib/error.h"

namespace hawser {

Subcommand::Subcommand(const char* name, const char* summary, Action (*define)(CLI::App&))
    : summary(summary), define(define) {
    all().emplace(name, this);
}

std::map<std::string, const Subcommand*>& Subcommand::all() {
    static std::map<std::string, const Subcommand*> subcommands;
    return subcommands;
}

CLI::Option* add_option(CLI::App& command, const std::string& name, const std::string& type,
                        const std::string& help,
                        const std::function<void(const std::string&)>& take) {
    const auto take_or_explain = [name, take](const std::string& text) {
        try {
            take(text);
        } catch (const std::invalid_argument& error) {
            // Of "-o,--output", the long name.
            throw CLI::ValidationError(name.substr(name.rfind(',') + 1), error.what());
        }
    };
    return command.add_option_function<std::string>(name, take_or_explain, help)->type_name(type);
}

void add_command_words(CLI::App& command, const std::string& help) {
    add_option(command, "COMMAND", "", help, [](const std::string& word) {
        throw std::invalid_argument("put -- before '" + word + "' if that is the command to run");
    });
}

std::vector<std::string>& command_words() {
    static std::vector<std::string> words;
    return words;
}

void print_report(const std::string& text) {
    if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
        throw_errno("write the report");
    }
}

int exit_code(bool finding, int signal) {
    constexpr int exit_by_signal = 128;
    if (finding) {
        return exit_finding;
    }
    return signal != 0 ? exit_by_signal + signal : exit_pass;
}

} // namespace hawser
