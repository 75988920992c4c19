// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser why: the command line.
#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "cli/filter_options.h"
#include "tools/inspect/causes.h"
#include "tools/inspect/json.h"

namespace hawser {
namespace {

struct WhyArguments {
    inspect::Filter filter;
    std::chrono::milliseconds since = std::chrono::minutes(10);
    size_t last = 20;
    bool json = false;
};

std::string why_text(const std::vector<inspect::Failure>& failures, size_t omitted,
                     const std::vector<inspect::Blocker>& blockers,
                     const std::vector<inspect::Impairment>& impairments) {
    std::vector<std::string> entries;
    entries.reserve(impairments.size());
    for (const inspect::Impairment& impairment : impairments) {
        entries.push_back("now  " + impairment.owner.text() + "\n" +
                          inspect::paragraph("hawser impair is " + to_text(impairment) + "."));
    }
    if (omitted != 0) {
        entries.push_back(fmt::format("Not shown: {}; see --since and --last.\n",
                                      inspect::counted(omitted, "earlier failure")));
    }
    for (const inspect::Failure& failure : failures) {
        entries.push_back(to_text(failure));
    }
    for (const inspect::Blocker& blocker : blockers) {
        entries.push_back(to_text(blocker));
    }
    if (failures.empty() && blockers.empty()) {
        entries.emplace_back("No recent failure, no long wait, and no blocked removal.\n");
    }
    return join(entries, "\n");
}

int run_why(const CLI::App& command, const WhyArguments& arguments) {
    using namespace inspect;
    require_hawser("why");
    const Filter& filter = arguments.filter;
    std::vector<Failure> failures = read_failures(filter);
    const size_t known = failures.size();
    std::erase_if(failures, [&](const Failure& failure) { return failure.age > arguments.since; });
    failures.erase(failures.begin(), failures.end() - std::min(failures.size(), arguments.last));
    const size_t omitted = known - failures.size();

    std::vector<Blocker> blockers = read_blockers();
    std::erase_if(blockers, [&](const Blocker& blocker) {
        return filter.device && std::ranges::count(blocker.devices, printable(*filter.device)) == 0;
    });
    if (known == 0 && blockers.empty()) {
        require_filtered_device(command);
    }

    const std::vector<Impairment> impairments = read_impairments();
    print_report(arguments.json ? to_json(failures, omitted, blockers, impairments)
                                : why_text(failures, omitted, blockers, impairments));
    return failures.empty() && blockers.empty() ? exit_pass : exit_finding;
}

Action define_why(CLI::App& command) {
    const auto arguments = std::make_shared<WhyArguments>();
    add_option(command, "--since", "TIME",
               "Only failures in the last TIME, such as 90s or 1d (10m)",
               [=](const std::string& text) { arguments->since = parse_duration(text); });
    add_option(command, "--last", "N", "Only the latest N failures (20)",
               [=](const std::string& text) { arguments->last = parse_count(text, 1, INT32_MAX); });
    add_filter_options(command, arguments->filter);
    command.add_flag("--json", arguments->json, "Print JSON");
    command.footer("Exits with 1 if it shows a failure, a long wait or a blocked removal.");
    return [&command, arguments] { return run_why(command, *arguments); };
}

const Subcommand why_command("why", "Explain recent failures, long waits and blocked removals",
                             define_why);

} // namespace
} // namespace hawser
