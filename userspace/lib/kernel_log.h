// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Reading the kernel's log and finding trouble in it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/fd.h"

namespace hawser {

struct LogRecord {
    int level;        // 0 (emergency) to 7 (debug).
    bool from_kernel; // False for what a process wrote to /dev/kmsg.
    std::string text; // As /dev/kmsg gives it, with unprintable bytes escaped.
};

// Parses one record as read from /dev/kmsg.
std::optional<LogRecord> parse_log_record(std::string_view raw);

// Whether the record opens a report of a kernel defect: a WARN, BUG or oops; a finding of KASAN,
// lockdep, SLUB, kmemleak or debug objects; a hung task or a stall.
bool is_problem(const LogRecord& record);

// Sees what is logged after its construction. Needs CAP_SYSLOG.
class KernelLog {
public:
    KernelLog();

    // The records since the last call. If some were overwritten unread, one that is_problem()
    // stands in for them.
    std::vector<LogRecord> read();

    // The text of those records of read() that are problems.
    std::vector<std::string> problems();

private:
    Fd kmsg_;
};

} // namespace hawser
