// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The modules' tracepoints, through a tracefs instance that disturbs no other tracer.
#pragma once

#include "lib/fd.h"
#include "tools/inspect/subject.h"

namespace hawser::inspect {

struct TraceEvent {
    std::chrono::microseconds time{}; // On the trace's clock, or from Tracer, since the epoch.
    std::string layer;
    std::string id;
    std::string type; // docs/inspect.md lists the types and their details.
    std::vector<std::pair<std::string, std::string>> details;
};

// Empty unless the line of trace_pipe is one of our events, or says that some were lost.
std::optional<TraceEvent> parse_trace_line(const std::string& line);

std::string to_text(const TraceEvent& event);

class Tracer {
public:
    // Throws EnvironmentError if the kernel has no tracefs.
    explicit Tracer(bool with_messages);

    // Waits up to `timeout` for some.
    std::vector<TraceEvent> read(std::chrono::milliseconds timeout);

private:
    struct Instance {
        Instance();
        Instance(const Instance&) = delete;
        ~Instance();

        std::string path;
    };

    Instance instance_; // It can be removed only once the pipe is closed.
    Fd pipe_;
    std::string unfinished_;
};

} // namespace hawser::inspect
