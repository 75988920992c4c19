// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser watch: the command line.
#include <CLI/CLI.hpp>

#include <csignal>

#include "cli/subcommand.h"
#include "lib/error.h"
#include "lib/units.h"
#include "tools/inspect/json.h"

namespace hawser {
namespace {

struct WatchArguments {
    std::optional<std::chrono::milliseconds> duration;
    uint64_t count = UINT64_MAX;
    bool messages = false;
    bool json = false;
};

volatile std::sig_atomic_t watch_signal = 0;

// These end the loop rather than the process, which has a trace instance to remove.
void catch_watch_signals() {
    struct sigaction action {};
    action.sa_handler = [](int number) { watch_signal = number; };
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
        check(sigaction(number, &action, nullptr), "sigaction");
    }
}

void stream_events(inspect::Tracer& tracer, const WatchArguments& arguments) {
    using std::chrono::steady_clock;
    constexpr std::chrono::milliseconds tick(100);
    const auto end = arguments.duration ? steady_clock::now() + *arguments.duration
                                        : steady_clock::time_point::max();
    uint64_t left = arguments.count;
    while (left != 0 && watch_signal == 0 && steady_clock::now() < end) {
        std::string lines;
        for (const inspect::TraceEvent& event : tracer.read(tick)) {
            if (left != 0) {
                lines += arguments.json ? to_json(event) : to_text(event);
                left--;
            }
        }
        print_report(lines);
    }
}

int run_watch(const WatchArguments& arguments) {
    inspect::require_hawser("watch");
    catch_watch_signals();
    inspect::Tracer tracer(arguments.messages);
    std::fputs("hawser: watching; Ctrl-C ends it\n", stderr);
    try {
        stream_events(tracer, arguments);
    } catch (const std::system_error&) {
        // A signal also cuts a write short.
        if (watch_signal == 0) {
            throw;
        }
    }
    return exit_code(false, watch_signal);
}

Action define_watch(CLI::App& command) {
    const auto arguments = std::make_shared<WatchArguments>();
    add_option(command, "--duration", "TIME", "End after TIME, such as 90s or 2m",
               [=](const std::string& text) { arguments->duration = parse_duration(text); });
    add_option(
        command, "--count", "N", "End after N lines, such as 10k",
        [=](const std::string& text) { arguments->count = parse_count(text, 1, INT64_MAX); });
    command.add_flag("--messages", arguments->messages, "Also each message sent or received");
    command.add_flag("--json", arguments->json, "Print one JSON object per line");
    return [arguments] { return run_watch(*arguments); };
}

const Subcommand watch_command("watch", "Show each id's changes of state as they happen",
                               define_watch);

} // namespace
} // namespace hawser
