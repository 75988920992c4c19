// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The lines of key=value fields that Hawser's modules show in debugfs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hawser::inspect {

// Every value has been through printable(), and so has all that is made from one.
class Record {
public:
    explicit Record(std::string_view line, char separator = '\t');

    bool has(std::string_view key) const { return !all(key).empty(); }
    std::vector<std::string> all(std::string_view key) const;

    // Empty, or 0, if there is no such field.
    std::string text(std::string_view key) const;
    int64_t number(std::string_view key) const;

private:
    std::vector<std::pair<std::string, std::string>> fields_;
};

// None if the file is missing, as it is while its module is not loaded.
std::vector<Record> read_records(const std::string& path);

// Throws EnvironmentError unless Hawser's modules are loaded and their files can be read.
void require_hawser(std::string_view command);

} // namespace hawser::inspect
