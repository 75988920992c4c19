// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/record.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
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

std::string value_text(std::string_view value) {
    for (const char character : value) {
        if (character < ' ' || character > '~' || character == '\\') {
            return printable(unescaped(value));
        }
    }
    return std::string(value);
}

} // namespace

Record::Record(std::string_view line, char separator) : line_(line) {
    constexpr size_t usual_fields = 32;
    fields_.reserve(usual_fields);
    for (size_t start = 0; start < line.size();) {
        const std::string_view field = line.substr(start, line.find(separator, start) - start);
        if (const size_t equals = field.find('='); equals != std::string::npos) {
            fields_.push_back({start, equals, field.size() - equals - 1});
        }
        start += field.size() + 1;
    }
}

inline std::optional<std::string_view> Record::value_of(const Field& field,
                                                        std::string_view key) const {
    const char* start = line_.data() + field.start;
    if (field.key_size != key.size() || *start != key.front() ||
        key != std::string_view(start, key.size())) {
        return std::nullopt;
    }
    return std::string_view(start + key.size() + 1, field.value_size);
}

std::optional<std::string_view> Record::find(std::string_view key) const {
    for (const Field& field : fields_) {
        if (const auto value = value_of(field, key)) {
            return value;
        }
    }
    return std::nullopt;
}

std::vector<std::string> Record::all(std::string_view key) const {
    std::vector<std::string> values;
    for (const Field& field : fields_) {
        if (const auto value = value_of(field, key)) {
            values.push_back(value_text(*value));
        }
    }
    return values;
}

std::string Record::text(std::string_view key) const {
    return value_text(find(key).value_or(""));
}

int64_t Record::number(std::string_view key) const {
    const std::string_view value = find(key).value_or("");
    int64_t number = 0;
    std::from_chars(value.data(), value.data() + value.size(), number);
    return number;
}

void each_record(const std::string& file, const std::function<void(const Record&)>& take,
                 const std::vector<std::string>& query) {
    const std::string path = fmt::format("{}/{}", debugfs_root, file);
    const Fd fd(open(path.c_str(), (query.empty() ? O_RDONLY : O_RDWR) | O_CLOEXEC));
    if (!fd && errno == ENOENT) {
        return;
    }
    check(fd.get(), "open " + path);
    for (const std::string& term : query) {
        check(write(fd.get(), (term + "\n").data(), term.size() + 1), "write " + path);
    }

    const std::string reading = "read " + path;
    std::array<char, 16384> block{};
    std::string text;
    while (const size_t length = check(read(fd.get(), block.data(), block.size()), reading)) {
        text.append(block.data(), length);
        size_t start = 0;
        for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
            take(Record(std::string_view(text).substr(start, end - start)));
        }
        text.erase(0, start);
    }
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
            fmt::format("{} reaches everyone's connections, so it must run as root", command));
    }
    if (!path_exists(debugfs_root)) {
        throw EnvironmentError(fmt::format("{} does not exist; mount debugfs", debugfs_root));
    }
    if (!path_exists(debugfs_root + std::string("/ib_cm/impairments"))) {
        throw EnvironmentError("the loaded modules are older than this tool; load the new ones");
    }
}

} // namespace hawser::inspect
