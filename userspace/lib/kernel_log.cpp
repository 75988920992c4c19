// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/kernel_log.h"

#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "lib/error.h"

namespace hawser {
namespace {

constexpr std::string_view records_lost = "kernel log records were overwritten before being read";

constexpr auto problem_marks = std::to_array<std::string_view>({
    "WARNING:",
    "BUG:",
    "BUG ",
    "Oops",
    "Kernel panic",
    "general protection fault",
    "UBSAN:",
    "ODEBUG:",
    "refcount_t:",
    "list_add corruption",
    "list_del corruption",
    "Poison overwritten",
    "Redzone overwritten",
    "suspected memory leak",
    "blocked for more than",
    "detected stall",
    "detected expedited stall",
    "trying to register non-static key",
    "unregister_netdevice: waiting for",
    records_lost,
});

// At the start of a word only, so that "DEBUG:" is no "BUG:".
bool has_mark(std::string_view text, std::string_view mark) {
    for (size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
        if (at == 0 || std::isalpha(static_cast<unsigned char>(text[at - 1])) == 0) {
            return true;
        }
    }
    return false;
}

} // namespace

std::optional<LogRecord> parse_log_record(std::string_view raw) {
    // "priority,sequence,time,flags;text\n", then optional lines of key=value.
    unsigned priority = 0;
    const size_t semicolon = raw.find(';');
    const auto [stop, error] = std::from_chars(raw.data(), raw.data() + raw.size(), priority);
    if (semicolon == std::string_view::npos || error != std::errc() || *stop != ',') {
        return std::nullopt;
    }
    const std::string_view text = raw.substr(semicolon + 1);
    return LogRecord{static_cast<int>(LOG_PRI(priority)), LOG_FAC(priority) == 0,
                     std::string(text.substr(0, text.find('\n')))};
}

bool is_problem(const LogRecord& record) {
    return record.from_kernel &&
           std::any_of(problem_marks.begin(), problem_marks.end(),
                       [&](std::string_view mark) { return has_mark(record.text, mark); });
}

KernelLog::KernelLog() : kmsg_(Fd::open("/dev/kmsg", O_RDONLY | O_NONBLOCK)) {
    check(lseek(kmsg_.get(), 0, SEEK_END), "seek in /dev/kmsg");
}

std::vector<LogRecord> KernelLog::read() {
    std::vector<LogRecord> records;
    std::array<char, 8192> raw{};
    for (;;) {
        const ssize_t length = ::read(kmsg_.get(), raw.data(), raw.size());
        if (length > 0) {
            if (auto record = parse_log_record({raw.data(), static_cast<size_t>(length)})) {
                records.push_back(std::move(*record));
            }
        } else if (length == 0 || errno == EAGAIN) {
            return records;
        } else if (errno == EPIPE) {
            records.push_back({LOG_ERR, true, std::string(records_lost)});
        } else if (errno != EINTR) {
            throw_errno("read /dev/kmsg");
        }
    }
}

std::vector<std::string> KernelLog::problems() {
    std::vector<std::string> found;
    for (LogRecord& record : read()) {
        if (is_problem(record)) {
            found.push_back(std::move(record.text));
        }
    }
    return found;
}

} // namespace hawser
