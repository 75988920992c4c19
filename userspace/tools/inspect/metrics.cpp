// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/metrics.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/objects.h"
#include "lib/stack.h"
#include "lib/text.h"
#include "tools/inspect/record.h"

namespace hawser::inspect {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

class Exposition {
public:
    // Its heading is written with its first sample.
    void family(const std::string& name, const char* type, const char* help) {
        name_ = "hawser_" + name;
        heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    }

    template <typename Number>
    void sample(const Labels& labels, Number value, const char* suffix = "") {
        std::vector<std::string> pairs;
        for (const auto& [name, text] : labels) {
            pairs.push_back(fmt::format("{}=\"{}\"", name, escaped(text)));
        }
        text += fmt::format("{}{}{}{} {}\n", std::exchange(heading_, ""), name_, suffix,
                            pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value);
    }

    std::string text;

private:
    static std::string escaped(const std::string& foreign) {
        std::string text;
        for (const char character : printable(foreign)) {
            text += character == '"' || character == '\\' ? "\\" : "";
            text += character;
        }
        return text;
    }

    std::string name_;
    std::string heading_;
};

// None while the module is not loaded.
Counts read_counts(const std::string& module, const char* file) {
    return parse_counts(try_read_file(join({debugfs_root, module, file}, "/")).value_or(""));
}

void add_ids(Exposition& out) {
    out.family("ids", "gauge", "Ids by state. A connection over ib_cm has one in each layer.");
    for (const char* layer : {"ib_cm", "rdma_cm"}) {
        for (const auto& [state, count] : read_counts(layer, "states")) {
            out.sample({{"layer", layer}, {"state", state}}, count);
        }
    }
}

void add_failures(Exposition& out) {
    out.family("failures_total", "counter",
               "Failures by cause, as hawser why names them. The side is passive if a peer began.");
    each_record("ib_cm/causes", [&](const Record& record) {
        for (const char* side : {"active", "passive"}) {
            out.sample({{"cause", record.text("what")}, {"side", side}}, record.number(side));
        }
    });
}

void add_traffic(Exposition& out, const char* name, const char* group, const char* help) {
    const std::string devices = "/sys/class/infiniband";
    out.family(name, "counter", help);
    for (const std::string& device : list_directory(devices)) {
        for (const std::string& port : list_directory(join({devices, device, "ports"}, "/"))) {
            const std::string folder = join({devices, device, "ports", port, group}, "/");
            for (const std::string& message : list_directory(folder)) {
                if (const auto count = try_read_file(join({folder, message}, "/"))) {
                    out.sample({{"device", device}, {"port", port}, {"message", message}},
                               trim(*count));
                }
            }
        }
    }
}

void add_drops(Exposition& out) {
    out.family("drops_total", "counter", "Messages lost, waits cut short and calls refused.");
    for (const char* module : {"ib_cm", "rdma_ucm", "ib_ucm"}) {
        for (const auto& [reason, count] : read_counts(module, "counters")) {
            out.sample({{"module", module}, {"reason", reason}}, count);
        }
    }
}

void add_backlogs(Exposition& out) {
    int64_t unread = 0;
    int64_t limit = 0;
    double fullest = 0;
    for (const char* file : {"rdma_ucm/backlogs", "ib_ucm/backlogs"}) {
        each_record(file, [&](const Record& record) {
            const int64_t its_limit = record.number("backlog");
            const int64_t its_unread = record.number("unread");
            unread += its_unread;
            limit += its_limit;
            // A long backlog can stretch beyond its limit.
            const double used = static_cast<double>(its_unread) / static_cast<double>(its_limit);
            fullest = std::max(fullest, std::min(used, 1.0));
        });
    }
    out.family("backlog_requests", "gauge", "Requests that applications have not yet read.");
    out.sample({}, unread);
    out.family("backlog_limit_requests", "gauge", "The sum of their listeners' backlogs.");
    out.sample({}, limit);
    out.family("backlog_fullest_ratio", "gauge", "How much of the fullest backlog is in use.");
    out.sample({}, fullest);
}

void add_connect_times(Exposition& out) {
    out.family("connect_duration_seconds", "histogram",
               "From rdma_connect() to the peer's acceptance.");
    each_record("rdma_cm/connect_times", [&](const Record& record) {
        const auto seconds = [&](const char* key) {
            return static_cast<double>(record.number(key)) / std::micro::den;
        };
        const int64_t count = record.number("count");
        if (record.has("within_us")) {
            out.sample({{"le", fmt::format("{}", seconds("within_us"))}}, count, "_bucket");
        } else {
            out.sample({{"le", "+Inf"}}, count, "_bucket");
            out.sample({}, seconds("sum_us"), "_sum");
            out.sample({}, count, "_count");
        }
    });
}

} // namespace

std::string read_metrics() {
    const bool up = module_stack("ib_cm") == Stack::hawser;
    Exposition out;
    out.family("up", "gauge", "Whether Hawser's ib_cm is loaded.");
    out.sample({}, up ? 1 : 0);
    if (up) {
        require_hawser("metrics");
        add_ids(out);
        add_failures(out);
        add_traffic(out, "sent_messages_total", "cm_tx_msgs", "Messages sent, with resends.");
        add_traffic(out, "resends_total", "cm_tx_retries", "Messages that were sent again.");
        add_traffic(out, "received_messages_total", "cm_rx_msgs", "Messages received.");
        add_drops(out);
        add_backlogs(out);
        add_connect_times(out);
    }
    return out.text;
}

void replace_file(const std::string& path, const std::string& text) {
    namespace fs = std::filesystem;
    if (fs::exists(path) && !fs::is_regular_file(path)) {
        throw EnvironmentError(path + " is not a regular file");
    }
    // node_exporter reads only names that end in .prom.
    const std::string target = fs::weakly_canonical(path);
    std::string draft = target + ".XXXXXX";
    const std::string what = "write " + path;
    const Fd file(check(mkostemp(draft.data(), O_CLOEXEC), what));
    try {
        check(fchmod(file.get(), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH), what);
        for (std::string_view rest = text; !rest.empty();) {
            rest.remove_prefix(check(write(file.get(), rest.data(), rest.size()), what));
        }
        check(rename(draft.c_str(), target.c_str()), what);
    } catch (const std::system_error&) {
        unlink(draft.c_str());
        throw;
    }
}

} // namespace hawser::inspect
