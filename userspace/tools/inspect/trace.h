// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The modules' tracepoints, through a tracefs instance that disturbs no other tracer.
#pragma once

#include "lib/fd.h"
#include "tools/inspect/filter.h"

namespace hawser::inspect {

struct TraceEvent {
    std::chrono::microseconds time{}; // On the trace's clock, or from Tracer, since the epoch.
    std::string layer;
    std::string id;
    std::string type; // docs/inspect.md lists the types and their details.
    std::vector<std::pair<std::string, std::string>> details;
    Subject subject; // As far as it is known by then.

    // An event about the trace itself always matches.
    bool matches(const Filter& filter) const;
};

// Empty unless the line of trace_pipe is one of our events, or says that some were lost.
std::optional<TraceEvent> parse_trace_line(std::string_view line);

std::string to_text(const TraceEvent& event);

class Tracer {
public:
    // Throws EnvironmentError if the kernel has no tracefs.
    explicit Tracer(bool with_messages);

    // Waits up to `timeout` for some. Follows the modules if they are loaded anew.
    std::vector<TraceEvent> read(std::chrono::milliseconds timeout);

    // No more events are taken, and once the last has been read, drained() is true.
    void stop();
    bool drained() const { return drained_; }

private:
    struct Instance {
        Instance();
        Instance(const Instance&) = delete;
        ~Instance();

        std::string path;
    };

    // Enables the tracepoints of each module that has none enabled, and says what has changed.
    std::vector<TraceEvent> follow_modules();

    bool with_messages_;
    std::set<std::string> followed_;
    std::chrono::steady_clock::time_point next_look_;
    bool stopped_ = false;
    bool drained_ = false;
    Instance instance_; // It can be removed only once the pipe is closed.
    Fd pipe_;
    std::string unfinished_;
};

} // namespace hawser::inspect
