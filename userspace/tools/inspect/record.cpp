// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/record.h"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/objects.h"
#include "lib/stack.h"
#include "lib/text.h"

namespace hawser::inspect {
namespace {

// Undoes the kernel's \xNN, which covers fewer bytes than printable() does.
std::string unescaped(std::string_view text) {
    std::string raw;
    while (!text.empty()) {
        uint8_t byte = 0;
        const bool escape = text.size() >= 4 && text.starts_with("\\x") &&
                            std::from_chars(&text[2], &text[3] + 1, byte, 16).ptr == &text[3] + 1;
        raw += escape ? static_cast<char>(byte) : text[0];
        text.remove_prefix(escape ? 4 : 1);
    }
    return raw;
}

} // namespace

Record::Record(std::string_view line, char separator) {
    for (const std::string& field : split(line, separator)) {
        if (const size_t equals = field.find('='); equals != std::string::npos) {
            fields_.emplace_back(field.substr(0, equals),
                                 printable(unescaped(field.substr(equals + 1))));
        }
    }
}

std::vector<std::string> Record::all(std::string_view key) const {
    std::vector<std::string> values;
    for (const auto& [name, value] : fields_) {
        if (name == key) {
            values.push_back(value);
        }
    }
    return values;
}

std::string Record::text(std::string_view key) const {
    const std::vector<std::string> values = all(key);
    return values.empty() ? "" : values.front();
}

int64_t Record::number(std::string_view key) const {
    return std::strtoll(text(key).c_str(), nullptr, 10);
}

std::vector<Record> read_records(const std::string& path) {
    std::vector<Record> records;
    for (const std::string& line : split(path_exists(path) ? read_file(path) : "", '\n')) {
        records.emplace_back(line);
    }
    return records;
}

void require_hawser(std::string_view command) {
    const Stack stack = module_stack("ib_cm");
    if (stack != Stack::hawser) {
        throw EnvironmentError(
            fmt::format("{} needs Hawser's modules, but {} loaded; see hawser load", command,
                        stack == Stack::stock ? "the stock ones are" : "no connection manager is"));
    }
    if (geteuid() != 0) {
        throw EnvironmentError(
            fmt::format("{} shows everyone's connections, so it must run as root", command));
    }
    if (!path_exists(debugfs_root)) {
        throw EnvironmentError(fmt::format("{} does not exist; mount debugfs", debugfs_root));
    }
    if (!path_exists(debugfs_root + std::string("/ib_cm/failures"))) {
        throw EnvironmentError("the loaded modules are older than this tool; load the new ones");
    }
}

} // namespace hawser::inspect
