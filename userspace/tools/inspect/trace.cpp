// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/trace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "lib/error.h"
#include "lib/text.h"

namespace hawser::inspect {
namespace {

using std::chrono::microseconds;

struct Tracepoint {
    std::string_view name;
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
std::vector<std::string> bare_words(std::string_view text) {
    std::vector<std::string> words = split(printable(text), ' ');
    std::erase_if(words, [](auto& word) { return word.find('=') != std::string::npos; });
    return words;
}

// Words come first, and then for an id, its fields as in debugfs.
void add_details(TraceEvent& event, std::string_view line) {
    const std::string_view text = line.substr(0, line.find('\t'));
    const Record fields(text, ' ');
    const std::vector<std::string> words = bare_words(text);
    const std::string phrase = join(words, " ");
    event.subject = Subject::of(Record(line.substr(text.size())));
    event.id = fields.text(fields.has("id") ? "id" : "local_id");
    if (event.type == "state" && !words.empty()) {
        event.details = {{"from", words.front()}, {"to", words.back()}};
    } else if (event.type == "event") {
        event.details = {{"event", phrase},
                         {"status", fields.text("status")},
                         {"local", event.subject.local.text()},
                         {"peer", event.subject.peer.text()}};
    } else if (event.type == "attach") {
        event.details = {{"device", event.subject.device}, {"port", fields.text("port")}};
    } else if (event.type == "send") {
        event.details = {{"message", phrase}, {"again", fields.text("again")}};
    } else if (event.type == "receive") {
        event.details = {{"message", phrase}, {"status", fields.text("status")}};
    } else {
        event.details = {{"counter", phrase}};
    }
}

// 16 MiB hold all that 2,000 connections do in their lives, even if nothing is read meanwhile.
long buffer_kib_per_cpu() {
    constexpr long share_of_memory = 32;
    const long memory_kib = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
    return std::clamp(memory_kib / share_of_memory / sysconf(_SC_NPROCESSORS_CONF), 1024L, 16384L);
}

} // namespace

bool TraceEvent::matches(const Filter& filter) const {
    if (type == "lost" || type == "module") {
        return true;
    }
    return filter.matches(subject) &&
           filter.matches_state(type == "state" ? details.back().second : "");
}

// A line reads "name-pid [cpu] flags seconds: tracepoint: text". The name is whatever a process
// chose, line ends included, but has at most 15 bytes: so nothing that early in a line counts.
std::optional<TraceEvent> parse_trace_line(std::string_view line) {
    constexpr size_t longest_name = 15;
    TraceEvent event;
    if (const size_t at = line.find(": ", longest_name + 1); at != std::string::npos) {
        const std::string_view rest = line.substr(at + 2);
        const std::string_view name = rest.substr(0, rest.find(": "));
        const auto* point = std::ranges::find(tracepoints, name, &Tracepoint::name);
        if (point == std::end(tracepoints) || name == rest) {
            return std::nullopt;
        }
        const double seconds = std::atof(line.data() + line.rfind(' ', at) + 1);
        event.time = std::chrono::round<microseconds>(std::chrono::duration<double>(seconds));
        event.layer = point->of_rdma_cm ? "rdma_cm" : "ib_cm";
        event.type = point->type;
        add_details(event, rest.substr(name.size() + 2));
        return event;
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

Tracer::Tracer(bool with_messages) : with_messages_(with_messages) {
    const std::string& path = instance_.path;
    write_file(path + "/trace_clock", "mono");
    write_file(path + "/buffer_percent", "0");
    write_file(path + "/buffer_size_kb", std::to_string(buffer_kib_per_cpu()));
    pipe_ = Fd::open(path + "/trace_pipe", O_RDONLY | O_NONBLOCK);
    follow_modules();
    if (!followed_.contains("ib_cm")) {
        throw EnvironmentError("the tracepoints of ib_cm cannot be enabled in " + path);
    }
}

std::vector<TraceEvent> Tracer::follow_modules() {
    std::vector<TraceEvent> changes;
    for (const std::string module : {"ib_cm", "rdma_cm"}) {
        const auto tell = [&](const char* change) {
            changes.push_back({{}, module, "", "module", {{"change", change}}, {}});
        };
        // The first is one that the stock module lacks.
        std::vector<std::string> switches;
        for (const Tracepoint& point : tracepoints) {
            if (point.of_rdma_cm == (module == "rdma_cm") && (with_messages_ || !point.message)) {
                switches.push_back(
                    fmt::format("{}/events/{}a/{}/enable", instance_.path, module, point.name));
            }
        }
        const auto state = try_read_file(switches.front());
        if (state && state->starts_with('1') && followed_.contains(module)) {
            continue;
        }
        if (followed_.erase(module) != 0) {
            tell("unloaded");
        }
        try {
            for (const std::string& file : switches) {
                write_file(file, "1");
            }
            followed_.insert(module);
            tell("loaded");
        } catch (const std::system_error&) {
            // It is not loaded, or not yet wholly. The next look tries again.
        }
    }
    return changes;
}

void Tracer::stop() {
    write_file(instance_.path + "/tracing_on", "0");
    stopped_ = true;
}

std::vector<TraceEvent> Tracer::read(std::chrono::milliseconds timeout) {
    std::array<char, 16384> block{};
    const bool ready = stopped_ || wait_readable(pipe_.get(), timeout);
    const ssize_t length = ready ? ::read(pipe_.get(), block.data(), block.size()) : 0;
    if (length >= 0 || (errno != EAGAIN && errno != EINTR)) {
        unfinished_.append(block.data(), check(length, "read the trace"));
    }
    drained_ = stopped_ && (length == 0 || (length < 0 && errno == EAGAIN));
    const std::string lines = unfinished_.substr(0, unfinished_.rfind('\n') + 1);
    unfinished_.erase(0, lines.size());

    std::vector<TraceEvent> events;
    for (const std::string& line : split(lines, '\n')) {
        if (auto event = parse_trace_line(line)) {
            events.push_back(std::move(*event));
        }
    }
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_look_) {
        next_look_ = now + timeout;
        std::ranges::move(follow_modules(), std::back_inserter(events));
    }

    const auto time = std::chrono::system_clock::now().time_since_epoch();
    const auto booted = time - std::chrono::steady_clock::now().time_since_epoch();
    for (TraceEvent& event : events) {
        event.time =
            std::chrono::round<microseconds>(event.time.count() != 0 ? booted + event.time : time);
    }
    return events;
}

} // namespace hawser::inspect
