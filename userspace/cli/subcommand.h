// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What main() needs of each subcommand, and what they share.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
} // namespace CLI

namespace hawser {

enum ExitCode : int { exit_pass = 0, exit_finding = 1, exit_usage = 2, exit_environment = 3 };

// Runs a subcommand after its options are parsed, and returns the exit code. An exception means
// that the environment is unusable.
using Action = std::function<int()>;

// A subcommand's file offers it by defining one of these at namespace scope.
struct Subcommand {
    // `define` adds the options to the subcommand's parser.
    Subcommand(const char* name, const char* summary, Action (*define)(CLI::App&));

    static std::map<std::string, const Subcommand*>& all();

    const char* summary;
    Action (*define)(CLI::App&);
};

// Adds an option whose value goes to `take`, which may throw std::invalid_argument.
CLI::Option* add_option(CLI::App& command, const std::string& name, const std::string& type,
                        const std::string& help,
                        const std::function<void(const std::string&)>& take);

// Lets a subcommand take a command to run: all the words after "--", exactly as they are.
void add_command_words(CLI::App& command, const std::string& help);

// Those words, once main() has set them aside. The parser would split one that is in brackets.
std::vector<std::string>& command_words();

// Writes to standard output, or throws.
void print_report(const std::string& text);

// For a run that `signal` ended, or that ended by itself if that is 0.
int exit_code(bool finding, int signal);

} // namespace hawser
