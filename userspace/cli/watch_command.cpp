// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser watch: the command line.
#include <CLI/CLI.hpp>

#include <csignal>

#include "cli/filter_options.h"
#include "lib/error.h"
#include "tools/inspect/json.h"

namespace hawser {
namespace {

struct WatchArguments {
    inspect::Filter filter;
    std::optional<std::chrono::milliseconds> duration;
    uint64_t count = UINT64_MAX;
    bool messages = false;
    bool json = false;
};

volatile std::sig_atomic_t watch_signal = 0;
volatile std::sig_atomic_t signalled_twice = 0;

// These end the loop rather than the process, which has a trace instance to remove.
void catch_watch_signals() {
    struct sigaction action {};
    action.sa_handler = [](int number) {
        signalled_twice = watch_signal;
        watch_signal = number;
    };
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
    bool stopped = false;
    while (left != 0 && signalled_twice == 0 && !tracer.drained()) {
        // What has happened until now is still to be printed.
        if (!stopped && (watch_signal != 0 || steady_clock::now() >= end)) {
            tracer.stop();
            stopped = true;
        }
        std::string lines;
        for (const inspect::TraceEvent& event : tracer.read(tick)) {
            if (left != 0 && event.matches(arguments.filter)) {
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
    if (const auto& device = arguments.filter.device; device && !device_index(*device)) {
        std::fprintf(stderr, "hawser: there is no RDMA device named '%s' yet\n",
                     printable(*device).c_str());
    }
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
    add_state_option(command, arguments->filter, "Only changes to these states");
    add_filter_options(command, arguments->filter);
    command.add_flag("--messages", arguments->messages, "Also each message sent or received");
    command.add_flag("--json", arguments->json, "Print one JSON object per line");
    return [arguments] { return run_watch(*arguments); };
}

const Subcommand watch_command("watch", "Show each id's changes of state as they happen",
                               define_watch);

} // namespace
} // namespace hawser
