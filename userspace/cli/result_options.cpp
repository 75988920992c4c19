// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "cli/result_options.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <cerrno>

#include "lib/error.h"
#include "lib/text.h"

namespace hawser {
namespace {

// A replay writes over no result.
std::vector<std::string> replay_of(const CLI::App& command, std::optional<uint32_t> seed) {
    std::vector<std::string> words = {program_invocation_name, command.get_name()};
    if (const char* ranks = getenv("OMPI_COMM_WORLD_SIZE"); ranks && command.count("--mpi") != 0) {
        words.insert(words.begin(), {"mpirun", "--allow-run-as-root", "-n", ranks});
    }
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
    // A server gets the seed from its client.
    if (seed && command.count("--serve") == 0) {
        words.insert(words.end(), {"--seed", std::to_string(*seed)});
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
    FirstError trouble;
    trouble.attempt([&] { save(destination_, record); });
    if (record.failed()) {
        keep_evidence(record);
    }
    print_report(as_json ? record.json : record.text);
    trouble.throw_if_any();
}

// The finding matters more than its folder, so this leaves the exit code alone.
void ResultOptions::keep_evidence(const results::Record& record) const {
    try {
        const std::string folder =
            save_failure(destination_, record, replay_of(*command_, record.seed));
        fmt::print(stderr, "The evidence, and replay.sh to run it again, are in {}\n",
                   shell_word(folder));
    } catch (const std::system_error& error) {
        fmt::print(stderr, "hawser: the evidence was not kept: {}\n", printable(error.what()));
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
