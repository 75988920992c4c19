// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/gauge.h"

#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "lib/fd.h"
#include "tools/bench/alarm.h"

namespace hawser::bench {
namespace {

// Seconds of CPU in one slice. The kernel reports in steps of 10 ms, and looking costs a little.
constexpr double busy_slice = 0.025;

// Only differences mean anything. Idle time is clocked, whereas busy time is sampled by a tick
// that an emulated CPU can miss.
double busy_seconds() {
    std::istringstream stat(read_file("/proc/stat"));
    const double now = seconds_since({});
    std::string other;
    double idle = 0;
    double waiting = 0;
    stat >> other >> other >> other >> other >> idle >> waiting;
    return now * sysconf(_SC_NPROCESSORS_ONLN) - (idle + waiting) / sysconf(_SC_CLK_TCK);
}

int64_t kernel_bytes() {
    const std::string text = read_file("/proc/meminfo");
    int64_t kibibytes = 0;
    for (const std::string_view key : {"\nSlab:", "\nVmallocUsed:", "\nPercpu:"}) {
        if (const size_t at = text.find(key); at != std::string::npos) {
            kibibytes += std::stoll(text.substr(at + key.size()));
        }
    }
    return kibibytes * 1024;
}

int64_t message_count(const std::vector<std::string>& devices, const std::string& group) {
    int64_t sum = 0;
    for (const std::string& device : devices) {
        const std::string ports = "/sys/class/infiniband/" + device + "/ports/";
        for (const std::string& port : list_directory(ports)) {
            const std::string folder = ports + port + "/" + group + "/";
            for (const std::string& kind : list_directory(folder)) {
                sum += std::stoll(read_file(folder + kind));
            }
        }
    }
    return sum;
}

} // namespace

Usage await_quiet(std::chrono::milliseconds quiet) {
    Usage usage;
    auto last_busy = Clock::now();
    const auto give_up = last_busy + longest_unrest;
    double before = busy_seconds();
    while (usage.quiet && Clock::now() - last_busy < quiet) {
        await_readable(-1, std::min(quiet, quiet_slice));
        const double after = busy_seconds();
        if (after - before > busy_slice) {
            usage.deferred += after - before;
            last_busy = Clock::now();
            usage.quiet = last_busy < give_up;
        }
        before = after;
    }
    return usage;
}

Gauge::Gauge(std::vector<std::string> devices) : devices_(std::move(devices)) {
    start_.messages = message_count(devices_, "cm_tx_msgs");
    start_.resent = message_count(devices_, "cm_tx_retries");
    start_.memory = kernel_bytes();
    start_.cpu = busy_seconds();
}

Usage Gauge::read(std::chrono::milliseconds quiet) const {
    const double cpu = std::max(busy_seconds() - start_.cpu, 0.0);
    Usage usage = await_quiet(quiet);
    usage.cpu = cpu + usage.deferred;
    usage.memory = kernel_bytes() - start_.memory;
    usage.messages = std::max<int64_t>(message_count(devices_, "cm_tx_msgs") - start_.messages, 0);
    usage.resent = std::max<int64_t>(message_count(devices_, "cm_tx_retries") - start_.resent, 0);
    return usage;
}

} // namespace hawser::bench
