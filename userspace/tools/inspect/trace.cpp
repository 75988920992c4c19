// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/trace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "lib/error.h"
#include "lib/text.h"

namespace hawser::inspect {
namespace {

using std::chrono::microseconds;

struct Tracepoint {
    const char* name;
    const char* type;
    bool of_rdma_cm;
    bool message;
};

constexpr Tracepoint tracepoints[] = {
    {"icm_transition", "state", false, false}, {"icm_drop", "drop", false, false},
    {"icm_send", "send", false, true},         {"icm_receive", "receive", false, true},
    {"cm_state", "state", true, false},        {"cm_event", "event", true, false},
    {"cm_id_attach", "attach", true, false},
};

// The words that are not key=value.
std::vector<std::string> bare_words(const std::string& text) {
    std::vector<std::string> words = split(printable(text), ' ');
    std::erase_if(words, [](auto& word) { return word.find('=') != std::string::npos; });
    return words;
}

void add_details(TraceEvent& event, const std::string& text) {
    const Record fields(text, ' ');
    const std::vector<std::string> words = bare_words(text);
    const std::string phrase = join(words, " ");
    event.id = fields.text(fields.has("id") ? "id" : "local_id");
    if (event.type == "state" && !words.empty()) {
        event.details = {{"from", words.front()}, {"to", words.back()}};
    } else if (event.type == "event") {
        event.details = {{"event", phrase},
                         {"status", fields.text("status")},
                         {"local", Endpoint::parse(fields.text("src")).text()},
                         {"peer", Endpoint::parse(fields.text("dst")).text()}};
    } else if (event.type == "attach") {
        event.details = {{"device", fields.text("device")}, {"port", fields.text("port")}};
    } else if (event.type == "send") {
        event.details = {{"message", phrase}, {"again", fields.text("again")}};
    } else if (event.type == "receive") {
        event.details = {{"message", phrase}, {"status", fields.text("status")}};
    } else {
        event.details = {{"counter", phrase}};
    }
}

} // namespace

// A line reads "name-pid [cpu] flags seconds: tracepoint: text". The name is whatever a process
// chose, line ends included, but has at most 15 bytes: so nothing that early in a line counts.
std::optional<TraceEvent> parse_trace_line(const std::string& line) {
    constexpr size_t longest_name = 15;
    TraceEvent event;
    for (const Tracepoint& point : tracepoints) {
        const std::string mark = fmt::format(": {}: ", point.name);
        const size_t at = line.find(mark, longest_name + 1);
        if (at != std::string::npos) {
            const double seconds = std::atof(line.c_str() + line.rfind(' ', at) + 1);
            event.time = std::chrono::round<microseconds>(std::chrono::duration<double>(seconds));
            event.layer = point.of_rdma_cm ? "rdma_cm" : "ib_cm";
            event.type = point.type;
            add_details(event, line.substr(at + mark.size()));
            return event;
        }
    }
    const std::vector<std::string> words = bare_words(line);
    if (line.size() > longest_name && line.starts_with("CPU:") && line.ends_with("EVENTS]")) {
        event.type = "lost";
        event.details = {{"count", words.size() == 4 ? words[2] : ""}};
        return event;
    }
    return std::nullopt;
}

std::string to_text(const TraceEvent& event) {
    const std::time_t seconds = event.time.count() / std::micro::den;
    std::tm local{};
    localtime_r(&seconds, &local);
    std::string line = fmt::format("{:02}:{:02}:{:02}.{:06}  {:7}  {:16}  {:7} ", local.tm_hour,
                                   local.tm_min, local.tm_sec, event.time.count() % std::micro::den,
                                   event.layer, event.id, event.type);
    for (const auto& [key, value] : event.details) {
        if (key == "to") {
            line += " -> " + value;
        } else if (key == event.details.front().first) {
            line += " " + value;
        } else if (!value.empty() && value != "0") {
            line += " " + key + "=" + value;
        }
    }
    return line + "\n";
}

Tracer::Instance::Instance() {
    const std::string prefix = "hawser-watch-";
    for (const std::string tracefs : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
        const std::string instances = tracefs + "/instances/";
        if (!path_exists(instances)) {
            continue;
        }
        // A watch that was killed has left its instance tracing. One in use cannot be removed.
        const std::string own = prefix + std::to_string(getpid());
        for (const std::string& name : list_directory(instances)) {
            if (name.starts_with(prefix) &&
                (name == own || !path_exists("/proc/" + name.substr(prefix.size())))) {
                rmdir((instances + name).c_str());
            }
        }
        path = instances + own;
        check(mkdir(path.c_str(), S_IRWXU), "make the trace instance " + path);
        return;
    }
    throw EnvironmentError("watch needs tracefs; mount it on /sys/kernel/tracing");
}

Tracer::Instance::~Instance() {
    rmdir(path.c_str());
}

Tracer::Tracer(bool with_messages) {
    const std::string& path = instance_.path;
    write_file(path + "/trace_clock", "mono");
    write_file(path + "/buffer_percent", "0");
    pipe_ = Fd::open(path + "/trace_pipe", O_RDONLY | O_NONBLOCK);
    for (const Tracepoint& point : tracepoints) {
        const std::string enable = fmt::format(
            "{}/events/{}/{}/enable", path, point.of_rdma_cm ? "rdma_cma" : "ib_cma", point.name);
        // ib_cm may be loaded alone.
        if ((with_messages || !point.message) && (!point.of_rdma_cm || path_exists(enable))) {
            write_file(enable, "1");
        }
    }
}

std::vector<TraceEvent> Tracer::read(std::chrono::milliseconds timeout) {
    std::array<char, 16384> block{};
    const ssize_t length =
        wait_readable(pipe_.get(), timeout) ? ::read(pipe_.get(), block.data(), block.size()) : 0;
    if (length < 0 && (errno == EAGAIN || errno == EINTR)) {
        return {};
    }
    unfinished_.append(block.data(), check(length, "read the trace"));
    const std::string lines = unfinished_.substr(0, unfinished_.rfind('\n') + 1);
    unfinished_.erase(0, lines.size());

    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    const auto booted = std::chrono::system_clock::now().time_since_epoch() - now;
    std::vector<TraceEvent> events;
    for (const std::string& line : split(lines, '\n')) {
        if (auto event = parse_trace_line(line)) {
            event->time = std::chrono::round<microseconds>(
                booted + (event->type == "lost" ? now : event->time));
            events.push_back(std::move(*event));
        }
    }
    return events;
}

} // namespace hawser::inspect
